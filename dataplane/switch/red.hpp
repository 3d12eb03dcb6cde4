#pragma once

#include <map>

#include "dataplane/core/random.hpp"
#include "dataplane/core/units.hpp"

namespace weft {

/// The chance rises evenly from 0 at `min` to `probability` at `max`, and is 1 beyond.
struct RedRamp {
  Bytes min = 0;
  Bytes max = 0;
  double probability = 0;

  bool operator==(const RedRamp&) const = default;
};

/// Random early detection on a queue's present length, for ECN marks and for WRED drops.
struct RedProfile : RedRamp {
  bool enabled = false;
  PrioritySet priorities = 0;
  std::map<Priority, RedRamp> exceptions;

  bool covers(Priority priority) const { return enabled && contains(priorities, priority); }
  const RedRamp& ramp(Priority priority) const {
    return !exceptions.empty() && exceptions.contains(priority) ? exceptions.at(priority) : *this;
  }

  bool picks(Priority priority, Bytes queued, Random& random) const {
    if (queued == 0 || !covers(priority)) return false;
    const RedRamp& own = ramp(priority);
    return queued > own.min &&
           (queued > own.max || random.chance(own.probability * static_cast<double>(queued - own.min) /
                                              static_cast<double>(own.max - own.min)));
  }

  bool operator==(const RedProfile&) const = default;
};

}  // namespace weft
