#pragma once

#include "emul/lab/ranks.hpp"
#include "emul/report/json.hpp"

namespace weft {

/// Each rank has the same list, with null for what others know. This makes the first rank's whole.
void gather_rows(Ranks& ranks, Json& rows);

}  // namespace weft
