// A thread that polls in vain: when it rests, whether it counts its polls, and whether it has first passed
// others a message through memory, or met a deadline.

#include <sys/uio.h>

#include <bit>

#include "emul/preload/connection.hpp"
#include "emul/preload/thread.hpp"

namespace weft::preload {
namespace {

StackView::Registers padded(std::span<const long> registers) {
  StackView::Registers all{};
  std::ranges::copy(registers, all.begin());
  return all;
}

}  // namespace

// The kernel reads it, because a stack may end anywhere.
std::size_t Thread::read_own_stack(std::uintptr_t start, std::span<std::uint64_t> words) const {
  const std::size_t first = std::min<std::size_t>(page_bytes - start % page_bytes, words.size_bytes());
  char* bytes = as_pointer<char>(static_cast<long>(start));
  const iovec own{words.data(), words.size_bytes()};
  const std::array<iovec, 2> pages{{{bytes, first}, {bytes + first, words.size_bytes() - first}}};
  const long size = kernel(SYS_process_vm_readv, shared->id.load(), &own, 1, pages.data(), pages.size(), 0);
  return failed(size) ? 0 : size / StackView::word_bytes;
}

const StackView& Thread::read_stack(StackView& wanted) const {
  static_assert(sizeof wanted.stack == page_bytes);
  wanted.stack_count = read_own_stack(wanted.stack_pointer, wanted.stack);
  return wanted;
}

void Thread::show_polling() const {
  if (!shared->polls.load(std::memory_order_relaxed)) shared->polls = true;
}

void Thread::note_polling() {
  loop_watch.disregard_below(caller.poll.stack_pointer);
  show_polling();
}

void Thread::note_caller(const CountWatch::Poll& poll, std::span<const long> registers) {
  caller = {poll, padded(registers)};
  if (is_watched()) view.look_from(poll.stack_pointer, caller.registers);
}

// The deadline is in the frames that lead here. Those below show what the library has left there, which
// differs between runs.
void Thread::note_clock_reader(const Registers& registers) {
  if (!on_clock()) return;
  if (meter.clock_loop().goes_on()) show_polling();
  if (!meter.rests().may_overshoot() || is_watched()) return;
  view.look_from(registers.stack_pointer(), padded(registers.lasting()));
  loop_watch.disregard_below(registers.stack_pointer());
}

bool Thread::watch_loop() {
  if (!(is_watched() || meter.rests().may_overshoot()) || loop_watch.has_seen_midway()) return false;
  loop_watch.see_midway(read_stack(view));
  return true;
}

Picoseconds Thread::rest_until(Picoseconds time) {
  shared->news_seen.store(news_seen, std::memory_order_relaxed);
  shared->prompted = false;
  const Picoseconds end = wait(channel::State::resting, time);
  if (shared->prompted) relay_watch.note_prompt();
  return end;
}

void Thread::watch_count(Rests::Poll poll) {
  const bool paused = poll == Rests::Poll::pauses;
  meter.rests().set_watched(is_watched());
  if (!paused) meter.rests().note_history(count_watch.was_answered(caller.poll));
  if (meter.rests().may_be_counting()) count_watch.offer_look(meter.now());
  StackView* wanted = count_watch.wanted_view(caller.poll, paused ? Rests::pauses_per_poll : 1);
  if (wanted == nullptr) return;
  // A function that makes no call may keep its variables below its stack pointer.
  wanted->look_from(caller.poll.stack_pointer - (paused ? plan::red_zone : 0), caller.registers);
  read_stack(*wanted);
  count_watch.see();
  meter.rests().set_count(count_watch.count());
}

void Thread::note_answer() {
  if (meter.rests().is_waiting()) count_watch.note_answer(caller.poll);
}

void Thread::note_nothing(Rests::Poll poll) {
  if (!meter.rests().has_polled()) lock_watch = {};
  if (poll == Rests::Poll::queue || !meter.rests().has_polled())
    polls_queue.store(poll == Rests::Poll::queue, std::memory_order_relaxed);
  watches_locks = poll != Rests::Poll::pauses && page->thread_extent > 1;
  meter.poll_in_vain(poll, poll == Rests::Poll::queue ? page->completion_queues.load() : 0);
  note_polling();
  watch_count(poll);
  if (meter.rests().is_midway()) watch_loop();
  if (meter.rests().is_due()) {
    const bool searches = poll == Rests::Poll::queue && may_starve_sibling();
    if (!lock_watch.is_overdue() && !(searches && lock_search.goes_on())) review_turn();
    if (watches_locks && lock_watch.puts_off_rest()) return;
    return searches ? rest_in_poll() : rest();
  }
  const bool only_checks = poll != Rests::Poll::pauses && !meter.only_polls();
  if (only_checks) return catch_up_beyond(oldest_answer);
  // To its company, it is already waiting. If it ran beside them, it could see a write from later on.
  if (on_clock() && meter.now() - page->now > oldest_answer) meter.caught_up(rest_until(meter.now()));
}

void Thread::note_spin_lock(std::uintptr_t stack_pointer) {
  watches_locks = meter.rests().has_polled();
  if (!watches_locks || !lock_watch.note_lock(stack_pointer)) return;
  const Visit visit(*this);
  // A rest leaves its traces in what will be the frames of the poll, where they would pass for progress.
  loop_watch.disregard_below(stack_pointer);
  if (meter.rests().has_polled()) rest();
}

void Thread::review_turn() {
  const bool alone = !shared->crowded || !shared->crowded.exchange(false);
  if (loop_watch.has_seen_midway() && loop_watch.see_end(read_stack(view), alone)) {
    note_answer();
    meter.note_hand_over();
  }
  count_watch.note_rest();
}

void Thread::rest() { meter.rested(rest_until(meter.rest_until())); }

void weft_on_spin_lock(Registers& registers) {
  Thread& thread = Thread::own();
  if (!thread.inside && thread.on_clock()) thread.note_spin_lock(registers.stack_pointer());
}

void weft_on_pause(Registers& registers) {
  Thread& thread = Thread::own();
  // The provider's locks spin within the library's own calls.
  if (thread.inside || !thread.on_clock()) return __builtin_ia32_pause();
  const Visit visit(thread);
  __builtin_ia32_pause();  // within the visit, for it is no work
  if (++thread.pauses % Rests::pauses_per_poll != 0) return;
  // No call has come between, so a count may be in any register.
  thread.note_caller({registers.stack_pointer()},
                     std::bit_cast<std::array<long, sizeof registers / sizeof(long)>>(registers));
  thread.note_nothing(Rests::Poll::pauses);
}

}  // namespace weft::preload
