#pragma once

#include <algorithm>

#include "dataplane/core/units.hpp"

namespace weft {

/// Where some threads stand on the lab's clock, and so what the fabric may do.
struct Standing {
  /// `seats` is how many threads may run at once. In `lockstep`, the fabric does not run beside them.
  struct Rules {
    unsigned seats = 1;
    bool lockstep = true;
    /// Otherwise a host that computes has the machine to itself, and so all of its memory's bandwidth.
    bool compute_together = false;
  };

  unsigned running = 0;
  Time earliest = never;  // of the running threads
  /// The next deadline, or the time of a thread that waits for the fabric to catch up with it.
  Time due = never;
  /// The furthest that a thread's work has taken it.
  Time front{};
  /// The host of a running thread that computes, or 0.
  std::uint32_t computing_host = 0;

  void add_running(Time at) { add({1, at, never, at}); }
  void add_waiting(Time until) { add({0, never, until, {}}); }
  void add_ahead(Time at) { add({0, never, at, at == never ? Time{} : at}); }
  void add(const Standing& other) {
    running += other.running;
    earliest = std::min(earliest, other.earliest);
    due = std::min(due, other.due);
    front = std::max(front, other.front);
    if (computing_host == 0) computing_host = other.computing_host;
  }

  /// Whether anything at all may happen.
  bool may_act(const Rules& rules) const { return running == 0 || !rules.lockstep; }
  bool has_seat(const Rules& rules) const { return running < rules.seats; }
  bool has_seat(const Rules& rules, std::uint32_t host) const {
    return has_seat(rules) && (rules.compute_together || computing_host == 0 || computing_host == host);
  }
  /// The fabric never passes a running thread, or a deadline.
  Time reach(const Rules& rules, Time now) const {
    return may_act(rules) ? std::max(now, std::min(earliest, due)) : now;
  }
};

}  // namespace weft
