#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "dataplane/core/pinned.hpp"
#include "dataplane/core/sweeper.hpp"
#include "dataplane/core/units.hpp"

namespace weft {

/// Runs events in the order (time, source, sequence).
///
/// Nearly all events lie within a link delay of the present, and go into a timing wheel whose
/// slots are sorted only when their turn comes. Distant ones wait in a heap.
class Scheduler : Pinned {
 public:
  Time now() const { return now_; }
  /// `node` is the one that the event's target belongs to.
  void push(const Event& event, std::uint32_t node = 0) {
    sweeps_ ? sweeper_.push(event, node) : put_in_order(event.at, event.order, event.target, event.data);
  }

  /// Leaves all events to a Sweeper, which its owner then runs.
  void sweep_by_node(const std::vector<std::uint8_t>& sides) {
    sweeper_.set_sides(sides);
    sweeps_ = true;
  }
  bool sweeps() const { return sweeps_; }
  Sweeper& sweeper() { return sweeper_; }
  const Sweeper& sweeper() const { return sweeper_; }
  /// No event may lie before it.
  void set_time(Time now) { now_ = now; }

  /// The time of the earliest event, or `never`.
  Time next_time() const;

  /// Runs events up to and including `limit`, but no more than `budget` of them, and none after
  /// an interrupt(). Time stays at the last event run. Returns whether all that were due have run.
  bool run_due(Time limit, std::uint64_t budget = UINT64_MAX);

  /// Runs every event up to `limit`, whatever interrupts, and moves time there.
  void run_until(Time limit);

  std::uint64_t events_run() const { return sweeper_.events_run() + events_run_; }

  /// Makes run_due() return after the present event.
  void interrupt() { interrupted_ = true; }

 private:
  static constexpr int slot_shift = 12;  // 4.096 ns a slot
  static constexpr std::int64_t slot_count = 4096;
  static constexpr std::int64_t no_slot = INT64_MAX;

  struct Link {
    Event event;
    std::uint32_t next;
  };

  static std::int64_t slot_of(Time time) { return time.count() >> slot_shift; }
  void put_in_order(Time at, std::uint64_t order, EventTarget* target, void* data);
  std::int64_t next_wheel_slot() const;
  bool load_next_slot(Time limit);

  Time now_{};
  bool sweeps_ = false;
  bool interrupted_ = false;
  Sweeper sweeper_{now_};
  std::uint64_t events_run_ = 0;
  std::int64_t cursor_ = 0;
  std::int64_t last_slot_ = 0;  // the wheel is empty beyond it
  std::vector<Event> current_;  // the events of slot `cursor_`, latest first

  /// The slots are lists, so that a few events keep to a few cache lines.
  std::vector<Link> links_{1};  // the first stands for the end of a list
  std::uint32_t spare_ = 0;
  std::vector<std::uint32_t> wheel_ = std::vector<std::uint32_t>(slot_count);
  std::array<std::uint64_t, slot_count / 64> occupied_{};
  std::vector<Event> distant_;
};

}  // namespace weft
