#pragma once

#include "emul/lab/emulation.hpp"
#include "emul/report/json.hpp"
#include "emul/report/outcome.hpp"

namespace weft {

/// The contents of results.json, verdict included. docs/results.md describes them.
Json make_results(const Emulation& emulation, Ending ending, const std::vector<ProgramResult>& programs = {});

}  // namespace weft
