#pragma once

#include "emul/lab/emulation.hpp"
#include "emul/report/json.hpp"

namespace weft {

/// State that results.json does not hold, as a list of rows: "routes", "macs", "buffers", "queues" or "qps".
Json live_view(const Emulation& emulation, const std::string& name);

}  // namespace weft
