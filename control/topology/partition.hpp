#pragma once

#include "control/topology/topology.hpp"

namespace weft {

/// Gives each node one of `count` parts. Racks go to parts in order, and every other switch joins most of
/// those below it, so that few links are cut.
std::vector<std::uint32_t> partition_nodes(const Topology& topology, std::uint32_t count);

}  // namespace weft
