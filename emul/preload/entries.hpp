#pragma once

#include "emul/preload/kernel.hpp"
#include "emul/rewrite/plan.hpp"

struct ibv_cq;
struct ibv_cq_ex;
struct ibv_poll_cq_attr;
struct ibv_wc;

namespace weft::preload {

/// What an entry has saved, and restores.
struct Registers {
  /// Where the program's stack begins, beyond the flags, a return address and the red zone.
  std::uintptr_t stack_pointer() const {
    return reinterpret_cast<std::uintptr_t>(this + 1) + 16 + plan::red_zone;
  }
  /// Those that no call changes.
  std::array<long, 6> lasting() const { return {kept[0], kept[1], kept[2], kept[3], kept[4], rbp}; }

  std::array<long, 5> kept;  // %r15 to %r12, and %rbx
  Call call;                 // its number is %rax, and its third word %rdx
  long r11;
  long rbp;
  long rcx;
};

/// What the entry for a poll has found, of the function that called it.
struct Poller {
  std::uintptr_t stack_pointer() const { return reinterpret_cast<std::uintptr_t>(this + 1); }

  std::array<long, 6> lasting;
  std::uintptr_t return_address;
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
/// For stubs too. It returns at once, unless the thread watches its locks.
void weft_near_spin_lock();
// A program calls these in place of the provider's functions.
int weft_enter_poll(ibv_cq* queue, int room, ibv_wc* completions);
int weft_enter_start_poll(ibv_cq_ex* queue, ibv_poll_cq_attr* attributes);

// And they call these.
void weft_on_system_call(Registers& registers);
void weft_on_counter(Registers& registers);
void weft_on_pause(Registers& registers);
void weft_on_spin_lock(Registers& registers);
void weft_on_after_clone(Registers& registers);
int weft_on_poll(ibv_cq* queue, int room, ibv_wc* completions, const Poller& poller);
int weft_on_start_poll(ibv_cq_ex* queue, ibv_poll_cq_attr* attributes, const Poller& poller);
}

}  // namespace weft::preload
