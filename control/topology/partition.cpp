#include "control/topology/partition.hpp"

#include <algorithm>
#include <numeric>

namespace weft {

std::vector<std::uint32_t> partition_nodes(const Topology& topology, std::uint32_t count) {
  std::vector<std::uint32_t> parts(topology.node_count());
  const auto uplink = [&topology](NodeId host) { return topology.port({host, 0}).peer.node; };
  std::vector<NodeId> hosts(topology.host_count());
  std::iota(hosts.begin(), hosts.end(), 0);
  std::ranges::stable_sort(hosts, {}, uplink);
  for (std::size_t i = 0; i < hosts.size(); ++i) parts[hosts[i]] = i * count / hosts.size();

  const std::vector<int> tiers = tiers_of(topology);
  std::vector<NodeId> switches(topology.node_count() - topology.host_count());
  std::iota(switches.begin(), switches.end(), topology.host_count());
  std::ranges::stable_sort(switches, {}, [&tiers](NodeId node) { return tiers[node]; });
  std::vector<int> sizes(count);
  for (const NodeId node : switches) {
    std::vector<std::pair<int, int>> merits;
    merits.reserve(count);
    for (const int size : sizes) merits.emplace_back(0, -size);
    for (const PortSpec& port : topology.nodes()[node].ports)
      merits[parts[port.peer.node]].first += tiers[port.peer.node] < tiers[node] ? 1 : 0;
    parts[node] = std::ranges::max_element(merits) - merits.begin();
    ++sizes[parts[node]];
  }
  return parts;
}

std::vector<std::uint8_t> sides_of(const Topology& topology) {
  constexpr std::uint8_t unknown = 2;
  std::vector<std::uint8_t> sides(topology.node_count(), unknown);

  for (NodeId root = 0; root < sides.size(); ++root) {
    if (sides[root] != unknown) continue;
    sides[root] = 1;
    for (std::vector<NodeId> open{root}; !open.empty();) {
      const NodeId node = open.back();
      open.pop_back();
      for (const PortSpec& port : topology.nodes()[node].ports) {
        std::uint8_t& side = sides[port.peer.node];
        if (side == sides[node]) return std::vector<std::uint8_t>(sides.size());
        if (side == unknown) open.push_back(port.peer.node);
        side = 1 - sides[node];
      }
    }
  }
  return sides;
}

}  // namespace weft
