// A thread that may poll under a lock of an unknown kind looks for a place to rest without it.

#include "emul/preload/connection.hpp"
#include "emul/preload/thread.hpp"

namespace weft::preload {

// Threads that only poll their own queues wait for no lock, and a loop that counts must not lose polls.
bool Thread::may_starve_sibling() const {
  return is_watched() && !meter.rests().counts() && std::ranges::any_of(all(), [this](const Thread* other) {
           return other != nullptr && other != this && other->shared->id != 0 && other->shared->polls &&
                  !other->polls_queue;
         });
}

void Thread::rest_in_poll() {
  if (lock_search.spend_poke()) return stray();
  const Picoseconds start = meter.now();
  rest();
  lock_search.note_rest(meter.now() - start, shared->prompted);
}

void Thread::stray() {
  turn_timer.cancel();
  stray_polls = 0;
  is_astray = true;
}

bool Thread::goes_on_straying() {
  constexpr unsigned polls_until_poke_is_overdue = 1 << 16;
  // A processor that ran ahead would finish the loop's few instructions without the lock all at once, and
  // take no interrupt among them.
  asm volatile("lfence");
  if (++stray_polls < polls_until_poke_is_overdue) return true;
  stopwatch.start();
  is_astray = false;
  lock_search.give_up();
  return false;
}

void Thread::answer_poke_astray(std::uintptr_t place) {
  count_call();
  if (!lock_search.tries(place)) return lock_search.spend_poke() ? stray() : void();
  // Those that rest look at once. One that cannot rest needs time for a turn.
  shared->progressed = shared->at_work = true;
  shared->accompanied ? rest() : meter.rested(rest_until(meter.now() + Meter::hand_over));
  shared->at_work = false;
  if (shared->prompted) lock_search.note_success(place);
}

}  // namespace weft::preload
