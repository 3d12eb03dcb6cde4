#pragma once

#include <algorithm>
#include <utility>

#include "emul/time/picoseconds.hpp"

// This header is also compiled into programs.

namespace weft {

/// What a thread does between the empty polls that lead to one rest. A loop that works there is not waiting,
/// and its rest stands for that work.
class PollWork {
 public:
  /// The loops in which perftest, UCX and SPDK wait take 10 to 150 ns.
  static constexpr Picoseconds least_for_each_poll = 250 * one_ns;
  /// What entering and leaving the library adds to each piece. A loop may do so many times for one poll.
  static constexpr Picoseconds crossing = 30 * one_ns;

  void add(Picoseconds used) {
    since_poll_ += used;
    own_since_poll_ += std::max<Picoseconds>(used - crossing, 0);
  }
  /// Until it is `warm`, the loop is slow from having been woken.
  void note_poll(bool was_charged, bool warm) {
    const Picoseconds piece = std::exchange(since_poll_, 0);
    const Picoseconds own = std::exchange(own_since_poll_, 0);
    if (!was_charged) unpaid_ += piece;
    if (!warm) return;
    warm_work_ += own;
    longest_ = std::max(longest_, own);
    ++warm_polls_;
  }

  /// The longest piece may have been an interrupt.
  bool is_real() const {
    return warm_work_ - longest_ > (warm_polls_ - 1) * least_for_each_poll && warm_polls_ > 1;
  }
  Picoseconds unpaid() const { return unpaid_; }

 private:
  Picoseconds since_poll_ = 0;
  Picoseconds own_since_poll_ = 0;
  Picoseconds unpaid_ = 0;
  Picoseconds warm_work_ = 0;
  Picoseconds longest_ = 0;
  int warm_polls_ = 0;
};

}  // namespace weft
