#include "emul/boundary/poke_trial.hpp"

#include <unistd.h>

#include <csignal>

#include "emul/boundary/channel.hpp"
#include "emul/time/wall_clock.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> is_handled;

WallClock::duration gap_from_signal(timer_t timer) {
  static constexpr itimerspec soon{.it_value = {0, 100us / 1ns}};
  is_handled = false;
  WallClock::time_point before = WallClock::now();
  timer_settime(timer, 0, &soon, nullptr);
  for (auto now = before; !is_handled; now = WallClock::now()) before = now;
  return WallClock::now() - before;
}

}  // namespace

Picoseconds measure_poke_cost() {
  sigevent event{.sigev_signo = channel::poke_signal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = gettid();
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) return 0;
  struct sigaction action {};
  action.sa_handler = [](int) { is_handled = true; };
  struct sigaction earlier_action {};
  sigaction(channel::poke_signal, &action, &earlier_action);
  sigset_t mask;
  sigset_t earlier_mask;
  sigemptyset(&mask);
  sigaddset(&mask, channel::poke_signal);
  pthread_sigmask(SIG_UNBLOCK, &mask, &earlier_mask);

  std::array<WallClock::duration, 15> gaps{};
  std::ranges::generate(gaps, [timer] { return gap_from_signal(timer); });

  pthread_sigmask(SIG_SETMASK, &earlier_mask, nullptr);
  sigaction(channel::poke_signal, &earlier_action, nullptr);
  timer_delete(timer);
  // Other work on the machine only adds to a gap.
  std::ranges::sort(gaps);
  return gaps[gaps.size() / 3] / 1ns * one_ns;
}

}  // namespace weft
