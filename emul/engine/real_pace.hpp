#pragma once

#include "emul/engine/pace.hpp"

namespace weft {

/// Ties fabric time to the wall clock, slowed by a fixed factor, for peers that cannot be made to
/// wait. A short delay is made up for. After a long one fabric time slips, and that is reported.
class RealPace final : public Pace {
 public:
  RealPace(Emulation& emulation, Hosts* hosts, Wires& wires, Reactor& reactor, double slowdown,
           bool never_sleep);

  void step(Time limit, WallClock::duration longest_sleep) override;
  Json report() const override;

 private:
  Time target(WallClock::time_point now) const;
  WallClock::duration to_wall(Time span) const;
  void note_lag(WallClock::time_point now);

  Wires& wires_;
  double slowdown_;
  bool never_sleep_;
  WallClock::time_point started_ = WallClock::now();
  WallClock::time_point last_traffic_{};
  WallClock::duration slipped_{};
  WallClock::duration worst_lag_{};
};

/// A real pace's report in words. Empty for the other paces.
std::string describe_pace(const Json& report);

}  // namespace weft
