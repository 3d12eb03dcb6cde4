#pragma once

#include "emul/time/meter.hpp"

// This header is also compiled into programs.

namespace weft {

/// How far a running thread may be ahead of the fabric before it waits, and lets others have a turn.
struct Turns {
  /// For one that only makes calls or reads the clock.
  static constexpr Picoseconds usual = one_ms;
  static constexpr Picoseconds with_free_work = 100 * one_us;  // where none runs beside it

  /// A computation's turns are a share of it so far. Long ones keep its data in the cache, and short ones let
  /// it see what others do.
  static constexpr std::int64_t computing_share = 8;
  static constexpr Picoseconds shortest_computing = 4 * one_ms;
  static constexpr Picoseconds longest = 64 * one_ms;

  /// Beside a thread that may be waiting for what it writes, they are shorter.
  static constexpr std::int64_t watched_share = 4;
  static constexpr Picoseconds shortest_watched = 15 * one_us;
  /// Pokes so close together would be taken for work, in a thread that has done none for a while.
  static constexpr Picoseconds idle_watched = 100 * one_us;

  static Picoseconds computing(const Meter& meter) {
    return std::clamp(meter.charge() / computing_share, shortest_computing, longest);
  }
  /// The engine pokes it this often.
  static Picoseconds watched(const Meter& meter) {
    return std::clamp(meter.unbroken_work() / watched_share,
                      meter.is_idle() ? idle_watched : shortest_watched, longest);
  }

  Picoseconds lead_at_call() const {
    if (meter.now() >= next_timer) return 0;
    if (meter.is_free()) return with_free_work;
    if (is_watched) return watched(meter);
    return meter.computes() && meter.now() < next_deadline ? computing(meter) : usual;
  }
  Picoseconds lead_at_poke() const {
    if (meter.now() >= std::min(next_timer, next_deadline)) return 0;
    // The poke comes after about a whole turn.
    return meter.is_charged() && is_watched ? watched(meter) / 2 : computing(meter);
  }

  const Meter& meter;
  bool is_watched = false;
  /// Of its process.
  Picoseconds next_timer = no_deadline;
  /// Of the other threads there. Only work that is charged gives way to them.
  Picoseconds next_deadline = no_deadline;
};

}  // namespace weft
