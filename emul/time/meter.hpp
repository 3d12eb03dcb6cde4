#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "emul/time/picoseconds.hpp"
#include "emul/time/poll_work.hpp"

// This header is also compiled into programs.

namespace weft {

/// What one thread's doings cost it on the lab's clock. docs/time.md gives the rule.
class Meter {
 public:
  /// Processor time is multiplied by a scale, in which this is 1. A scale of 0 makes work free.
  static constexpr std::int64_t as_measured = 1 << 16;

  /// A shorter stretch cannot be told from the cost of being woken with cold caches.
  static constexpr Picoseconds noise_floor = 10 * one_us;
  /// An interrupt or a page fault can make any stretch this long, so each place has an allowance for them.
  static constexpr Picoseconds most_allowance = 100 * one_us;
  /// Stretches below the floor earn it back, by this share. Interrupts come to an eighth of them on a busy
  /// machine.
  static constexpr std::int64_t allowance_share = 4;
  /// A thread computes once it is found to have worked for this long without a call.
  static constexpr Picoseconds shortest_computation = 50 * one_us;
  /// The kernel's part in interrupting a thread and delivering a signal, which is not the program's work.
  static constexpr Picoseconds poke_cost = 2 * one_us;
  /// The most that a thread's first use of the device is forgiven.
  static constexpr Picoseconds cold_start = 250 * one_us;
  /// Free work that lasts longer without a call may be waiting for the fabric in a way that Weft cannot see.
  static constexpr Picoseconds longest_free_work = 500 * one_ms;

  /// The first few calls after using the device are part of that, and the adapter's delays include them.
  static constexpr unsigned calls_beside_device = 8;
  static constexpr Picoseconds device_call = one_ns;
  static constexpr Picoseconds clock_read = 50 * one_ns;
  static constexpr Picoseconds system_call = 250 * one_ns;
  /// Or a pause instruction. It matters only in a loop that counts them.
  static constexpr Picoseconds empty_poll = 25 * one_ns;
  /// Of a cache line, from one core to another.
  static constexpr Picoseconds hand_over = 100 * one_ns;

  /// A thread that finds nothing to do rests for this share of what it has waited, within the bounds below.
  static constexpr std::int64_t rest_share = 8;
  static constexpr Picoseconds shortest_watchful_rest = one_us;
  static constexpr Picoseconds shortest_rest = 20 * one_us;
  static constexpr Picoseconds longest_rest = 4 * one_ms;
  /// A loop that counts makes its polls first, and then rests for what they have cost.
  static constexpr Picoseconds longest_counted_turn = 100 * one_us;
  /// Few pause instructions count as a poll, so that a loop that pauses for a moment is not taken for a wait.
  static constexpr unsigned pauses_per_poll = 8;

  /// It is idle after so many rests without this much work in one piece.
  static constexpr unsigned rests_until_idle = 64;
  static constexpr Picoseconds work_that_ends_idling = 45 * one_us;

  constexpr Meter() = default;
  constexpr Meter(std::int64_t scale, Picoseconds now) : scale_(scale), now_(now), before_work_(now) {}

  Picoseconds now() const { return now_; }
  /// Time has come this far without the thread's doing.
  void reach(Picoseconds time) {
    now_ = std::max(now_, time);
    before_work_ = std::max(before_work_, time);
  }

