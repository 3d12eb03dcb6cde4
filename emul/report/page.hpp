#pragma once

#include "emul/report/json.hpp"

namespace weft {

/// One self-contained HTML file, of a run's picture or of a study. A live page fetches its picture again
/// every second.
std::string report_page(const Json& data, bool live = false);

}  // namespace weft
