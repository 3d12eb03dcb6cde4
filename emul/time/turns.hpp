#pragma once

#include "emul/time/meter.hpp"

// This header is also compiled into programs.

namespace weft {

/// How far a running thread may be ahead of the fabric before it waits, and lets others have a turn.
struct Turns {
  /// For one that only makes calls or reads the clock. The lengths after these two are processor time.
  static constexpr Picoseconds usual = one_ms;
  static constexpr Picoseconds with_free_work = 100 * one_us;  // where none runs beside it

  /// A computation's turns are a share of it so far. Long ones keep its data in the cache, and short ones let
  /// it see what others do.
  static constexpr std::int64_t computing_share = 8;
  static constexpr Picoseconds shortest_computing = 4 * one_ms;
  static constexpr Picoseconds longest = 64 * one_ms;
  /// Beside others that have work, it could otherwise take from a queue the jobs that they would have.
  static constexpr Picoseconds shortest_accompanied = 50 * one_us;

  /// Beside a thread that may be waiting for what it writes, they are shorter.
  static constexpr std::int64_t watched_share = 4;
  static constexpr Picoseconds shortest_watched = 15 * one_us;
  /// Pokes so close together would be taken for work, in a thread that has done none for a while.
  static constexpr Picoseconds idle_watched = 100 * one_us;

  /// One that waits and cannot rest sees a write late by no more than this share of its wait.
  static constexpr std::int64_t busy_wait_share = 16;

  /// Before a deadline that is further away, the engine will have poked it anyway.
  static constexpr Picoseconds furthest_timed_deadline = 16 * one_ms;

  Picoseconds length() const {
    if (meter.busy_wait() > 0)
      return std::clamp(meter.busy_wait() / busy_wait_share, shortest_watched, usual);
    if (is_watched) {
      return std::clamp(meter.unbroken_work() / watched_share,
                        meter.habits().is_idle() ? idle_watched : shortest_watched, longest);
    }
    if (is_accompanied)
      return std::clamp(meter.work_since_stirring() / computing_share, shortest_accompanied, longest);
    return std::clamp(meter.charged_work() / computing_share, shortest_computing, longest);
  }

  Picoseconds lead_at_call() const {
    if (meter.now() >= next_timer) return 0;
    if (meter.is_free()) return with_free_work;
    if (meter.clock_loop().goes_on()) return meter.scale().of(length());
    return is_short() || (meter.computes() && !has_passed_another()) ? meter.scale().of(length()) : usual;
  }
  Picoseconds lead_at_poke() const {
    if (meter.now() >= next_timer || has_passed_another()) return 0;
    if (!meter.is_charged()) return shortest_computing;
    // That poke comes after about a whole turn.
    return meter.scale().of(is_short() ? length() / 2 : length());
  }
  /// After how much more processor time it is to poke itself, if at all.
  Picoseconds time_to_poke() const {
    if (meter.is_free()) return no_deadline;
    const Picoseconds turn = is_short() ? length() : no_deadline;
    // The rests of one that watches it would be a deadline every moment.
    const Picoseconds left = (is_watched ? next_timer : std::min(next_timer, next_deadline)) - meter.now();
    if (left > meter.scale().of(furthest_timed_deadline)) return turn;
    return std::min(turn,
                    std::max(meter.scale().work_for(std::max<Picoseconds>(left, 0)), shortest_accompanied));
  }

  bool is_short() const { return is_watched || is_accompanied; }
  /// Only work that is charged gives way.
  bool has_passed_another() const { return meter.is_charged() && meter.now() >= next_deadline; }

  const Meter& meter;
  /// Another thread that can see its memory polls.
  bool is_watched = false;
  /// One that can is running, or ready to.
  bool is_accompanied = false;
  /// Of its process.
  Picoseconds next_timer = no_deadline;
  /// Of the other threads there.
  Picoseconds next_deadline = no_deadline;
};

}  // namespace weft
