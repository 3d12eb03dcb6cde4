#pragma once

#include "emul/preload/kernel.hpp"

namespace weft::preload {

/// A function that calls no other may keep data this far below the stack pointer.
inline constexpr long red_zone = 128;

/// What an entry has saved, and restores.
struct Registers {
  /// Where the program's stack begins, beyond the flags, a return address and the red zone.
  std::uintptr_t stack_pointer() const { return reinterpret_cast<std::uintptr_t>(this + 1) + 16 + red_zone; }

  std::array<long, 5> kept;  // those that no call changes, but for %rbp
  Call call;                 // its number is %rax, and its third word %rdx
  long r11;
  long rbp;
  long rcx;
};

extern "C" {
// The stubs call these.
void weft_enter_system_call();
void weft_enter_counter();
void weft_enter_pause();
void weft_enter_after_clone();
/// The same, moving to the thread's spare stack.
void weft_switch_system_call();
void weft_switch_counter();
void weft_switch_pause();
void weft_return_from_signal();

// And they call these.
void weft_on_system_call(Registers& registers);
void weft_on_counter(Registers& registers);
void weft_on_pause(Registers& registers);
void weft_on_after_clone(Registers& registers);
}

}  // namespace weft::preload
