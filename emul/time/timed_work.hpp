#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "emul/time/picoseconds.hpp"

// This header is also compiled into programs.

namespace weft {

/// The work since a thread last read a clock, which its program may be timing.
class TimedWork {
 public:
  /// Where so many pieces in a row have been short, as between perftest's stamps, a long one is likely to be
  /// an interrupt.
  static constexpr unsigned usual_short_pieces = 8;

  constexpr explicit TimedWork(Picoseconds shortest) : shortest_(shortest) {}

  /// `place` stands for where in the program the clock is read.
  void begin(std::uintptr_t place) {
    end();
    index_ = place % places_.size();
    if (places_[index_].place != place) places_[index_] = {place, 0};
    begun_ = true;
  }
  void add(Picoseconds used) { length_ += begun_ ? used : 0; }
  void end() {
    unsigned& shorts = places_[index_].short_pieces;
    if (begun_) shorts = is_long() ? 0 : std::min(shorts + 1, usual_short_pieces);
    begun_ = false;
    length_ = 0;
  }

  Picoseconds length() const { return length_; }
  bool is_long() const { return length_ >= shortest_; }
  bool is_real() const { return is_long() && places_[index_].short_pieces < usual_short_pieces; }

 private:
  struct Place {
    std::uintptr_t place;
    unsigned short_pieces;
  };

  Picoseconds shortest_;
  std::array<Place, 31> places_{};
  std::size_t index_ = 0;
  bool begun_ = false;
  Picoseconds length_ = 0;
};

}  // namespace weft
