#pragma once

#include <map>
#include <optional>
#include <vector>

#include "control/topology/topology.hpp"
#include "dataplane/switch/reducer.hpp"

namespace weft {

struct ReductionTree {
  /// Its packets carry this as their queue pair.
  std::uint32_t number = 0;
  std::uint32_t slots = 0;
  std::map<NodeId, ReductionEntry> entries;
};

/// The aggregation manager. It gives each reduction the shallowest tree that the switches still have room
/// for.
class ReductionPlanner {
 public:
  struct Room {
    std::uint32_t trees = 0;
    Bytes buffer = 0;  // for each
  };

  /// `room` is by node.
  ReductionPlanner(const Topology& topology, std::vector<Room> room)
      : topology_(topology), room_(std::move(room)) {}

  std::optional<ReductionTree> plan(const std::vector<NodeId>& hosts, Bytes chunk);

 private:
  /// For each node, its port toward the root and its distance.
  using Ways = std::vector<std::optional<std::pair<PortId, int>>>;
  Ways ways_to(NodeId root, Bytes chunk) const;

  const Topology& topology_;
  std::vector<Room> room_;
  std::uint32_t next_number_ = 2;
};

}  // namespace weft
