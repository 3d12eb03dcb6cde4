#pragma once

#include <map>
#include <vector>

#include "control/routing/routes.hpp"

namespace weft {

/// The hosts that have joined each multicast group.
using GroupMembers = std::map<std::uint32_t, std::vector<NodeId>>;

/// A table for each node. All groups share one spanning tree, on which each switch sends toward
/// the members. Any host can therefore send to a group, and each member gets one copy.
std::vector<GroupTable> compute_groups(const Topology& topology, const LinkStates& up,
                                       const GroupMembers& members);

}  // namespace weft
