#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "emul/time/stack_view.hpp"

// This header is also compiled into programs.

namespace weft {

/// Tells whether a polling thread got anywhere in its turn, where it made no call that shows it.
///
/// Threads that pass messages through memory leave a loop and come back to it, but with other counts on the
/// stack or in registers. A loop that waits in vain may count too. So the thread is seen midway through its
/// polls and at their end, and a word that changes between those is restless, and means nothing.
class LoopWatch {
 public:
  /// The stack below this is reused within the loop, and holds whatever was left there.
  void disregard_below(std::uintptr_t address) { floor_ = std::max(floor_, address); }

  bool has_seen_midway() const { return seen_midway_; }
  void see_midway(const StackView& view) {
    seen_midway_ = true;
    compare(view, [](Word& word) { word.moved = true; });
  }
  /// Returns whether it has moved on since the last end. Unless it has run `alone`, it may have done so at
  /// any point.
  bool see_end(const StackView& view, bool alone = true) {
    compare(view, [alone](Word& word) {
      alone ? void(word.restless_turns = turns_remembered) : void(word.moved = true);
    });
    bool moved = false;
    for (Word& word : words_) {
      moved = moved || (word.moved && word.restless_turns == 0 && word.place >= floor_);
      word.moved = false;
      if (word.restless_turns > 0) --word.restless_turns;
    }
    floor_ = view.stack_pointer;
    seen_midway_ = false;
    return moved;
  }

 private:
  static constexpr std::size_t stack_words = StackView::stack_words;
  static constexpr std::size_t word_bytes = StackView::word_bytes;
  /// A count may change less often than once in a turn.
  static constexpr std::uint8_t turns_remembered = 16;
  static constexpr std::uintptr_t in_register = UINTPTR_MAX;

  struct Word {
    std::uintptr_t place;
    std::uint64_t value;
    bool moved;
    std::uint8_t restless_turns;
  };

  template <typename Changed>
  void compare(const StackView& view, Changed changed) {
    const auto see = [&changed](Word& word, std::uintptr_t place, std::uint64_t value) {
      if (word.place != place) word = {place, value, false, 0};
      if (word.value != value) changed(word);
      word.value = value;
    };
    // At another call, the registers hold other things.
    for (std::size_t index = 0; index < view.registers.size(); ++index)
      see(words_[stack_words + index], in_register - view.stack_pointer, view.registers[index]);
    for (std::size_t index = 0; index < view.stack_count; ++index) {
      const std::uintptr_t place = view.stack_pointer + index * word_bytes;
      see(words_[place / word_bytes % stack_words], place, view.stack[index]);
    }
  }

  std::array<Word, stack_words + StackView::register_count> words_{};
  std::uintptr_t floor_ = 0;
  bool seen_midway_ = false;
};

}  // namespace weft
