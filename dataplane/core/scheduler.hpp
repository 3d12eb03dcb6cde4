#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "dataplane/core/pinned.hpp"
#include "dataplane/core/units.hpp"

namespace weft {

class EventTarget : Pinned {
 public:
  virtual void on_event(void* data) = 0;

 protected:
  ~EventTarget() = default;
};

struct Event {
  Time at;
  /// Breaks ties: the source's number, then the source's own sequence.
  std::uint64_t order;
  EventTarget* target;
  void* data;
};

/// Runs events in the order (time, source, sequence).
///
/// Nearly all events lie within a link delay of the present, and go into a timing wheel whose
/// slots are sorted only when their turn comes. Distant ones wait in a heap.
class Scheduler : Pinned {
 public:
  Time now() const { return now_; }
  void push(const Event& event);

  /// The time of the earliest event, or `never`.
  Time next_time() const;

  /// Runs events up to and including `limit`, but no more than `budget` of them, and none after
  /// an interrupt(). Time stays at the last event run. Returns whether all that were due have run.
  bool run_due(Time limit, std::uint64_t budget = UINT64_MAX);

  /// Runs every event up to `limit`, whatever interrupts, and moves time there.
  void run_until(Time limit);

  std::uint64_t events_run() const { return events_run_; }

  /// Makes run_due() return after the present event.
  void interrupt() { interrupted_ = true; }

 private:
  static constexpr int slot_shift = 12;  // 4.096 ns a slot
  static constexpr std::int64_t slot_count = 4096;
  static constexpr std::int64_t no_slot = INT64_MAX;

  static std::int64_t slot_of(Time time) { return time.count() >> slot_shift; }
  std::int64_t next_wheel_slot() const;
  bool load_next_slot(Time limit);

  Time now_{};
  bool interrupted_ = false;
  std::uint64_t events_run_ = 0;
  std::int64_t cursor_ = 0;
  std::int64_t last_slot_ = 0;  // the wheel is empty beyond it
  std::vector<Event> current_;  // the events of slot `cursor_`, latest first
  std::vector<std::vector<Event>> wheel_{slot_count};
  std::array<std::uint64_t, slot_count / 64> occupied_{};
  std::vector<Event> distant_;
};

}  // namespace weft
