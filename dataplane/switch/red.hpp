#pragma once

#include "dataplane/core/random.hpp"
#include "dataplane/core/units.hpp"

namespace weft {

/// Random early detection on a queue's present length, for ECN marks and for WRED drops. The chance
/// rises evenly from 0 at `min` to `probability` at `max`, and is 1 beyond.
struct RedProfile {
  bool enabled = false;
  PrioritySet priorities = 0;
  Bytes min = 0;
  Bytes max = 0;
  double probability = 0;

  bool covers(Priority priority) const { return enabled && contains(priorities, priority); }

  bool picks(Priority priority, Bytes queued, Random& random) const {
    if (queued <= min || !covers(priority)) return false;
    return queued > max ||
           random.chance(probability * static_cast<double>(queued - min) / static_cast<double>(max - min));
  }
};

}  // namespace weft
