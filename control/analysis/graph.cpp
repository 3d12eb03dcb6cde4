#include "control/analysis/graph.hpp"

#include <algorithm>

namespace weft {
namespace {

constexpr std::uint32_t unvisited = UINT32_MAX;

std::vector<std::uint32_t> shortest_cycle_through(const Digraph& graph, std::uint32_t start) {
  std::vector<std::uint32_t> parent(graph.size(), unvisited);
  std::vector<std::uint32_t> order{start};
  for (std::size_t i = 0; parent[start] == unvisited; ++i) {
    for (const std::uint32_t next : graph[order[i]]) {
      if (parent[next] != unvisited) continue;
      parent[next] = order[i];
      order.push_back(next);
    }
  }
  std::vector<std::uint32_t> cycle{parent[start]};
  while (cycle.back() != start) cycle.push_back(parent[cycle.back()]);
  std::reverse(cycle.begin(), cycle.end());
  std::rotate(cycle.begin(), std::min_element(cycle.begin(), cycle.end()), cycle.end());
  return cycle;
}

}  // namespace

// Peels off the vertices that lead nowhere, until none does.
std::vector<bool> reaches_cycle(const Digraph& graph) {
  Digraph sources(graph.size());
  std::vector<std::size_t> ways_out(graph.size());
  std::vector<std::uint32_t> dead_ends;
  for (std::uint32_t vertex = 0; vertex < graph.size(); ++vertex) {
    for (const std::uint32_t next : graph[vertex]) sources[next].push_back(vertex);
    ways_out[vertex] = graph[vertex].size();
    if (graph[vertex].empty()) dead_ends.push_back(vertex);
  }
  std::vector<bool> alive(graph.size(), true);
  for (std::size_t i = 0; i < dead_ends.size(); ++i) {
    alive[dead_ends[i]] = false;
    for (const std::uint32_t source : sources[dead_ends[i]]) {
      if (--ways_out[source] == 0) dead_ends.push_back(source);
    }
  }
  return alive;
}

std::vector<std::vector<std::uint32_t>> disjoint_cycles(Digraph graph, std::size_t most) {
  std::vector<std::vector<std::uint32_t>> cycles;
  while (cycles.size() < most) {
    const std::vector<bool> alive = reaches_cycle(graph);
    auto vertex = static_cast<std::uint32_t>(std::find(alive.begin(), alive.end(), true) - alive.begin());
    if (vertex == graph.size()) break;
    for (std::vector<bool> seen(graph.size()); !seen[vertex];) {
      seen[vertex] = true;
      vertex = *std::find_if(graph[vertex].begin(), graph[vertex].end(),
                             [&alive](std::uint32_t next) { return alive[next]; });
    }
    for (const std::uint32_t member : cycles.emplace_back(shortest_cycle_through(graph, vertex)))
      graph[member].clear();
  }
  return cycles;
}

}  // namespace weft
