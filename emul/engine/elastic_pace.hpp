#pragma once

#include "emul/engine/pace.hpp"

namespace weft {

/// As fast as the machine can, but no faster than the wall clock, and never past a program that has
/// yet to react. docs/architecture.md has the reasoning.
class ElasticPace final : public Pace {
 public:
  ElasticPace(Emulation& emulation, Hosts& hosts, Reactor& reactor) : Pace(emulation, &hosts, reactor) {}

  void step(Time limit, WallClock::duration longest_sleep) override;
  Json report() const override { return {{"pace", "elastic"}}; }

 private:
  void run_near_events(Time limit);
  bool leap(Time limit, WallClock::time_point now);

  /// How far the wall clock lets fabric time go.
  Time allowance_{};
  WallClock::time_point last_step_ = WallClock::now();
  std::optional<WallClock::time_point> held_since_;
};

}  // namespace weft
