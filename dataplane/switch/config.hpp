#pragma once

#include <optional>

#include "dataplane/link/classifier.hpp"
#include "dataplane/link/config.hpp"

// Defaults, ranges and help for these fields are declared in control/lab/settings.cpp.

namespace weft {

/// The buffer of a whole switch.
struct BufferConfig {
  std::optional<Bytes> size;  // everything; without it, `shared` plus what the ports set aside
  Bytes shared = 0;
  Bytes cell = 1;
  std::optional<Bytes> headroom_pool;
};

/// What a port may take of the buffer, per priority.
struct AdmissionConfig {
  double alpha = 0;
  Bytes reserve = 0;
  std::optional<Bytes> headroom;
  std::optional<Bytes> xoff;
  std::optional<Bytes> xon;
};

/// A switch's settings. Each port has a copy of its own; `buffer` counts only in the switch's.
struct SwitchConfig {
  Time latency{};
  BufferConfig buffer;
  AdmissionConfig admission;
  Classifier classifier;
  PauseConfig pause;
  SchedulingConfig scheduling;
};

struct SwitchPortConfig {
  LinkConfig link;
  SwitchConfig settings;
};

}  // namespace weft
