#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "emul/time/clock_loop.hpp"
#include "emul/time/habits.hpp"
#include "emul/time/picoseconds.hpp"
#include "emul/time/recurring_work.hpp"
#include "emul/time/rests.hpp"
#include "emul/time/timed_work.hpp"
#include "emul/time/work_scale.hpp"

// This header is also compiled into programs.

namespace weft {

/// What one thread's doings cost it on the lab's clock. docs/time.md gives the rule.
class Meter {
 public:
  /// A shorter stretch cannot be told from the cost of being woken with cold caches.
  static constexpr Picoseconds noise_floor = 10 * one_us;
  /// An interrupt or a page fault can make any stretch this long, so each place has an allowance for them.
  static constexpr Picoseconds most_allowance = 100 * one_us;
  /// Stretches below the floor earn it back, by this share. Interrupts come to an eighth of them on a busy
  /// machine.
  static constexpr std::int64_t allowance_share = 4;
  /// A thread computes once it is found to have worked for this long without a call.
  static constexpr Picoseconds shortest_computation = 50 * one_us;
  /// Interrupting a thread and delivering a signal is not the program's work. A timer's poke shows how long
  /// it took to arrive. If that is longer than this, the thread has had no processor, or has worked on with
  /// the signal blocked.
  static constexpr Picoseconds longest_poke_delay = 25 * one_us;
  static constexpr bool is_prompt(Picoseconds delay) { return delay > 0 && delay < longest_poke_delay; }
  static constexpr Picoseconds return_from_poke = 2 * one_us;
  /// KVM stops a guest up to this long before its timer expires. A usual cost that asks for more was measured
  /// at a bad moment.
  static constexpr Picoseconds longest_timer_advance = 5 * one_us;
  static constexpr Picoseconds work_before_poke(Picoseconds used, Picoseconds usual_cost, Picoseconds delay) {
    const Picoseconds least = delay + return_from_poke;
    const Picoseconds cost =
        is_prompt(delay) ? std::clamp(usual_cost, least, least + longest_timer_advance) : usual_cost;
    return std::max<Picoseconds>(used - cost, 0);
  }
  /// The most that a thread's first use of the device is forgiven.
  static constexpr Picoseconds cold_start = 250 * one_us;
  /// Free work that lasts longer without a call may be waiting for the fabric in a way that Weft cannot see.
  static constexpr Picoseconds longest_free_work = 500 * one_ms;

  /// The first few calls after using the device are part of that, and the adapter's delays include them.
  static constexpr unsigned calls_beside_device = 8;
  static constexpr Picoseconds device_call = one_ns;
  static constexpr Picoseconds clock_read = 50 * one_ns;
  static constexpr Picoseconds system_call = 250 * one_ns;
  /// Of a cache line, from one core to another.
  static constexpr Picoseconds hand_over = 100 * one_ns;

  constexpr Meter() = default;
  constexpr Meter(std::int64_t scale, Picoseconds now)
      : scale_{scale}, now_(now), before_work_(now), rests_(scale_) {}

