#pragma once

#include "emul/report/json.hpp"

namespace weft {

/// What a run did, for a person to read. The remark comes just before the verdict.
std::string summarise(const Json& results, const std::string& remark = {});

/// A counter summed over a port's priorities.
double port_total(const Json& port, const char* counter);

}  // namespace weft
