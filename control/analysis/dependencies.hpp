#pragma once

#include "control/analysis/wait_graph.hpp"
#include "control/lab/lab.hpp"

namespace weft {

/// What a lab's routes could do, whoever sends to whom.
struct Dependencies {
  /// Egress queues of which each could wait for the next, and the last for the first. Empty if
  /// there are none, and then no deadlock can form.
  std::vector<Lane> cycle;
  /// A host to which the routes run in a loop.
  std::optional<NodeId> looping;
  /// A measure of the work that this took.
  std::size_t steps = 0;
};

/// Follows the routes over the links that are up, and the flows' pinned paths. `settings` is the
/// lab as it stands after any events.
Dependencies find_dependencies(const Lab& settings, const std::vector<FlowSpec>& flows, const LinkStates& up);

}  // namespace weft
