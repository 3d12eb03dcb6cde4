#pragma once

#include <algorithm>
#include <cstdint>

// This header is also compiled into programs.

namespace weft {

/// A loop that polls under a spin lock must not rest in its poll, or no other thread could ever take that. It
/// rests when it next comes to take the lock. Of several, the outermost is taken highest on the stack.
class LockWatch {
 public:
  /// If it has not come there after so many more, that lock is no part of the loop.
  static constexpr unsigned most_polls_overdue = 16;

  /// Between the polls of one turn. Returns whether the thread is to rest here.
  bool note_lock(std::uintptr_t stack_pointer) {
    outermost_ = std::max(outermost_, stack_pointer);
    return is_overdue() && stack_pointer == outermost_;
  }
  /// A rest is due, in a poll. Returns whether it is put off.
  bool puts_off_rest() { return outermost_ != 0 && ++polls_overdue_ <= most_polls_overdue; }
  bool is_overdue() const { return polls_overdue_ > 0; }

 private:
  std::uintptr_t outermost_ = 0;
  unsigned polls_overdue_ = 0;
};

}  // namespace weft
