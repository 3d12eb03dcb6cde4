#include "emul/preload/thread.hpp"

#include <asm/prctl.h>
#include <linux/futex.h>
#include <sys/mman.h>

#include <new>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"

namespace weft::preload {
namespace {

using channel::State;
using channel::state_of;

constexpr long spare_stack_bytes = 64 << 10;

/// Showing the engine a smaller step would cost more than it lets the fabric do.
constexpr Picoseconds least_shown = one_us;

/// By place in the page. They are used again, and never freed.
std::array<Thread*, channel::max_threads> threads;
Thread outside_thread;

Thread* prepare(std::uint32_t index) {
  if (threads[index] == nullptr) {
    const long memory = kernel(SYS_mmap, 0, spare_stack_bytes + sizeof(Thread), PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (failed(memory)) return nullptr;
    threads[index] = as_pointer<Thread>(memory + spare_stack_bytes);
  }
  const auto scratch = threads[index]->scratch;
  auto* made = new (threads[index]) Thread;
  made->spare_stack = made;
  made->shared = &page->threads[index];
  made->shared->computes = made->shared->polls = made->shared->watched = made->shared->at_work = false;
  made->shared->in_call = made->shared->relays = made->shared->accompanied = false;
  made->role = Thread::Role::on_clock;
  made->inside = true;
  made->meter = Meter(facts().work_scale, page->now);
  made->idle_time = made->meter.now();
  made->scratch = scratch;
  return made;
}

}  // namespace

Thread& Thread::outsider() { return outside_thread; }

std::span<Thread*> Thread::all() { return {threads.data(), page->thread_extent.load()}; }

Thread* Thread::find(std::int32_t id) {
  for (std::uint32_t index = 0; index < page->thread_extent; ++index) {
    if (page->threads[index].id == id) return threads[index];
  }
  return nullptr;
}

Thread* Thread::make() {
  for (std::uint32_t index = 0; index < channel::max_threads; ++index) {
    channel::Thread& place = page->threads[index];
    channel::StateWord word = place.state;
    if (state_of(word) != State::unused ||
        !place.state.compare_exchange_strong(word, followed_by(word, State::calling)))
      continue;
    Thread* made = prepare(index);
    if (made == nullptr) place.state = word;
    for (std::uint32_t extent = page->thread_extent; extent <= index;)
      page->thread_extent.compare_exchange_weak(extent, index + 1);
    return made;
  }
  return nullptr;
}

void Thread::adopt() {
  kernel(SYS_arch_prctl, ARCH_SET_GS, this);
  if (shared == nullptr) return;
  shared->id = static_cast<std::int32_t>(kernel(SYS_gettid));
  announce_change();
}

void Thread::begin(Picoseconds used) {
  wait_for_turn();
  meter.work(used);
  leave();
}

void Thread::begin_process(Picoseconds used) {
  Thread* first = facts().built_in ? prepare(0) : nullptr;
  (first != nullptr ? *first : outsider()).adopt();
  if (first != nullptr) first->begin(used);
}

void Thread::enter() {
  const bool from_program = !inside;
  inside = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  end_call();
  if (from_program && !is_astray) {
    const Picoseconds used = stopwatch.read();
    relay_watch.note_work(used);
    relay_watch.note_call();
    if (!meter.work_up_to(as_word(__builtin_frame_address(0)), used))
      give_notice(channel::Notice::unmetered_wait);
  }
  // It was found blocked in a call that seldom blocks, or a signal's handler has interrupted its wait.
  if (state_of(shared->state) != State::running) wait_for_turn();
  meter.reach(page->now.load(std::memory_order_relaxed));
}

void Thread::show_computing() {
  const bool computes = meter.computes() || (meter.habits().is_likely_to_compute() && !is_watched());
  if (shown_computing != computes) shared->computes = shown_computing = computes;
}

void Thread::time_turn() {
  if (is_astray && turn_timer.is_free()) turn_timer.set(facts().poke_cost + Meter::return_from_poke);
  if (is_astray || shared->in_call.load(std::memory_order_relaxed)) return;
  const bool relays = relay_watch.wants_stop() && is_watched() && !meter.is_free();
  if (std::exchange(times_relay, relays) != relays) turn_timer.cancel();
  if (relays) return time_relay();
  if (!turn_timer.is_free() || !meter.habits().may_work_long()) return;
  const Picoseconds span =
      turns().is_short() && repeat_watch.wants_look() ? Turns::shortest_watched : turns().time_to_poke();
  // Setting the timer takes about as long as its poke does.
  if (span != no_deadline) turn_timer.set(span + facts().poke_cost);
}

void Thread::leave() {
  if (meter.now() - shared->time.load(std::memory_order_relaxed) >= least_shown)
    shared->time.store(meter.now(), std::memory_order_release);
  shown_busy_time.store(busy_time(), std::memory_order_relaxed);
  show_computing();
  time_turn();
  stopwatch.start();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  inside = false;
}

channel::StateWord Thread::set_state(State next) {
  if (!on_clock()) return 0;
  shared->time.store(meter.now(), std::memory_order_relaxed);
  shown_busy_time.store(busy_time(), std::memory_order_relaxed);
  show_computing();
  turn_timer.cancel();
  is_astray.store(false, std::memory_order_relaxed);
  shared->likely_to_compute.store(meter.habits().is_likely_to_compute(), std::memory_order_relaxed);
  if (meter.take_progress()) shared->progressed.store(true, std::memory_order_relaxed);
  const channel::StateWord word = followed_by(shared->state, next);
  shared->state = word;
  return word;
}

// Sleeping and being woken costs as much as a message's work in the engine, so short waits are spent awake.
bool Thread::state_changes_soon(channel::StateWord word) {
  constexpr std::uint64_t awake_us = 100;
  constexpr std::uint64_t spinning_us = 3;
  constexpr unsigned waits_before_retrying = 8;
  if (waits_to_sleep > 0) {
    --waits_to_sleep;
    return false;
  }
  const std::uint64_t limit = __builtin_ia32_rdtsc() + awake_us * facts().tsc_khz / 1000;
  while (shared->state == word && __builtin_ia32_rdtsc() < limit) {
    // Its occasional call to the kernel then seldom falls in a turn, for which the fabric waits.
    stopwatch.start();
    const std::uint64_t before = __builtin_ia32_rdtsc();
    kernel(SYS_sched_yield);
    // If another thread has had the processor meanwhile, this time is over.
    const std::uint64_t until = before + spinning_us * facts().tsc_khz / 1000;
    if (__builtin_ia32_rdtsc() >= until) note_absence();
    while (shared->state == word && __builtin_ia32_rdtsc() < until) __builtin_ia32_pause();
  }
  if (__builtin_ia32_rdtsc() >= limit) waits_to_sleep = waits_before_retrying;
  return shared->state != word;
}

Picoseconds Thread::wait(State state, Picoseconds until) {
  static constexpr timespec between_checks{1, 0};
  shared->until.store(until, std::memory_order_relaxed);
  const channel::StateWord word = set_state(state);
  announce_change();
  // One that makes way for another's work would only take the processor from it.
  if ((shared->at_work && shared->accompanied) || !state_changes_soon(word)) {
    shared->asleep = 1;
    while (shared->state == word && on_clock()) {
      if (kernel(SYS_futex, &shared->state, FUTEX_WAIT, word, &between_checks) == -ETIMEDOUT && engine_gone())
        role = Role::outside;
    }
    shared->asleep = 0;
    note_absence();
  }
  inside = true;
  shared->until.store(deadline, std::memory_order_relaxed);
  news_seen = page->news;
  return page->now;
}

void Thread::wait_for_turn() {
  idle_until(wait(State::catching_up, meter.now()));
  meter.woke(meter.now());
}

void Thread::catch_up() { catch_up_beyond(0); }

void Thread::give_way() {
  meter.reach(std::max(meter.now(), page->now.load()) + one_ns);
  catch_up();
}

void Thread::catch_up_beyond(Picoseconds lead) {
  if (on_clock() && meter.now() - page->now > lead) meter.caught_up(wait(State::catching_up, meter.now()));
}

Turns Thread::turns() const {
  if (meter.is_free()) return {.meter = meter, .next_timer = page->next_timer};
  return {meter, is_watched(), shared->accompanied, page->next_timer, page->next_deadline};
}

void Thread::keep_working(Picoseconds used) {
  // One that begins to compute gives up its seat, since other hosts may have begun beside it.
  const bool begins = meter.begins_to_compute(used);
  shared->at_work = true;
  catch_up_beyond(begins ? 0 : turns().lead_at_poke());
  shared->at_work = false;
}

void Thread::keep_in_step() { catch_up_beyond(turns().lead_at_call()); }

// One that is on its way arrives by the end of any system call.
void Thread::shun_pokes() {
  turn_timer.cancel();
  meter.habits().note_step();
  shared->in_call = true;
  for (std::uint32_t count = shared->poking; count != poking_seen; count = shared->poking) {
    const bool sent = count % 2 == 0;
    kernel(sent ? SYS_getppid : SYS_sched_yield);
    if (sent || engine_gone()) poking_seen = count;
  }
}

long Thread::wait_in_kernel(const Call& call, Picoseconds limit) {
  if (!on_clock()) return weft_pass(call);
  const Picoseconds outer_deadline = deadline;
  long result = 0;
  bool interrupted = false;
  was_blocked = false;
  do {
    shared->until.store(deadline = limit, std::memory_order_relaxed);
    // The kernel may sleep for a moment even when it is given no time.
    const bool may_block = limit > meter.now();
    shun_pokes();
    shared->sleeps_on = futex_slept_on(call);
    channel::StateWord word = set_state(may_block ? State::in_kernel : State::calling);
    if (may_block) announce_change();
    stopwatch.start();
    interrupter = Interrupter::none;
    const RealSpan span;
    result = weft_pass(call);
    inside = true;
    real_time_in_kernel = span.length();
    used_in_kernel = stopwatch.read();
    end_call();
    shared->until.store(deadline = outer_deadline, std::memory_order_relaxed);
    if (!shared->state.compare_exchange_strong(word, followed_by(word, State::running))) {
      wait_for_turn();
      was_blocked = true;  // only now, since a signal's handler may have made calls meanwhile
      meter.note_progress();
      meter.note_absence();
    }
    interrupted = result == -EINTR && interrupter == Interrupter::poke && (!may_block || meter.now() < limit);
  } while (interrupted);
  return result;
}

long Thread::work_in_kernel(const Call& call) {
  if (!on_clock()) return weft_pass(call);
  shun_pokes();
  leave();
  long result = 0;
  do {
    interrupter = Interrupter::none;
    result = weft_pass(call);
  } while (result == -EINTR && interrupter == Interrupter::poke);
  enter();
  return result;
}

void Thread::return_to_call(Interrupter by) {
  if (!on_clock()) return;
  if (!shared->in_call) shun_pokes();
  interrupter = by;
}

void Thread::stir() {
  if (!on_clock()) return;
  meter.note_stirring();
  // The engine may be long in finding out whether it has.
  if (page->thread_extent > 1) shared->accompanied = true;
  shared->stirred = true;
}

void Thread::ring(std::uint32_t queue_pair, std::uint32_t posted) {
  const std::uint32_t rung = shared->doorbells_rung.load(std::memory_order_relaxed);
  shared->doorbells[rung % shared->doorbells.size()] = {meter.now(), queue_pair, posted};
  shared->doorbells_rung.store(rung + 1, std::memory_order_release);
  // When the ring is full, and not when the engine happens to have emptied it, so that runs repeat.
  if ((rung + 1) % shared->doorbells.size() == 0) meter.caught_up(wait(State::catching_up, meter.now()));
}

}  // namespace weft::preload
