#pragma once

#include "emul/time/picoseconds.hpp"

// This header is also compiled into programs.

namespace weft {

/// Turns processor time into the lab's. A factor of 0 makes work free.
struct WorkScale {
  static constexpr std::int64_t as_measured = 1 << 16;

  bool is_free() const { return factor == 0; }
  Picoseconds of(Picoseconds used) const {
    return used / as_measured * factor + used % as_measured * factor / as_measured;
  }
  /// The reverse, for up to two minutes of work that is not free.
  Picoseconds work_for(Picoseconds time) const { return time * as_measured / factor; }

  std::int64_t factor = 0;
};

}  // namespace weft
