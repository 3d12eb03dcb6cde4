#pragma once

#include <algorithm>
#include <utility>

#include "emul/time/picoseconds.hpp"

// This header is also compiled into programs.

namespace weft {

/// What a thread is expected to do next, by what it has done of late. That decides how it is stopped, and
/// never what it is charged.
class Habits {
 public:
  /// After this much work in one piece, it is expected to compute again for so many waits.
  static constexpr Picoseconds computation = 100 * one_us;
  static constexpr unsigned waits_between_computations = 32;

  /// It is idle after so many rests without this much work in one piece.
  static constexpr Picoseconds long_work = 45 * one_us;
  static constexpr unsigned rests_until_idle = 64;
  /// After so many steps without it, timing its turns costs more than it gives.
  static constexpr unsigned usual_steps_between_work = 256;
  /// Each computation that comes later than that makes it wait longer, up to this.
  static constexpr unsigned most_steps_between_work = 1 << 16;
  static constexpr unsigned growth = 16;

  /// Its present piece of work has come to this length.
  void note_work(Picoseconds unbroken) {
    if (unbroken < long_work) return;
    is_unexpected_ = is_unexpected_ || !may_work_long();
    rests_ = steps_ = 0;
    if (unbroken < computation) return;
    waits_ = 0;
    if (std::exchange(is_unexpected_, false))
      patience_ = std::min(patience_ * growth, most_steps_between_work);
  }
  void note_wait() { waits_ = std::min(waits_ + 1, waits_between_computations); }
  void note_rest() { rests_ = std::min(rests_ + 1, rests_until_idle); }
  /// It has entered the kernel, used the device or handed over. Waiting for its turn, however long, is none.
  void note_step() {
    steps_ = std::min(steps_ + 1, patience_);
    is_unexpected_ = false;
  }
  void note_spin() { has_spun_ = true; }

  /// One that has spun may do so again, and only a poke would find that.
  bool is_likely_to_compute() const { return waits_ < waits_between_computations && !has_spun_; }
  bool is_idle() const { return rests_ == rests_until_idle; }
  bool may_work_long() const { return steps_ < patience_; }

 private:
  unsigned waits_ = waits_between_computations;  // since it last computed
  unsigned rests_ = rests_until_idle;            // since long work
  unsigned steps_ = 0;                           // likewise
  unsigned patience_ = usual_steps_between_work;
  bool is_unexpected_ = false;  // its present piece of work
  bool has_spun_ = false;
};

}  // namespace weft
