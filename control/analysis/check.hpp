#pragma once

#include "control/lab/lab.hpp"

namespace weft {

struct Finding {
  enum class Severity : std::uint8_t { error, warning, info };

  std::string kind;
  Severity severity;
  std::string message;
};

const char* to_string(Finding::Severity severity);

/// What could drop or deadlock in a lab, found without running it. The gravest come first.
std::vector<Finding> check_lab(const Lab& lab);

// Its parts.

/// Headroom, thresholds, and settings that disagree across a link.
std::vector<Finding> check_settings(const Lab& lab);
/// Routing loops and cyclic buffer dependencies: at the start, after each event, and after failures.
std::vector<Finding> check_routes(const Lab& lab);

}  // namespace weft
