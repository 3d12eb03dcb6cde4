#pragma once

#include <map>

#include "control/analysis/graph.hpp"
#include "control/topology/topology.hpp"
#include "dataplane/switch/switch.hpp"

namespace weft {

/// A port's egress queue, or the ingress account that it feeds at the far end.
struct Lane {
  PortId port;
  Priority priority = 0;

  auto operator<=>(const Lane&) const = default;
};

/// The running nodes of a topology, by NodeId.
using LiveNodes = std::vector<std::unique_ptr<Node>>;

/// Whether a port is paused by a switch that has not wavered for a round trip. Nothing is then on
/// its way in either direction: no resume, and no more data.
///
/// On InfiniBand it is enough that the port waits for credit, which is never given ahead of room.
bool is_firmly_paused(const Topology& topology, const LiveNodes& nodes, Lane egress);

/// Which egress queues can never send again, and what each waits for.
///
/// A cycle of pauses is not enough: bytes bound elsewhere may drain, and bring a port down to XON.
/// So this starts from all firmly paused queues, and strikes out each one whose peer would resume
/// if only the bytes in the remaining queues stayed, until no more can be struck out. What remains
/// holds itself up.
class WaitGraph {
 public:
  WaitGraph(const Topology& topology, const LiveNodes& nodes, const std::vector<PortId>& suspects);

  /// For each frozen queue, those in which the bytes that hold it up are waiting.
  const std::map<Lane, std::vector<Lane>>& frozen() const { return frozen_; }
  std::vector<std::vector<Lane>> cycles() const;

 private:
  /// What the frozen queues of one switch hold, by ingress port and priority.
  struct Holdings {
    std::map<Lane, Bytes> bytes;
    std::map<Lane, std::vector<Lane>> queues;
    Bytes shared = 0;  // of the pool, at the least
  };

  const Switch& switch_at(NodeId node) const { return static_cast<const Switch&>(*nodes_[node]); }
  Holdings holdings_of(NodeId node) const;
  std::vector<Lane> blockers(Lane egress, const Holdings& downstream) const;

  const Topology& topology_;
  const LiveNodes& nodes_;
  std::map<Lane, std::vector<Lane>> frozen_;
};

}  // namespace weft