  WorkScale scale() const { return scale_; }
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
    if (!is_free()) {
      habits_.note_work(unbroken_);
      rests_.add_work(used);
      clock_loop_.add_work(used);
      timed_.add(used);
      if (billed_ == 0 && timed_.is_long()) forgiven_ = stretch_ - timed_.length();
    }
    const bool counts = billed_ > 0 || stretch_ >= floor_ || timed_.is_real();
    const Picoseconds due = is_free() ? stretch_ - longest_free_work : counts ? stretch_ - forgiven_ : 0;
    if (due <= billed_) return true;
    now_ += is_free() ? due - billed_ : scale_.of(due - billed_);
    billed_ = due;
    if (used >= floor_) begin_wait_afresh();
    return !is_free();
  }
  /// The same, up to a call. `site` stands for where in the program that is.
  bool work_up_to(std::uintptr_t site, Picoseconds used) {
    if (is_free() || !recurring_.is_work_up_to(site, used) || billed_ > 0 || used >= noise_floor)
      return work(used);
    now_ += scale_.of(used);
    stretch_ += used;
    forgiven_ += used;
    unbroken_ += used;
    rests_.add_paid_work(used);
    clock_loop_.add_work(used);
    return work(0);
  }
  void note_absence() { recurring_.note_absence(); }
  /// Whether its present stretch of work has been measured and costs time.
  bool is_charged() const { return !is_free() && billed_ > 0; }
  /// That piece of work goes on. Returns whether the thread is only now found to compute.
  bool begins_to_compute(Picoseconds used) {
    if (computes_) return false;
    return computes_ = is_charged() && used >= shortest_computation;
  }
  bool computes() const { return computes_; }
  const Habits& habits() const { return habits_; }
  Habits& habits() { return habits_; }
  /// In the present stretch.
  Picoseconds charged_work() const { return billed_; }
  /// The part of that since it may last have woken another thread.
  Picoseconds work_since_stirring() const { return std::max<Picoseconds>(billed_ - billed_at_stirring_, 0); }
  /// Processor time since its last system call, wait, use of the device or busy waiting.
  Picoseconds unbroken_work() const { return unbroken_; }
  bool is_free() const { return scale_.is_free(); }
  /// It was working at the last poke, and has been found spinning after this much more processor time. When
  /// it began is unknown, so half is charged, of no more than a poke is usually apart. Returns the rest.
  Picoseconds work_then_spin(Picoseconds used) {
    if (!is_charged()) return used;
    const Picoseconds share = std::min(used, unbroken_ / 2) / 2;
    work(share);
    return used - share;
  }
  void read_clock(std::uintptr_t place) {
    pay(clock_read);
    timed_.begin(place);
    before_work_ = now_;
    rests_.note_clock_read();
    if (!is_free()) clock_loop_.note_read(clock_read);
    if (clock_loop_.goes_on()) forget_computation();
  }
  /// A poke has found it in what seems a wait for another thread, or elsewhere. Either is charged as work.
  void note_poke(Picoseconds used, bool waits_busily) {
    seen_waiting_ = waits_busily ? seen_waiting_ + used : 0;
    if (waits_busily) forget_computation();
  }
  /// How long it has been in such a wait or in a loop on the clock, or 0.
  Picoseconds busy_wait() const { return clock_loop_.goes_on() ? clock_loop_.length() : seen_waiting_; }
  const ClockLoop& clock_loop() const { return clock_loop_; }
  void call_kernel() {
    pay(system_call);
    break_work();
  }
  /// That call has done work which cannot be measured, and is known to take so long.
  void pay_for_work(Picoseconds price) { reach(now_ + scale_.of(price)); }
  /// That call has read on in a file. Such a loop ends anyway, and the files of /proc differ in length from
  /// run to run.
  void waive_call() {
    if (calls_ > calls_beside_device) now_ -= system_call;
  }
  /// It has posted work or found a completion. `place` stands for where in the program it has.
  void use_device(std::uintptr_t place) {
    // The first time there, the provider's code and this library's are faulted in.
    const bool is_first = (places_seen_ >> place % spent_.size() & 1) == 0;
    if (is_first && !is_free() && stretch_ < cold_start) now_ = before_work_;
    places_seen_ |= std::uint64_t{1} << place % spent_.size();
    now_ += device_call;
    before_work_ = now_;
    calls_ = 0;
    begin_stretch(place);
    habits_.note_step();
    note_progress();
  }
  /// It has done something that another thread could notice.
  void note_progress() {
    rests_.forget_cost();
    begin_wait_afresh();
  }
  /// The same, by a system call that may have woken one.
  void note_stirring() {
    billed_at_stirring_ = billed_;
    note_progress();
  }
  /// The same, as found only after it has gone back to polling.
  void note_hand_over() {
    now_ += hand_over;
    const Picoseconds piece = rests_.longest_free_work();
    if (recurring_.is_work_before_hand_over(piece)) now_ += scale_.of(piece);
    habits_.note_step();
    rests_.forget_cost();
    rests_.forget_wait();
    progressed_ = true;
  }
  bool take_progress() {
    const bool progressed = progressed_;
    progressed_ = false;
    return progressed;
  }

