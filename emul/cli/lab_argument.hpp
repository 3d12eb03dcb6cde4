#pragma once

#include "control/lab/lab.hpp"
#include "emul/cli/commands.hpp"

// What the commands that take a lab file share.

namespace weft {

class Engine;
struct EngineOptions;

/// The lab file on the command line, with its --set and --seed.
Lab load_lab_argument(const Arguments& arguments);

EngineOptions engine_options(const Arguments& arguments);

/// Runs an engine to its end, and prints and saves its results. Returns whether it passed.
bool report_run(Engine& engine, const Arguments& arguments);

}  // namespace weft
