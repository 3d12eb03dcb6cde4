#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft {

/// A term of an expectation.
struct Expression {
  enum class Kind : std::uint8_t { number, boolean, text, path, function, arithmetic };

  Kind kind = Kind::number;
  double number = 0;               // or 1 for true
  std::string text;                // the text, the function's name, or one of + - * /
  std::vector<std::string> steps;  // of a path; "*" matches everything
  std::vector<Expression> operands;
};

/// Two terms and a comparison, like "flows.*.goodput_gbps > 0.9 * 98".
struct Expectation {
  std::string source;
  Expression left;
  std::string comparison;
  Expression right;
};

/// Throws InputError, saying at which column the text stops making sense.
Expectation parse_expectation(const std::string& source);

}  // namespace weft
