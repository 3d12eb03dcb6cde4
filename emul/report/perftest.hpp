#pragma once

#include "emul/report/json.hpp"

namespace weft {

/// If the text holds perftest's table: its `rows`, and the last row's `bandwidth_gbps` or
/// `latency_us`. Otherwise an empty object.
Json read_perftest_output(const std::string& text);

}  // namespace weft
