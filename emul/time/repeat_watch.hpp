#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

// This header is also compiled into programs.

namespace weft {

/// Finds where a thread goes round in vain, in loops whose code is too long to judge, such as those that call
/// a function. Their progress could lie in memory that is not seen, so this is no proof of a spin.
class RepeatWatch {
 public:
  /// `state` stands for its registers and stack. Returns whether it has ever come back to this instruction
  /// unchanged.
  bool see(std::uintptr_t address, std::uint64_t state, bool has_surely_run) {
    const std::uint64_t sighting = address ^ state;
    std::uintptr_t& place = places_[address % places_.size()];
    if (std::exchange(latest_, sighting) != sighting || has_surely_run) {
      if (std::ranges::find(seen_, sighting) != seen_.end()) place = address;
      seen_[count_++ % seen_.size()] = sighting;
    }
    ++looks_;
    return place == address;
  }
  /// A wait may be shorter than a turn, so some looks are to follow each other closely.
  bool wants_look() const { return looks_ % 16 >= 10; }

 private:
  std::array<std::uint64_t, 16> seen_{};
  std::size_t count_ = 0;
  unsigned looks_ = 0;
  std::uint64_t latest_ = 0;
  std::array<std::uintptr_t, 61> places_{};
};

}  // namespace weft
