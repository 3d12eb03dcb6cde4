#pragma once

#include <cstdint>

// Time as the preload library has it, where there is no C++ runtime and no floating point.

namespace weft {

using Picoseconds = std::int64_t;
inline constexpr Picoseconds one_ns = 1000;
inline constexpr Picoseconds one_us = 1000 * one_ns;
inline constexpr Picoseconds one_ms = 1000 * one_us;
inline constexpr Picoseconds no_deadline = INT64_MAX;

}  // namespace weft
