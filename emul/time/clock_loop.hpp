#pragma once

#include <utility>

#include "emul/time/picoseconds.hpp"

// This header is also compiled into programs.

namespace weft {

/// Tells that a thread reads the clock again and again, and does little else. It may be watching memory too,
/// as a worker does before it goes to sleep. It cannot rest, since it may only be waiting for a deadline.
class ClockLoop {
 public:
  static constexpr Picoseconds longest_round = 2 * one_us;
  /// Less work may be an interrupt, and so only halves the loop's length.
  static constexpr Picoseconds ending_work = 45 * one_us;

  void add_work(Picoseconds used) {
    round_ += used;
    if (round_ >= ending_work) length_ = 0;
  }
  void note_read(Picoseconds price) {
    const Picoseconds round = std::exchange(round_, 0);
    length_ = round > longest_round ? length_ / 2 : length_ + round + price;
  }

  bool goes_on() const { return length_ > 2 * longest_round; }
  Picoseconds length() const { return length_; }

 private:
  Picoseconds round_ = 0;
  Picoseconds length_ = 0;
};

}  // namespace weft
