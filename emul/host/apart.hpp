#pragma once

#include <string>
#include <utility>

namespace weft {

/// Returns what it found, or throws what is wrong and how to mend it.
using Probe = std::string (*)();

/// Runs a probe in a child, since it may change its process for good. Gives whether it worked, and
/// what it said.
std::pair<bool, std::string> run_apart(Probe probe);

}  // namespace weft