  /// A poll found nothing, of a thread that may be going round so many `queues`.
  void poll_in_vain(Rests::Poll poll, unsigned queues = 0) {
    const bool has_worked = now_ - stretch_start_ >= noise_floor;
    progressed_ = progressed_ || has_worked;
    if (has_worked || !rests_.has_polled()) polling_since_ = now_;
    rests_.note_poll(poll, queues, is_charged());
    // An event loop asks the kernel between its jobs, without waiting.
    poll == Rests::Poll::call && !rests_.has_begun_to_wait() ? break_work() : begin_stretch(after_empty_poll);
  }
  const Rests& rests() const { return rests_; }
  Rests& rests() { return rests_; }
  /// Whether it has done nothing but poll for so long that it is not merely checking between pieces of work.
  bool only_polls() const { return now_ - polling_since_ >= Rests::shortest_watchful; }
  /// When a thread that has found nothing is to look again, if nothing happens before.
  Picoseconds rest_until() const { return now_ + rests_.length(); }
  void rested(Picoseconds time) {
    rests_.note_rest(std::max<Picoseconds>(time - now_, 0));
    habits_.note_rest();
    woke(time);
  }
  /// It has waited for an event or a deadline.
  void woke(Picoseconds time) {
    reach(time);
    habits_.note_wait();
    begin_stretch(after_waiting);
  }
  /// It has only let the fabric catch up, so work that is being charged goes on.
  void caught_up(Picoseconds time) {
    stretch_start_ += std::max<Picoseconds>(time - now_, 0);
    reach(time);
  }

 private:
  static constexpr std::uintptr_t after_empty_poll = 0;
  static constexpr std::uintptr_t after_waiting = 1;

  /// Work that recurs uses up its place's allowance, and is then charged.
  void begin_stretch(std::uintptr_t place) {
    if (stretch_ < most_allowance || forgiven_ >= noise_floor) {
      const Picoseconds change = stretch_ < noise_floor ? -stretch_ / allowance_share : stretch_;
      spent_[place_] = std::clamp<Picoseconds>(spent_[place_] + change, 0, most_allowance);
    }
    place_ = place % spent_.size();
    floor_ = std::max(most_allowance - spent_[place_], noise_floor);
    stretch_start_ = now_;
    stretch_ = forgiven_ = billed_ = billed_at_stirring_ = 0;
    timed_.end();
    break_work();
  }
  void break_work() {
    clock_loop_ = {};
    seen_waiting_ = 0;
    unbroken_ = 0;
    computes_ = false;
  }
  void forget_computation() {
    unbroken_ = 0;
    billed_at_stirring_ = billed_;
  }
  void begin_wait_afresh() {
    rests_.begin_turn();
    rests_.forget_wait();
    progressed_ = true;
  }
  void pay(Picoseconds price) {
    now_ += calls_ < calls_beside_device ? device_call : price;
    calls_ = std::min(calls_ + 1, calls_beside_device + 1);
    if (is_free()) stretch_ = billed_ = 0;
  }

  WorkScale scale_;
  Picoseconds now_ = 0;
  Picoseconds before_work_ = 0;  // the latest piece of it
  Picoseconds stretch_start_ = 0;
  Picoseconds stretch_ = 0;  // processor time since it last waited or turned to the device
  Picoseconds unbroken_ = 0;
  Picoseconds billed_ = 0;    // of the stretch
  Picoseconds forgiven_ = 0;  // paid for by itself, or from before what the program has timed
  Picoseconds billed_at_stirring_ = 0;
  Picoseconds floor_ = most_allowance;
  bool computes_ = false;
  std::array<Picoseconds, 61> spent_{};  // of each place's allowance
  std::uint64_t places_seen_ = 0;
  std::size_t place_ = after_waiting;
  unsigned calls_ = calls_beside_device;

  RecurringWork recurring_;
  TimedWork timed_{noise_floor};
  ClockLoop clock_loop_;
  Picoseconds seen_waiting_ = 0;
  Habits habits_;
  Rests rests_;
  Picoseconds polling_since_ = 0;
  bool progressed_ = false;
};

}  // namespace weft
