#include "emul/preload/signals.hpp"

#include <ucontext.h>

#include "emul/preload/connection.hpp"
#include "emul/preload/entries.hpp"
#include "emul/preload/thread.hpp"

namespace weft::preload {
namespace {

/// The kernel's.
struct SignalAction {
  void (*handler)(int, siginfo_t*, void*);
  unsigned long flags;
  void (*restorer)();
  SignalSet mask;
};
constexpr unsigned long has_restorer = 0x04000000;

/// glibc cancels threads with this. From 2.41 its handler acts only on a thread that is in glibc's own system
/// call. One that is in the library's must get EINTR instead.
constexpr int cancel_signal = 32;

SignalAction programs_action;

void on_poke_signal(int number, siginfo_t* info, void* context) {
  Thread& thread = Thread::own();
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const bool is_poke = (info->si_code == SI_QUEUE || info->si_code == SI_TIMER) &&
                       info->si_value.sival_int == channel::poke_value;
  if (is_poke && info->si_code == SI_TIMER) thread.turn_timer.note_expiry();
  const SignalAction action = programs_action;
  if (!is_poke && !thread.blocks_poke_signal && as_word(action.handler) > as_word(SIG_IGN))
    return action.handler(number, info, context);

  // The kernel would restart some calls.
  if (registers[REG_RIP] == as_word(weft_pass_instruction)) {
    registers[REG_RIP] = as_word(weft_pass_end);
    registers[REG_RAX] = -EINTR;
  }
  if (registers[REG_RIP] == as_word(weft_pass_end)) {
    thread.poked = true;
  } else if (is_poke && thread.on_clock() && !thread.inside &&
             channel::state_of(thread.shared->state) == channel::State::running) {
    thread.answer_poke(registers, info->si_code == SI_TIMER ? thread.turn_timer.since_expiry() : 0);
  }
}

void install_handler(unsigned long flags, SignalAction* before) {
  const SignalAction ours{on_poke_signal, SA_SIGINFO | has_restorer | flags, weft_return_from_signal, 0};
  kernel(SYS_rt_sigaction, channel::poke_signal, &ours, before, sizeof(SignalSet));
}

}  // namespace

void catch_pokes() { install_handler(0, &programs_action); }

// Go's small stacks need the flag. But where it is set without such a stack, valgrind does not grow the main
// one.
long set_signal_stack(const Call& call) {
  if (call.pointer<const stack_t>(0) != nullptr) install_handler(SA_ONSTACK, nullptr);
  return weft_call(call);
}

bool unblock_pokes() {
  SignalSet before = 0;
  kernel(SYS_rt_sigprocmask, SIG_UNBLOCK, &poke_set, &before, sizeof before);
  return (before & poke_set) != 0;
}

long set_signal_action(const Call& call) {
  const auto* wanted = call.pointer<const SignalAction>(1);
  SignalAction action = wanted != nullptr ? *wanted : SignalAction{};
  if (call.descriptor() == cancel_signal && wanted != nullptr) {
    action.flags &= ~static_cast<unsigned long>(SA_RESTART);
    return weft_call(call.with(1, &action));
  }
  if (call.descriptor() != channel::poke_signal) return weft_call(call);
  if (auto* before = call.pointer<SignalAction>(2)) *before = programs_action;
  if (wanted != nullptr) programs_action = action;
  return 0;
}

long set_signal_mask(const Call& call) {
  Thread& thread = Thread::own();
  const auto* wanted = call.pointer<const SignalSet>(1);
  const int how = call.descriptor();
  const bool was_blocked = thread.blocks_poke_signal;
  // Sanitizers and runtimes pass a wrong `how` to learn whether an address can be read.
  if (wanted != nullptr && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
    return weft_call(call);
  const SignalSet named = wanted != nullptr ? *wanted : 0;
  const SignalSet allowed = how == SIG_UNBLOCK ? named : named & ~poke_set;
  const long result = thread.work_in_kernel(wanted != nullptr ? call.with(1, &allowed) : call);
  if (result != 0) return result;
  if (wanted != nullptr && (how == SIG_SETMASK || (named & poke_set) != 0))
    thread.blocks_poke_signal = how != SIG_UNBLOCK && (named & poke_set) != 0;
  if (auto* before = call.pointer<SignalSet>(2); before != nullptr && was_blocked) *before |= poke_set;
  return 0;
}

}  // namespace weft::preload
