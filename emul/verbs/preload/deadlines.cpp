// Deadlines that a process computes from its own clock, translated for the kernel's.

#include <pthread.h>
#include <semaphore.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include <cerrno>

#include "emul/verbs/preload/preload.hpp"

namespace weft::preload {
namespace {

/// For objects whose clock cannot be asked: the two clocks' readings are decades apart.
clockid_t likely_clock(const timespec& deadline) {
  return deadline.tv_sec > real_time(CLOCK_REALTIME).tv_sec / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

class Deadline {
 public:
  Deadline(clockid_t clock, const timespec* own) : real_(real_deadline(clock, *own)) {}
  operator const timespec*() const { return &real_; }  // NOLINT(google-explicit-constructor)

 private:
  timespec real_;
};

}  // namespace

WEFT_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  if ((flags & TIMER_ABSTIME) == 0 || time == nullptr) return NEXT(clock_nanosleep)(clock, flags, time, left);
  // The process's clock may run slower than the real one, so one sleep may not be enough.
  for (;;) {
    const int error = NEXT(clock_nanosleep)(clock, flags, Deadline(clock, time), left);
    timespec now{};
    if (error != 0 || clock_gettime(clock, &now) != 0) return error;
    if (now.tv_sec != time->tv_sec ? now.tv_sec > time->tv_sec : now.tv_nsec >= time->tv_nsec) return 0;
  }
}

WEFT_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* time) {
  return NEXT(sem_timedwait)(semaphore, Deadline(CLOCK_REALTIME, time));
}

WEFT_EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* time) {
  return NEXT(sem_clockwait)(semaphore, clock, Deadline(clock, time));
}

WEFT_EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                                       const timespec* time) {
  return NEXT(pthread_cond_clockwait)(condition, mutex, clock, Deadline(clock, time));
}

WEFT_EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                       const timespec* time) {
  return pthread_cond_clockwait(condition, mutex, likely_clock(*time), time);
}

WEFT_EXPORT int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* time) noexcept {
  return NEXT(pthread_mutex_timedlock)(mutex, Deadline(CLOCK_REALTIME, time));
}

WEFT_EXPORT int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                        const timespec* time) noexcept {
  return NEXT(pthread_mutex_clocklock)(mutex, clock, Deadline(clock, time));
}

// A benchmark that times a run with this divides by the same span on its clock. alarm() stays in real time.
WEFT_EXPORT int setitimer(int which, const itimerval* setting, itimerval* before) noexcept {
  if (which != ITIMER_REAL || page() == nullptr || setting == nullptr)
    return NEXT(setitimer)(which, setting, before);
  constexpr std::int64_t us_per_s = 1'000'000;
  const auto in_us = [](const timeval& time) {
    return std::min<std::int64_t>(time.tv_sec, INT32_MAX) * us_per_s + time.tv_usec;
  };
  const auto from_us = [](std::int64_t us) { return timeval{us / us_per_s, us % us_per_s}; };
  const channel::Timer wanted{in_us(setting->it_value), in_us(setting->it_interval)};
  channel::Timer replaced{};
  Exchange exchange{&wanted, sizeof wanted, &replaced, sizeof replaced};
  if (const int error = call({channel::Request::Kind::timer, 0}, exchange); error != 0) {
    errno = error;
    return -1;
  }
  const itimerval off{};
  NEXT(setitimer)(which, &off, before);
  if (before != nullptr && replaced.first_us != 0)
    *before = {from_us(replaced.interval_us), from_us(replaced.first_us)};
  return 0;
}

WEFT_EXPORT int timerfd_settime(int timer, int flags, const itimerspec* setting,
                                itimerspec* before) noexcept {
  if ((flags & TFD_TIMER_ABSTIME) == 0 || setting == nullptr || setting->it_value.tv_sec == 0) {
    return NEXT(timerfd_settime)(timer, flags, setting, before);
  }
  const itimerspec real{setting->it_interval,
                        real_deadline(likely_clock(setting->it_value), setting->it_value)};
  return NEXT(timerfd_settime)(timer, flags, &real, before);
}

}  // namespace weft::preload
