#pragma once

#include "emul/preload/stopwatch.hpp"

namespace weft::preload {

/// Lets a thread poke itself. The engine's pokes come late whenever it has to wait for a core.
class TurnTimer {
 public:
  bool is_free() const { return !set_ && !given_up_; }
  /// In real time. The calling thread gets the poke.
  void set(Picoseconds span);
  /// No poke of its making is on the way after this.
  void cancel();
  /// Older kernels still deliver the poke of an earlier setting, if the signal was blocked meanwhile.
  void note_expiry() { set_ = set_ && since_expiry() < 0; }
  /// How long ago it expired.
  Picoseconds since_expiry() const { return since_set_.length() - span_; }
  void give_up() { given_up_ = true; }
  /// The kernel would keep it until the process ends.
  void remove();

 private:
  int number_ = -1;
  bool set_ = false;
  bool given_up_ = false;
  Picoseconds span_ = 0;
  RealSpan since_set_{0};
};

}  // namespace weft::preload
