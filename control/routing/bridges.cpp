#include "control/routing/bridges.hpp"

namespace weft {

SpanningForest span_bridges(const Topology& topology, const BridgedLinks& bridged, const LinkStates& up) {
  const NodeId none = topology.node_count();
  SpanningForest forest{bridged, std::vector<NodeId>(topology.node_count(), none)};
  for (NodeId root = topology.host_count(); root < topology.node_count(); ++root) {
    if (forest.root[root] != none) continue;
    forest.root[root] = root;
    std::vector<NodeId> order{root};
    for (std::size_t i = 0; i < order.size(); ++i) {
      for (const PortSpec& port : topology.nodes()[order[i]].ports) {
        const NodeId peer = port.peer.node;
        if (!bridged[port.link] || forest.root[peer] != none || (!up[port.link] && !topology.is_host(peer)))
          continue;
        forest.root[peer] = root;
        forest.blocked[port.link] = false;
        order.push_back(peer);
      }
    }
  }
  for (NodeId host = 0; host < topology.host_count(); ++host) {
    if (forest.root[host] == none) forest.root[host] = host;
  }
  return forest;
}

LinkStates routable_links(const Topology& topology, const BridgedLinks& bridged, const LinkStates& up,
                          const SpanningForest& forest) {
  LinkStates usable(up.size());
  for (std::size_t link = 0; link < up.size(); ++link) {
    const auto& [a, b] = topology.links()[link].ends;
    const bool to_host = topology.is_host(a.node) || topology.is_host(b.node);
    usable[link] = !forest.blocked[link] && (up[link] || (bridged[link] && to_host));
  }
  return usable;
}

}  // namespace weft
