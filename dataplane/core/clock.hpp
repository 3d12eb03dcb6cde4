#pragma once

#include <forward_list>
#include <functional>
#include <vector>

#include "dataplane/core/scheduler.hpp"

namespace weft {

/// One node's handle on the scheduler. It numbers the node's events, so that their order does not
/// depend on what other nodes scheduled in between.
class Clock : Pinned {
 public:
  Clock(Scheduler& scheduler, std::uint32_t source)
      : scheduler_(scheduler), order_(std::uint64_t{source} << sequence_bits) {}

  Time now() const { return scheduler_.now(); }
  void schedule(Time at, EventTarget& target, void* data = nullptr) {
    const std::uint64_t order = order_++;
    scheduler_.push({at, order, &target, data}, static_cast<std::uint32_t>(order >> sequence_bits));
  }
  /// For an event that is scheduled by another way.
  std::uint64_t take_order() { return order_++; }

 private:
  friend class Timer;
  static constexpr int sequence_bits = 43;

  /// A timer's state. It outlives the timer, because scheduled events cannot be taken back.
  struct Alarm final : EventTarget {
    explicit Alarm(Clock& owner) : clock(owner) {}
    void on_event(void* data) override;
    void queue();

    Clock& clock;
    Time deadline = never;
    Time queued = never;
    std::function<void()> action;
  };

  Scheduler& scheduler_;
  std::uint64_t order_;
  std::forward_list<Alarm> alarms_;
  std::vector<Alarm*> spare_alarms_;
};

/// A one-shot timer. Moving its deadline later schedules nothing, so it may be done per packet.
class Timer : Pinned {
 public:
  Timer(Clock& clock, std::function<void()> action);
  ~Timer();

  /// A deadline in the past means now.
  void arm(Time deadline) {
    alarm_->deadline = deadline;
    if (deadline < alarm_->queued) alarm_->queue();
  }
  void cancel() { alarm_->deadline = never; }
  bool armed() const { return alarm_->deadline != never; }
  void list_hot_lines(CacheLines& lines) const { lines.add_range(&alarm_->deadline, &alarm_->action); }

 private:
  Clock::Alarm* alarm_;
};

}  // namespace weft
