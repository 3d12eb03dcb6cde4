#include "control/routing/groups.hpp"

#include "control/routing/bridges.hpp"

namespace weft {

std::vector<GroupTable> compute_groups(const Topology& topology, const LinkStates& up,
                                       const GroupMembers& members) {
  std::vector<GroupTable> tables(topology.node_count());
  if (members.empty()) return tables;
  const SpanningForest tree = span_bridges(topology, up, up);
  for (const auto& [group, hosts] : members) {
    // From each member outward, until the walk meets one that an earlier member's has made.
    std::vector<bool> leads_to_member(2 * topology.links().size());
    std::vector<PortId> pending;
    for (const NodeId host : hosts) pending.push_back(topology.port({host, 0}).peer);
    while (!pending.empty()) {
      const PortId egress = pending.back();
      pending.pop_back();
      const std::uint32_t link = topology.port(egress).link;
      if (topology.is_host(egress.node) || !up[link] || tree.blocked[link] ||
          leads_to_member[topology.direction_of(egress)])
        continue;
      leads_to_member[topology.direction_of(egress)] = true;
      tables[egress.node][group].push_back(egress.port);
      for (const PortId other : topology.ports(egress.node)) {
        if (other != egress) pending.push_back(topology.port(other).peer);
      }
    }
  }
  return tables;
}

}  // namespace weft
