#include "dataplane/switch/route_table.hpp"

#include <algorithm>
#include <span>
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
  std::size_t before_gap = routes_.size();
  std::uint32_t widest = 1;
  for (std::size_t i = 1; i < routes_.size(); ++i) {
    if (number(routes_[i].first) - number(routes_[i - 1].last) <= widest) continue;
    widest = number(routes_[i].first) - number(routes_[i - 1].last);
    before_gap = i;
  }
  lasts_.clear();
  packed_.clear();
  hops_.clear();
  std::map<std::vector<NextHop>, std::uint32_t> places;
  for (const Route& route : std::span(routes_).first(before_gap)) {
    const auto [place, added] = places.try_emplace(route.hops, hops_.size());
    if (added) hops_.insert(hops_.end(), route.hops.begin(), route.hops.end());
    lasts_.push_back(route.last);
    packed_.push_back({route.first, place->second,
                       route.total_weight == 0 ? static_cast<std::uint32_t>(route.hops.size()) : 0});
  }
  packed_serves_ = !packed_.empty() && pins_.empty();
}

const Route* RouteTable::find(Ipv4 destination) const { return find_route(routes_, destination); }

void RouteTable::list_hot_lines(CacheLines& lines) const {
  lines.add_range(this, &routes_);
  lines.add(lasts_.data(), lasts_.size() * sizeof(Ipv4));
  lines.add(packed_.data(), packed_.size() * sizeof(Packed));
  lines.add(hops_.data(), hops_.size() * sizeof(NextHop));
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
  packed_serves_ = !packed_.empty() && pins_.empty();
}

const NextHop* RouteTable::pinned(const Packet& packet) const {
  if (pins_.empty()) return nullptr;
  const auto pin = pins_.find(FlowKey::of(packet));
  return pin != pins_.end() ? &pin->second : nullptr;
}

std::uint64_t RouteTable::hash_of(const Packet& packet, HashFields fields) const {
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
  return mix(mix(addresses ^ salt_) ^ ports) >> 32;
}

// It has no branch that depends on the address, since none could be predicted.
const NextHop* RouteTable::choose(const Packet& packet, HashFields fields) const {
  const Ipv4 destination = packet.ip.destination;
  if (!packed_serves_ || fields != five_tuple) [[unlikely]]
    return choose_in_full(packet, fields);
  const Ipv4* last = lasts_.data();
  for (std::size_t left = lasts_.size(); left > 1; left -= left / 2)
    last += left / 2 * static_cast<std::size_t>(last[left / 2 - 1] < destination);
  const Packed& route = packed_[last - lasts_.data()];
  if (destination > *last || destination < route.first || route.hop_count == 0) [[unlikely]]
    return choose_in_full(packet, fields);
  return &hops_[route.first_hop + (hash_of(packet, five_tuple) * route.hop_count >> 32)];
}

[[gnu::noinline]] const NextHop* RouteTable::choose_in_full(const Packet& packet, HashFields fields) const {
  if (const NextHop* pin = pinned(packet)) return pin;
  const Route* route = find(packet.ip.destination);
  if (route == nullptr) return nullptr;
  const std::uint64_t hash = hash_of(packet, fields);
  if (route->total_weight == 0) return &route->hops[hash * route->hops.size() >> 32];
  const NextHop* hop = route->hops.data();
  for (std::uint64_t left = hash * route->total_weight >> 32; left >= hop->weight; ++hop) left -= hop->weight;
  return hop;
}

}  // namespace weft
