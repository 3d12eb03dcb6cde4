#include "control/routing/reduction_trees.hpp"

#include <algorithm>
#include <bit>
#include <climits>

namespace weft {

ReductionPlanner::Ways ReductionPlanner::ways_to(NodeId root, Bytes chunk) const {
  Ways ways(topology_.node_count());
  ways[root] = {{root, 0}, 0};
  std::vector<NodeId> order{root};
  for (std::size_t i = 0; i < order.size(); ++i) {
    const NodeId node = order[i];
    if (topology_.is_host(node) || room_[node].trees == 0 || room_[node].buffer < 2 * chunk) continue;
    for (const PortSpec& port : topology_.nodes()[node].ports) {
      if (ways[port.peer.node]) continue;
      ways[port.peer.node] = {port.peer, ways[node]->second + 1};
      order.push_back(port.peer.node);
    }
  }
  return ways;
}

std::optional<ReductionTree> ReductionPlanner::plan(const std::vector<NodeId>& hosts, Bytes chunk) {
  std::optional<NodeId> root;
  std::pair<int, std::int64_t> best{INT_MAX, 0};
  for (NodeId node = topology_.host_count(); node < topology_.node_count(); ++node) {
    const Ways ways = ways_to(node, chunk);
    int depth = 0;
    for (const NodeId host : hosts) depth = std::max(depth, ways[host] ? ways[host]->second : INT_MAX);
    if (const std::pair merit{depth, -std::int64_t{room_[node].trees}}; depth < INT_MAX && merit < best) {
      best = merit;
      root = node;
    }
  }
  if (!root) return std::nullopt;

  const Ways ways = ways_to(*root, chunk);
  ReductionTree tree{next_number_++, 1U << 16};
  for (NodeId node : hosts) {
    for (bool joined = false; !joined && node != *root;) {
      const PortId up = ways[node]->first;
      const PortId down = topology_.port(up).peer;
      if (!topology_.is_host(node)) tree.entries[node].parent = up.port;
      joined = tree.entries.contains(down.node);
      tree.entries[down.node].children.push_back(down.port);
      node = down.node;
    }
  }
  // A power of two, so that slots follow on when chunk numbers wrap.
  for (const auto& [node, entry] : tree.entries) {
    --room_[node].trees;
    tree.slots = std::bit_floor<std::uint32_t>(std::min<Bytes>(tree.slots, room_[node].buffer / chunk));
  }
  for (auto& [node, entry] : tree.entries) entry.slots = tree.slots;
  return tree;
}

}  // namespace weft
