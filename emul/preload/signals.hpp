#pragma once

#include <csignal>

#include "emul/boundary/channel.hpp"
#include "emul/preload/kernel.hpp"

// Pokes, and how they are kept apart from the program's own signals.

namespace weft::preload {

struct Thread;

/// The kernel's.
using SignalSet = std::uint64_t;
inline constexpr SignalSet poke_set = SignalSet{1} << (channel::poke_signal - 1);

/// No handler runs while this lives.
class SignalsHeld {
 public:
  SignalsHeld() {
    const SignalSet all = ~SignalSet{};
    kernel(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before_, sizeof all);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { kernel(SYS_rt_sigprocmask, SIG_SETMASK, &before_, nullptr, sizeof before_); }

 private:
  SignalSet before_ = 0;
};

void catch_pokes();
/// The process has code that runs on them, as Go's does.
void note_small_stacks();
/// Returns whether they were blocked, as they are in a handler that blocks all.
bool unblock_pokes();
/// Unblocks them if the thread has left its `stack_without_pokes`, since a handler need not return.
void look_for_left_handler(Thread& thread);

long set_signal_action(const Call& call);
long set_signal_mask(const Call& call);
long set_signal_stack(const Call& call);
/// For tkill and tgkill.
long signal_thread(Thread& thread, const Call& call);

}  // namespace weft::preload