  /// It has used this much processor time in its own code. Returns false if that should have been free.
  bool work(Picoseconds used) {
    before_work_ = now_;
    stretch_ += used;
    unbroken_ += used;
    if (unbroken_ >= work_that_ends_idling) rests_since_work_ = 0;
    if (scale_ != 0) poll_work_.add(used);
    const Picoseconds due = scale_ == 0 ? stretch_ - longest_free_work : stretch_ < floor_ ? 0 : stretch_;
    if (due <= billed_) return true;
    now_ += scale_ == 0 ? due - billed_ : scaled(due - billed_);
    billed_ = due;
    if (used >= floor_) begin_wait_afresh();
    return scale_ != 0;
  }
  /// Whether its present stretch of work has been measured and costs time.
  bool is_charged() const { return scale_ != 0 && billed_ > 0; }
  /// That piece of work goes on. Returns whether the thread is only now found to compute.
  bool begins_to_compute(Picoseconds used) {
    if (computes_) return false;
    return computes_ = is_charged() && used >= shortest_computation;
  }
  bool computes() const { return computes_; }
  /// For the present stretch.
  Picoseconds charge() const { return scaled(billed_); }
  /// Processor time since its last system call, wait or use of the device.
  Picoseconds unbroken_work() const { return unbroken_; }
  bool is_idle() const { return rests_since_work_ >= rests_until_idle; }
  bool is_free() const { return scale_ == 0; }
  /// It was working at the last poke, and has been found spinning after this much more processor time. When
  /// it began is unknown, so half is charged, of no more than a poke is usually apart. Returns the rest.
  Picoseconds work_then_spin(Picoseconds used) {
    if (!is_charged()) return used;
    const Picoseconds share = std::min(used, unbroken_ / 2) / 2;
    work(share);
    return used - share;
  }
  void read_clock() {
    pay(clock_read);
    before_work_ = now_;
    watchful_ = has_read_clock_ = true;
  }
  void call_kernel() {
    pay(system_call);
    unbroken_ = 0;
    computes_ = false;
  }
  /// That call has read on in a file. Such a loop ends anyway, and the files of /proc differ in length from
  /// run to run.
  void waive_call() {
    if (calls_ > calls_beside_device) now_ -= system_call;
  }
  /// It has posted work or found a completion. `place` stands for where in the program it has.
  void use_device(std::uintptr_t place) {
    // The first time there, the provider's code and this library's are faulted in.
    const bool is_first = (places_seen_ >> place % spent_.size() & 1) == 0;
    if (is_first && scale_ != 0 && stretch_ < cold_start) now_ = before_work_;
    places_seen_ |= std::uint64_t{1} << place % spent_.size();
    now_ += device_call;
    before_work_ = now_;
    calls_ = 0;
    begin_stretch(place);
    note_progress();
  }
  /// It has done something that another thread could notice.
  void note_progress() {
    forget_polls();
    begin_wait_afresh();
  }
  /// The same, as found only after it has gone back to polling.
  void note_hand_over() {
    now_ += hand_over;
    forget_polls();
    waited_ = 0;
    progressed_ = true;
  }
  bool take_progress() {
    const bool progressed = progressed_;
    progressed_ = false;
    return progressed;
  }

  /// A poll found nothing, of a thread that may be going round so many `queues`.
  void poll_in_vain(unsigned queues, unsigned weight = 1) {
    const bool has_worked = now_ - stretch_start_ >= noise_floor;
    progressed_ = progressed_ || has_worked;
    if (has_worked || empty_polls_ == 0) polling_since_ = now_;
    polls_to_rest_ = (rests_pay_ ? 2 : 32) + 2 * queues;
    empty_polls_ += weight;
    polls_price_ += empty_poll;
    poll_work_.note_poll(is_charged(), is_midway_to_rest());
    begin_stretch(after_empty_poll);
  }
  /// Whether its loop has been seen to count its polls.
  void set_counting(bool counts) { counts_ = counts; }
  /// A turn after news is kept short, and so is no time to look for a count.
  bool may_be_counting() const { return !rests_pay_ && is_midway_to_rest(); }
  bool has_polled_enough() const {
    return empty_polls_ >= polls_to_rest_ &&
           (!counts_ || owed() >= std::min(waited_ / rest_share, longest_counted_turn));
  }
  /// Whether it has done nothing but poll for so long that it is not merely checking between pieces of work.
  bool only_polls() const { return now_ - polling_since_ >= shortest_watchful_rest; }
  bool is_midway_to_rest() const { return 2 * empty_polls_ >= polls_to_rest_; }
  /// It has run a pause instruction. Returns whether that has counted as a poll in vain.
  bool pause() {
    if (++pauses_ % pauses_per_poll != 0) return false;
    polls_price_ += (pauses_per_poll - 1) * empty_poll;
    poll_in_vain(0);
    return true;
  }
  /// The same as a poll, for a system call, whose answer could change without the fabric's doing.
  void ask_in_vain() {
    watchful_ = true;
    rests_pay_ = false;
    poll_in_vain(0, 4);
  }
  /// Whether its rests have begun to grow, in a wait that a deadline may end.
  bool may_overshoot() const { return has_read_clock_ && waited_ > rest_share * shortest_watchful_rest; }
  /// When a thread that has found nothing is to look again, if nothing happens before.
  Picoseconds rest_until() const {
    if (pays_for_polls()) return now_ + owed();
    return now_ +
           std::clamp(waited_ / rest_share, watchful_ ? shortest_watchful_rest : shortest_rest, longest_rest);
  }
  void rested(Picoseconds time) {
    const Picoseconds left = std::max<Picoseconds>(rest_until() - std::max(time, now_), 0);
    const Picoseconds still_owed = pays_for_polls() ? left : 0;
    rests_pay_ = !watchful_ && left > 0;
    waited_ =
        poll_work_.is_real() && !counts_ ? waited_ / 2 : waited_ + std::max<Picoseconds>(time - now_, 0);
    rests_since_work_ = std::min(rests_since_work_ + 1, rests_until_idle);
    empty_polls_ = 0;
    forget_polls();
    carried_ = still_owed;
    watchful_ = has_read_clock_ = false;
    woke(time);
  }
  /// It has waited for an event or a deadline.
  void woke(Picoseconds time) {
    reach(time);
    begin_stretch(after_waiting);
  }
  /// It has only let the fabric catch up, so work that is being charged goes on.
  void caught_up(Picoseconds time) {
    stretch_start_ += std::max<Picoseconds>(time - now_, 0);
    reach(time);
    if (stretch_ < noise_floor && scale_ != 0) stretch_ = 0;
  }

