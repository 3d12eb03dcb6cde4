#pragma once

#include <functional>
#include <string>
#include <vector>

#include "emul/report/json.hpp"

namespace weft {

/// Runs `weft run --json` with each list of arguments, `jobs` at a time, each in a process of its own. It
/// hands over each one's results as it ends. A run that gives none ends them all, with its error.
void run_each(const std::vector<std::vector<std::string>>& runs, unsigned jobs,
              const std::function<void(std::size_t, const Json&)>& ended);

/// The processors that this process may use.
unsigned usable_processors();

}  // namespace weft
