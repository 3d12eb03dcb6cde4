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

const NextHop* RouteTable::pinned(const Packet& packet) const {
  if (pins_.empty()) return nullptr;
  const auto pin = pins_.find(FlowKey::of(packet));
  return pin != pins_.end() ? &pin->second : nullptr;
}

const NextHop* RouteTable::choose(const Packet& packet, HashFields fields) const {
  if (const NextHop* pin = pinned(packet)) return pin;
  const Route* route = find(packet.ip.destination);
  if (route == nullptr) return nullptr;
  if (route->hops.size() == 1) return route->hops.data();
  const auto part = [fields](HashField field, std::uint64_t value) {
    return (fields >> static_cast<int>(field) & 1) != 0 ? value : 0;
  };
  const std::uint64_t addresses = part(HashField::source, number(packet.ip.source)) << 32 |
                                  part(HashField::destination, number(packet.ip.destination));
  const std::uint64_t ports =
      part(HashField::qp, packet.kind == PacketKind::rdma ? packet.transport.destination_qp : 0) << 40 |
      part(HashField::protocol, static_cast<std::uint64_t>(packet.ip.protocol)) << 32 |
      part(HashField::source_port, packet.source_port) << 16 |
      part(HashField::destination_port, packet.destination_port);
  const std::uint64_t hash = mix(mix(addresses ^ salt_) ^ ports) >> 32;
  if (route->total_weight == 0) return &route->hops[hash * route->hops.size() >> 32];
  const NextHop* hop = route->hops.data();
  for (std::uint64_t left = hash * route->total_weight >> 32; left >= hop->weight; ++hop) left -= hop->weight;
  return hop;
}

}  // namespace weft