 private:
  static constexpr std::uintptr_t after_empty_poll = 0;
  static constexpr std::uintptr_t after_waiting = 1;

  Picoseconds scaled(Picoseconds used) const {
    return used / as_measured * scale_ + used % as_measured * scale_ / as_measured;
  }
  /// Work that recurs uses up its place's allowance, and is then charged.
  void begin_stretch(std::uintptr_t place) {
    if (stretch_ < most_allowance) {
      const Picoseconds change = stretch_ < noise_floor ? -stretch_ / allowance_share : stretch_;
      spent_[place_] = std::clamp<Picoseconds>(spent_[place_] + change, 0, most_allowance);
    }
    place_ = place % spent_.size();
    floor_ = std::max(most_allowance - spent_[place_], noise_floor);
    stretch_start_ = now_;
    stretch_ = billed_ = 0;
    unbroken_ = 0;
    computes_ = false;
  }
  bool pays_for_polls() const { return counts_ || poll_work_.is_real(); }
  Picoseconds owed() const { return carried_ + (counts_ ? polls_price_ : 0) + scaled(poll_work_.unpaid()); }
  void forget_polls() {
    poll_work_ = {};
    polls_price_ = carried_ = 0;
  }
  void begin_wait_afresh() {
    empty_polls_ = 0;
    waited_ = 0;
    watchful_ = has_read_clock_ = false;
    progressed_ = true;
  }
  void pay(Picoseconds price) {
    now_ += calls_ < calls_beside_device ? device_call : price;
    calls_ = std::min(calls_ + 1, calls_beside_device + 1);
    if (scale_ == 0) stretch_ = billed_ = 0;
  }

  std::int64_t scale_ = 0;
  Picoseconds now_ = 0;
  Picoseconds before_work_ = 0;  // the latest piece of it
  Picoseconds stretch_start_ = 0;
  Picoseconds stretch_ = 0;  // processor time since it last waited or turned to the device
  Picoseconds unbroken_ = 0;
  Picoseconds billed_ = 0;  // of the stretch
  Picoseconds floor_ = most_allowance;
  bool computes_ = false;
  std::array<Picoseconds, 61> spent_{};  // of each place's allowance
  std::uint64_t places_seen_ = 0;
  std::size_t place_ = after_waiting;
  unsigned calls_ = calls_beside_device;

  unsigned empty_polls_ = 0;
  unsigned polls_to_rest_ = 0;
  unsigned pauses_ = 0;
  unsigned rests_since_work_ = rests_until_idle;
  Picoseconds polling_since_ = 0;
  PollWork poll_work_;
  Picoseconds polls_price_ = 0;  // in this turn
  Picoseconds carried_ = 0;      // from a rest that news cut short
  bool counts_ = false;
  Picoseconds waited_ = 0;       // in rests, since it last made progress
  bool watchful_ = false;        // it has looked at a clock or asked the kernel between polls
  bool has_read_clock_ = false;  // in this turn
  bool rests_pay_ = false;       // its last was ended by news, so it need not poll long before the next
  bool progressed_ = false;
};

}  // namespace weft
