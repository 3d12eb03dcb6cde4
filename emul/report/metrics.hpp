#pragma once

#include "emul/report/json.hpp"

namespace weft {

/// A lab's counters in Prometheus's text format.
std::string to_prometheus(const Json& results);

}  // namespace weft
