// A thread that sleeps, or waits on a private futex, is woken only by a signal or by its own process. The
// engine need not look at it after every call on the host.

#include <linux/futex.h>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"
#include "emul/preload/signals.hpp"

namespace weft::preload {
namespace {

// Newer than some systems' headers.
constexpr long futex_wake_call = 454;
constexpr long futex_requeue_call = 456;

constexpr std::uintptr_t no_futex = 1;

bool is_private(const Call& call, int command, int same_with_bits) {
  const int operation = call.descriptor(1) & ~FUTEX_CLOCK_REALTIME;
  return call.number == SYS_futex &&
         (operation == (command | FUTEX_PRIVATE_FLAG) || operation == (same_with_bits | FUTEX_PRIVATE_FLAG));
}

}  // namespace

std::uintptr_t futex_slept_on(const Call& call) {
  if (facts().repeats || handles_signals_of_files()) return 0;
  if (call.number == SYS_pause) return no_futex;
  return is_private(call, FUTEX_WAIT, FUTEX_WAIT_BITSET) ? call.words[0] : 0;
}

void mark_sleepers(const Call& call) {
  const bool wakes = is_private(call, FUTEX_WAKE, FUTEX_WAKE_BITSET);
  const bool does_more = is_private(call, FUTEX_REQUEUE, FUTEX_CMP_REQUEUE) ||
                         is_private(call, FUTEX_WAKE_OP, FUTEX_WAKE_OP) || call.number == futex_wake_call ||
                         call.number == futex_requeue_call;
  if (!wakes && !does_more) return;
  for (channel::Thread& other : std::span(page->threads.data(), page->thread_extent.load())) {
    if (does_more) other.sleeps_on = 0;
    if (other.sleeps_on == static_cast<std::uintptr_t>(call.words[0])) other.may_be_woken = true;
  }
}

}  // namespace weft::preload
