#pragma once

#include <cstdint>

// The file in which the engine tells the preload library how to rewrite one mapping of code. The library maps
// it near that code, so its stubs run where they lie. Places in the code count from the start of its file.

namespace weft::plan {

/// Every instruction that is diverted, with enough of its neighbours, gives way to a jump of this size.
inline constexpr unsigned jump_bytes = 5;
inline constexpr unsigned short_jump_bytes = 2;

/// The 128 bytes below the stack pointer may hold the program's data.
inline constexpr long red_zone = 128;

/// What the code round an address shows.
enum class Spin : std::uint8_t {
  none,
  watchful,  // a branch depends on one place in memory, but the loop also counts or stores
  possible,  // a path leads back there and changes nothing
  declared,  // by a pause instruction, so the loop may count its turns
  endless,   // it has no branch, so only a signal ends it
};

struct Header {
  // The library fills these in, and the stubs call through them.
  std::uint64_t system_call;
  std::uint64_t after_clone;
  std::uint64_t counter;
  std::uint64_t pause;
  std::uint64_t spin_lock;

  /// The code runs on stacks too small for the library, as Go's does.
  std::uint32_t small_stacks;
  std::uint32_t patch_count;
  std::uint32_t patches;  // where they are in this file
  std::uint32_t link_count;
  std::uint32_t links;
};

struct Patch {
  std::uint64_t place;
  std::uint64_t stub;
  /// The place of one that leads to it, or 0.
  std::uint64_t short_jump = 0;
};

/// A 32-bit distance in a stub. It is right for a plan that lies at the start of the code's file, and the
/// library adds how far before that it really lies.
using Link = std::uint32_t;

}  // namespace weft::plan
