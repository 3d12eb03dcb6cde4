#pragma once

#include "control/lab/lab.hpp"
#include "emul/cli/commands.hpp"

namespace weft {

/// The lab file on the command line, with its --set and --seed.
Lab load_lab_argument(const Arguments& arguments);

}  // namespace weft
