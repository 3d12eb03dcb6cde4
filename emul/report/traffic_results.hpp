#pragma once

#include "emul/lab/emulation.hpp"
#include "emul/report/json.hpp"

namespace weft {

/// Adds `flows`, `groups`, `statistics` and `collectives` to the results.
void add_traffic_results(const Emulation& emulation, Json& results);

}  // namespace weft
