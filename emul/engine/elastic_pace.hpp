#pragma once

#include "emul/host/hosts.hpp"
#include "emul/lab/emulation.hpp"
#include "emul/verbs/presence.hpp"

namespace weft {

/// Moves fabric time for a lab with hosts: as fast as the machine can, but no faster than the wall
/// clock, and never past a program that has yet to react. docs/architecture.md has the reasoning.
class ElasticPace : Pinned {
 public:
  ElasticPace(Emulation& emulation, Hosts& hosts, Reactor& reactor);

  /// Lets the programs and the hosts' kernels have their say.
  void listen();
  /// Does a short stretch of work, not beyond `limit`, or sleeps for at most `longest_sleep`.
  void step(Time limit, WallClock::duration longest_sleep);

 private:
  template <typename Predicate>
  bool any_process(Predicate predicate);
  void run_near_events(Time limit);
  bool leap(Time limit, WallClock::time_point now);
  void sleep(WallClock::duration limit);

  Emulation& emulation_;
  Scheduler& scheduler_;
  Hosts& hosts_;
  Reactor& reactor_;
  std::vector<Presence*> processes_;
  /// How far the wall clock lets fabric time go.
  Time allowance_{};
  WallClock::time_point last_step_ = WallClock::now();
  WallClock::time_point next_poll_{};
  std::optional<WallClock::time_point> held_since_;
};

}  // namespace weft
