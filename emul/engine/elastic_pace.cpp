#include "emul/engine/elastic_pace.hpp"

#include <algorithm>

namespace weft {
namespace {

using namespace std::chrono_literals;

/// An event further away than this comes after a lull.
constexpr Time nearby = 50us;
constexpr std::uint64_t events_per_stretch = 256;

/// A program on another core usually answers within this. After it, the engine gives up its own.
constexpr auto longest_spin = 20us;
constexpr auto nap = 50us;

/// For this long after the fabric lost a packet, a lull is a wait for a timeout, and is skipped.
constexpr Time recovery = 1s;

WallClock::duration to_wall(Time time) { return std::chrono::ceil<WallClock::duration>(time); }

}  // namespace

void ElasticPace::step(Time limit, WallClock::duration longest_sleep) {
  const WallClock::time_point now = WallClock::now();
  allowance_ = std::max(allowance_, scheduler_.now()) + (now - std::exchange(last_step_, now));

  if (any_process([now](Presence& process) { return process.holds_time(now); })) {
    allowance_ = std::min(allowance_, scheduler_.now() + nearby);
    if (!held_since_) held_since_ = now;
    if (now - *held_since_ > longest_spin) sleep(nap);
    return;
  }
  held_since_.reset();

  const bool lull = std::min(scheduler_.next_time(), limit) - scheduler_.now() > nearby;
  bool postponed = false;
  if (lull) {
    postponed = !leap(limit, now);
  } else {
    run_near_events(limit);
  }
  if (update_hosts() || !lull) return;

  const Time ahead = std::min(scheduler_.next_time(), limit) - scheduler_.now();
  if (ahead <= nearby) return;

  sleep(postponed ? std::min<WallClock::duration>(longest_sleep, 1ms)
                  : std::min(longest_sleep, to_wall(ahead - nearby / 2)));
}

void ElasticPace::run_near_events(Time limit) {
  const Time reach = std::min({limit, allowance_, scheduler_.now() + nearby});
  if (emulation_.run_due(reach, events_per_stretch) && reach == limit) scheduler_.run_until(limit);
  // Time that the engine could not keep up with is not made up for later.
  allowance_ = std::min(allowance_, scheduler_.now() + 20 * nearby);
}

// Returns false if a process is in the middle of something, so that the lull may be its own doing.
bool ElasticPace::leap(Time limit, WallClock::time_point now) {
  if (any_process([now](Presence& process) { return process.forbids_leap(now); })) {
    allowance_ = scheduler_.now();
    return false;
  }
  const Time next = scheduler_.next_time();
  if (next < emulation_.world().last_rdma_loss + recovery &&
      any_process([](Presence& process) { return process.parked(); })) {
    allowance_ = std::max(allowance_, next);
  }
  scheduler_.run_until(std::min({limit, allowance_, next - Time(1)}));
  return true;
}

}  // namespace weft
