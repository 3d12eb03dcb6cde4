#pragma once

#include <algorithm>

#include "dataplane/core/units.hpp"

namespace weft {

/// Threads that can see each other's memory. One that rests may be waiting for what another writes, so it
/// looks only while none of them runs, and none begins to run during its look.
struct Company {
  int running = 0;
  int looking = 0;  // of those
  /// Those that wait by polling, whether or not they do now.
  int polling = 0;
  /// Those that wait only for their turn.
  int ready = 0;

  bool lets_run(bool to_look) const { return (to_look ? running : looking) == 0; }
  void replace(const Company& before, const Company& after) {
    running += after.running - before.running;
    looking += after.looking - before.looking;
    polling += after.polling - before.polling;
    ready += after.ready - before.ready;
  }
};

/// When a resting thread looks again, given what its company has done since it last did.
///
/// Memory shows a write at once, even if the writer is ahead on the lab's clock, and nothing tells when in
/// its work it wrote. Work that ends in a call is taken to have ended with the write.
class NextLook {
 public:
  void note_progress(Time at, bool ended) {
    sooner_ = std::min(sooner_, at);
    if (ended) hand_over_ = std::min(hand_over_, at);
  }
  /// `until` is when its rest would end.
  Time due(Time until) const { return hand_over_ != never ? hand_over_ : std::min(until, sooner_); }

 private:
  Time sooner_ = never;
  Time hand_over_ = never;
};

}  // namespace weft
