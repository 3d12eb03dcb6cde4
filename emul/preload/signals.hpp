#pragma once

#include <csignal>

#include "emul/boundary/channel.hpp"
#include "emul/preload/kernel.hpp"

// Pokes, and how they are kept apart from the program's own signals.

namespace weft::preload {

struct Thread;

/// The kernel's.
using SignalSet = std::uint64_t;
constexpr SignalSet set_of(int signal) { return SignalSet{1} << (signal - 1); }
inline constexpr SignalSet poke_set = set_of(channel::poke_signal);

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
/// Those that the kernel sends for a descriptor.
bool handles_signals_of_files();
/// As a forked child does.
void forget_pending_signal();
/// Returns whether they were blocked, as they are in a handler that blocks all.
bool unblock_pokes();
/// Unblocks them if the thread has left its `cramped_handler`, which need not return.
void look_for_left_handler(Thread& thread, std::uintptr_t stack_pointer);

/// For a call that waits under a mask of its own. The first returns false if a signal has ended it already.
bool begin_wait_under(Thread& thread, SignalSet mask);
void end_wait_under(Thread& thread, bool blocks_poke_signal);

long open_signal_file(const Call& call);
long set_signal_action(const Call& call);
long set_signal_mask(const Call& call);
long set_signal_stack(const Call& call);
/// The calling thread's, if it lies there.
void give_up_signal_stack_in(channel::Pages unmapped);
long send_signal(Thread& thread, const Call& call);

}  // namespace weft::preload
