#pragma once

#include "control/routing/routes.hpp"

namespace weft {

/// For each of Topology::links(), whether all its switch ports bridge.
using BridgedLinks = std::vector<bool>;

/// What a spanning tree protocol would arrive at, without its messages.
struct SpanningForest {
  /// For each link: it would close a loop among bridges, and carries nothing.
  std::vector<bool> blocked;
  /// For each node, the first switch of its bridged domain; itself if it is in none.
  std::vector<NodeId> root;

  bool operator==(const SpanningForest&) const = default;
};

SpanningForest span_bridges(const Topology& topology, const BridgedLinks& bridged, const LinkStates& up);

/// The links that routes may use. A bridged host keeps its route while its link is down, as a
/// router keeps an ARP entry.
LinkStates routable_links(const Topology& topology, const BridgedLinks& bridged, const LinkStates& up,
                          const SpanningForest& forest);

}  // namespace weft
