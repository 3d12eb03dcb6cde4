#include "dataplane/switch/route_table.hpp"

#include <algorithm>
#include <stdexcept>

#include "dataplane/core/random.hpp"

namespace weft {

void RouteTable::replace(std::vector<Route> routes) {
  for (std::size_t i = 0; i < routes.size(); ++i) {
    if (routes[i].hops.empty() || routes[i].first > routes[i].last ||
        (i > 0 && routes[i - 1].last >= routes[i].first)) {
      throw std::invalid_argument("the route to " + to_string(routes[i].first) + " is empty or out of order");
    }
  }
  routes_ = std::move(routes);
}

const Route* find_route(const std::vector<Route>& routes, Ipv4 destination) {
  const auto route =
      std::partition_point(routes.begin(), routes.end(),
                           [destination](const Route& candidate) { return candidate.last < destination; });
  return route != routes.end() && route->first <= destination ? &*route : nullptr;
}

void RouteTable::pin(const FlowKey& flow, std::optional<NextHop> hop) {
  pins_.erase(flow);
  if (hop) pins_.emplace(flow, *hop);
}

const NextHop* RouteTable::choose(const Packet& packet) const {
  if (!pins_.empty() && packet.kind == PacketKind::rdma) {
    if (const auto pin = pins_.find(FlowKey::of(packet)); pin != pins_.end()) return &pin->second;
  }
  const Route* route = find(packet.ip.destination);
  if (route == nullptr) return nullptr;
  if (route->hops.size() == 1) return route->hops.data();
  const std::uint64_t addresses =
      std::uint64_t{number(packet.ip.source)} << 32 | number(packet.ip.destination);
  const std::uint64_t ports = static_cast<std::uint64_t>(packet.ip.protocol) << 32 |
                              std::uint64_t{packet.source_port} << 16 | packet.destination_port;
  const std::uint64_t hash = mix(mix(addresses ^ salt_) ^ ports) >> 32;
  return &route->hops[hash * route->hops.size() >> 32];
}

}  // namespace weft
