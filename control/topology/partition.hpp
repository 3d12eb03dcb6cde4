#pragma once

#include "control/topology/topology.hpp"

namespace weft {

/// Gives each node one of `count` parts. Racks go to parts in order, and every other switch joins most of
/// those below it, so that few links are cut.
std::vector<std::uint32_t> partition_nodes(const Topology& topology, std::uint32_t count);

/// Gives each node a side, 0 or 1, so that every link joins the two, as in any Clos. The first host is on
/// side 1. If that cannot be done, all are on side 0.
std::vector<std::uint8_t> sides_of(const Topology& topology);

/// The least time in which a node can affect another, by the side of that other.
struct LookAhead {
  std::array<Time, 2> toward{std::chrono::seconds(1), std::chrono::seconds(1)};

  Time least() const { return std::min(toward[0], toward[1]); }
};

}  // namespace weft
