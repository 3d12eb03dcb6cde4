#include "dataplane/core/clock.hpp"

#include <algorithm>

namespace weft {

[[gnu::noinline]] void Clock::Alarm::queue() {
  queued = std::max(deadline, clock.now());
  clock.schedule(queued, *this);
}

void Clock::Alarm::on_event(void* /*data*/) {
  if (queued != clock.now()) return;  // an earlier deadline took this event's place
  queued = never;
  if (deadline <= clock.now()) {
    deadline = never;
    action();
  } else if (deadline != never) {
    queue();
  }
}

Timer::Timer(Clock& clock, std::function<void()> action) {
  if (clock.spare_alarms_.empty()) {
    alarm_ = &clock.alarms_.emplace_front(clock);
  } else {
    alarm_ = clock.spare_alarms_.back();
    clock.spare_alarms_.pop_back();
  }
  alarm_->action = std::move(action);
}

Timer::~Timer() {
  cancel();
  alarm_->clock.spare_alarms_.push_back(alarm_);
}

}  // namespace weft
