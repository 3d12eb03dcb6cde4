#pragma once

#include <algorithm>
#include <cstdint>

#include "emul/time/picoseconds.hpp"

// This header is also compiled into programs.

namespace weft {

/// A thread that has had a message from the fabric or sent one often passes it on through memory, and then
/// works. Others would see that only after its work. So it stops itself just after its last call, and lets
/// them look.
class RelayWatch {
 public:
  /// The way from that call to the write takes less than the first. A stop after the last would let others
  /// see a write too soon.
  static constexpr Picoseconds earliest_stop = 1500 * one_ns;
  static constexpr Picoseconds best_stop = 3 * one_us;
  static constexpr Picoseconds latest_stop = 10 * one_us;
  /// A stop costs real time, so it is made only within so many steps of this much work.
  static constexpr Picoseconds least_work = 4 * one_us;
  static constexpr unsigned most_steps = 64;
  /// Ranks that wait side by side prompt each other dozens of times for one message.
  static constexpr unsigned most_prompts = 1024;
  /// A thread that makes more calls than this has gone back to waiting.
  static constexpr unsigned most_calls = 12;

  enum class Poke : std::uint8_t { early, timely, late };

  /// Of one piece, between calls or pokes.
  void note_work(Picoseconds used) {
    if (used >= least_work) steps_ = 0;
  }
  void note_device() {
    prompts_ = 0;
    note_step();
  }
  /// Another thread has done something that it may have waited for. A stop in a look that finds nothing lets
  /// it see a later write too soon, so that risk is taken only for messages that may be the fabric's.
  void note_prompt() {
    prompts_ = std::min(prompts_ + 1, most_prompts);
    if (prompts_ < most_prompts) note_step();
  }
  void note_call() { calls_ = std::min(calls_ + 1, most_calls); }
  bool wants_stop() const { return calls_ < most_calls; }

  /// How much of a timer's span is left for work varies, so that is learned from its pokes.
  Picoseconds timer_span(Picoseconds poke_cost) const {
    return std::max(best_stop + poke_cost + correction_, earliest_stop);
  }
  /// It has expired as it was set. Returns whether a longer one is worth trying.
  bool note_early_timer() {
    correct_by(best_stop);
    return correction_ < most_correction;
  }
  /// It has come after this much work since the last call. An early one leaves the stop to the next.
  Poke judge_poke(Picoseconds used) {
    if (used < earliest_stop) return Poke::early;
    correct_by((best_stop - std::min(used, 2 * latest_stop)) / 4);
    calls_ = most_calls;
    return used < latest_stop ? Poke::timely : Poke::late;
  }

 private:
  static constexpr Picoseconds most_correction = 20 * one_us;

  void note_step() {
    steps_ = std::min(steps_ + 1, most_steps);
    calls_ = steps_ < most_steps ? 0 : most_calls;
  }
  void correct_by(Picoseconds change) {
    correction_ = std::clamp(correction_ + change, -most_correction, most_correction);
  }

  unsigned steps_ = most_steps;      // since such work
  unsigned prompts_ = most_prompts;  // since it used the device
  unsigned calls_ = most_calls;      // since the last step
  Picoseconds correction_ = 0;
};

}  // namespace weft
