#pragma once

#include "emul/lab/emulation.hpp"
#include "emul/report/json.hpp"

namespace weft {

/// The `deadlocks` of the results, each with its cause and cures in words.
Json deadlock_results(const Emulation& emulation);

/// Those, told for the summary.
std::string tell_deadlocks(const Json& deadlocks, bool infiniband);

}  // namespace weft
