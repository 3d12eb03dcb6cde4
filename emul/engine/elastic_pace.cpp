#include "emul/engine/elastic_pace.hpp"

#include <algorithm>
#include <thread>

namespace weft {
namespace {

using namespace std::chrono_literals;

/// An event further away than this comes after a lull.
constexpr Time nearby = 50us;
constexpr std::uint64_t events_per_stretch = 256;
/// Time that the engine could not keep up with is not made up for later, beyond this.
constexpr Time most_allowance = 1ms;
/// The fabric follows a thread's work at any speed, but by steps, since the thread may be lying.
constexpr Time longest_chase = 10ms;

/// Asking the kernels whether time may jump takes a good part of this.
constexpr Time shortest_jump = 10ms;

/// A thread on another core usually answers within this. One that does not may be waiting for the engine's.
constexpr auto usual_turn = 4us;
constexpr auto longest_spin = 20us;

/// For this long after the fabric lost a packet, a lull is a wait for a timeout, and is skipped.
constexpr Time recovery = 1s;

WallClock::duration to_wall(Time time) { return std::chrono::ceil<WallClock::duration>(time); }

}  // namespace

void ElasticPace::wait_for_threads(WallClock::time_point now, WallClock::duration longest_sleep) {
  if (!held_since_) held_since_ = now;
  if (now - *held_since_ > longest_spin || supervisor_->standing().computing_host != 0)
    return sleep(longest_sleep);
  if (now - *held_since_ > usual_turn) std::this_thread::yield();
}

Time ElasticPace::allowed_by_wall(WallClock::time_point now) {
  allowance_ = std::max(allowance_, scheduler_.now()) + (now - std::exchange(last_step_, now));
  Time allowed =
      std::max(allowance_, std::min(supervisor_->standing().front, scheduler_.now() + longest_chase));
  const Time next = scheduler_.next_time();
  if (next < emulation_.world().last_rdma_loss + recovery && supervisor_->any_resting())
    allowed = std::max(allowed, next);
  return allowed;
}

void ElasticPace::step(Time limit, WallClock::duration longest_sleep) {
  const WallClock::time_point now = WallClock::now();
  const Time allowed = allowed_by_wall(now);
  if (supervisor_->may_act() && (deliver_frames() || supervisor_->give_turns())) {
    held_since_.reset();
    return;
  }
  const Time start = scheduler_.now();
  const Time reach = std::min(limit, supervisor_->reach());
  if (!supervisor_->may_act() || (reach == start && scheduler_.next_time() > start)) {
    allowance_ = std::min(allowance_, start + most_allowance);
    return wait_for_threads(now, longest_sleep);
  }
  held_since_.reset();

  const Time goal = std::min(reach, allowed);
  const std::uint64_t events_before = scheduler_.events_run();
  if (emulation_.run_due(goal, events_per_stretch)) scheduler_.run_until(goal);
  if (scheduler_.events_run() != events_before) {
    allowance_ = std::min(allowance_, scheduler_.now() + most_allowance);
  } else if (const Time lull = std::min(scheduler_.next_time(), reach) - scheduler_.now();
             lull > nearby && goal == allowance_) {
    // The kernel's own timers keep real time.
    const bool jumps = may_jump_ && lull > shortest_jump &&
                       std::min(scheduler_.next_time(), supervisor_->next_due()) < limit &&
                       !supervisor_->kernels_are_busy();
    jumps ? void(allowance_ += lull) : sleep(std::min(longest_sleep, to_wall(lull - nearby / 2)));
  }
}

}  // namespace weft
