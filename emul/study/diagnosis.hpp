#pragma once

#include <string>
#include <vector>

#include "control/lab/lab.hpp"
#include "emul/report/json.hpp"

namespace weft {

// What a run's counters say is wrong with a fabric. Each finding names its place.

/// Links that are down, or slower than most of their tier.
std::vector<std::string> odd_links(const Topology& topology, const Json& results);
std::vector<std::string> lossy_cables(const Json& results);
/// Drops for want of room, and the setting behind each.
std::vector<std::string> overflows(const Lab& lab, const Json& results);

}  // namespace weft
