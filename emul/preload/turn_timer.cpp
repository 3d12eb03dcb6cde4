#include "emul/preload/turn_timer.hpp"

#include <csignal>

#include "emul/preload/calls.hpp"

namespace weft::preload {

void TurnTimer::set(Picoseconds span) {
  if (number_ < 0) {
    sigevent event{{.sival_int = channel::poke_value}, channel::poke_signal, SIGEV_THREAD_ID};
    event._sigev_un._tid = static_cast<pid_t>(kernel(SYS_gettid));
    if (failed(kernel(SYS_timer_create, CLOCK_MONOTONIC, &event, &number_))) return give_up();
  }
  const itimerspec setting{.it_value = as_span(span)};
  set_ = true;
  span_ = span;
  since_set_ = {};
  kernel(SYS_timer_settime, number_, 0, &setting, nullptr);
}

void TurnTimer::cancel() {
  static constexpr itimerspec off{};
  if (set_) kernel(SYS_timer_settime, number_, 0, &off, nullptr);
  set_ = false;
}

void TurnTimer::remove() {
  if (number_ >= 0) kernel(SYS_timer_delete, number_);
  *this = {};
}

}  // namespace weft::preload
