#pragma once

#include <rapidcheck.h>

#include <array>
#include <string>

namespace weft {

// Random choices inside a property test.

inline int between(int least, int most) { return *rc::gen::resize(100, rc::gen::inRange(least, most + 1)); }

template <typename... Choices>
std::string one_of(Choices... choices) {
  return std::array{std::string(choices)...}.at(between(0, sizeof...(choices) - 1));
}

}  // namespace weft
