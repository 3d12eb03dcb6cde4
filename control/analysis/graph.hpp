#pragma once

#include <cstdint>
#include <vector>

namespace weft {

/// For each vertex, those that it points to.
using Digraph = std::vector<std::vector<std::uint32_t>>;

/// Whether each vertex lies on a cycle or leads to one.
std::vector<bool> reaches_cycle(const Digraph& graph);

/// Cycles that share no vertex, until none is left. Each is a shortest one through a vertex of its.
std::vector<std::vector<std::uint32_t>> disjoint_cycles(Digraph graph, std::size_t most = SIZE_MAX);

}  // namespace weft
