// A thread that has made no call for a while is poked, and may be found at work or watching memory.

#include <bit>

#include "emul/preload/connection.hpp"
#include "emul/preload/thread.hpp"

namespace weft::preload {
namespace {

using Finding = SpinWatch::Finding;

/// An address, and the engine's answer for it in the lowest byte.
std::array<std::atomic<std::uintptr_t>, 509> known_code;

plan::Spin spin_at(std::uintptr_t address) {
  std::atomic<std::uintptr_t>& kept = known_code[address % known_code.size()];
  std::uintptr_t known = kept;
  if (known >> 8 != address) {
    plan::Spin answer = plan::Spin::none;
    Exchange exchange{&address, sizeof address, &answer, sizeof answer};
    ask({channel::Request::Kind::spin, 0}, exchange);
    kept = known = address << 8 | static_cast<std::uint8_t>(answer);
  }
  return static_cast<plan::Spin>(known & 0xFF);
}

template <typename Words>
std::uint64_t digest_of(const Words& words, std::uint64_t digest = 0) {
  for (const std::uint64_t value : words) digest = (std::rotl(digest, 23) ^ value) * 0x9E3779B97F4A7C15;
  return digest;
}

/// To tell whether a thread has run since its last poke, the adjust flag is turned over: every comparison
/// sets it afresh, and no branch reads it.
constexpr greg_t adjust_flag = 0x10;

}  // namespace

Finding Thread::look_for_spin(greg_t* registers) {
  if (std::exchange(last_poke.calls, calls) != calls) spin_watch.see_call();
  const std::uintptr_t address = registers[REG_RIP];
  const plan::Spin spin = spin_at(address);
  if (spin <= plan::Spin::watchful) {
    spin_watch.see_work();
    return Finding::work;
  }
  const bool flag = (registers[REG_EFL] & adjust_flag) != 0;
  registers[REG_EFL] ^= adjust_flag;
  const bool has_run = std::exchange(last_poke.adjust_flag, !flag) != flag;
  return spin_watch.see({address, spin == plan::Spin::possible ? digest_of(std::span(registers, REG_RIP)) : 0,
                         has_run || spin == plan::Spin::endless});
}

bool Thread::waits_busily(const greg_t* registers, bool has_surely_run) {
  std::array<std::uint64_t, 64> stack{};
  read_own_stack(registers[REG_RSP] - plan::red_zone, stack);
  const std::uint64_t state = digest_of(stack, digest_of(std::span(registers, REG_RIP)));
  return repeat_watch.see(registers[REG_RIP], state, has_surely_run) ||
         spin_at(registers[REG_RIP]) == plan::Spin::watchful;
}

void Thread::time_relay() {
  while (turn_timer.is_free()) {
    turn_timer.set(relay_watch.timer_span(facts().poke_cost));
    // It has expired before the thread could leave the library.
    if (turn_timer.is_free() && !relay_watch.note_early_timer()) return;
  }
}

// The work so far is charged with the rest of its piece, so the others look at the time of the last call.
bool Thread::stop_for_relay(Picoseconds used) {
  const RelayWatch::Poke poke = relay_watch.judge_poke(used);
  if (poke == RelayWatch::Poke::late) return false;
  stopwatch.carry(used);
  if (poke == RelayWatch::Poke::early) return true;
  shared->progressed = shared->relays = shared->at_work = true;
  meter.caught_up(wait(channel::State::catching_up, meter.now()));
  shared->relays = shared->at_work = false;
  return true;
}

void Thread::answer_poke(greg_t* registers, Picoseconds delay) {
  inside = true;
  // Unless it has polled again, it has left that loop.
  if (is_astray.exchange(false) && stray_polls > 0) {
    answer_poke_astray(registers[REG_RIP]);
    return leave();
  }
  const Picoseconds used = Meter::work_before_poke(stopwatch.read(), facts().poke_cost, delay);
  turn_timer.cancel();
  const Finding finding = look_for_spin(registers);
  const bool spun = shared->spins.exchange(finding != Finding::work, std::memory_order_relaxed);
  shared->pokes_answered.store(shared->pokes_answered + 1, std::memory_order_release);
  if (finding == Finding::work) {
    // The signal's frame has left its traces, in what may be a loop of polls that was only held up.
    if (used < Meter::noise_floor) loop_watch.disregard_below(registers[REG_RSP]);
    if (times_relay && delay > 0 && stop_for_relay(used)) return leave();
    relay_watch.note_work(used);
    if (!meter.work(used + spin_watch.take_owed())) give_notice(channel::Notice::unmetered_wait);
    const bool waits =
        turns().is_short() && waits_busily(registers, used >= Meter::noise_floor && Meter::is_prompt(delay));
    meter.note_poke(used, waits);
    if (waits) {
      show_polling();
      polls_queue = false;
    }
    keep_working(used);
  } else {
    spin_watch.withhold(spun ? used : meter.work_then_spin(used));
  }
  if (finding == Finding::new_spin) meter.note_progress();
  if (finding >= Finding::spin) {
    meter.habits().note_spin();
    polls_queue = false;
    note_caller({static_cast<std::uintptr_t>(registers[REG_RSP] - plan::red_zone)},
                {reinterpret_cast<const long*>(registers), REG_RSP});
    note_polling();
    if (!watch_loop()) {
      review_turn();
      rest();
    }
  }
  leave();
}

}  // namespace weft::preload
