// wake: one thread wakes another that has long been blocked, in several ways. It prints, for each, the
// nanoseconds within which nine in ten were awake.

#include <linux/futex.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "clocks.hpp"

namespace {

template <typename Wait, typename Wake>
std::int64_t delay_of(Wait wait, Wake wake) {
  std::array<std::int64_t, 50> delays{};
  for (std::int64_t& delay : delays) {
    std::int64_t awake = 0;
    std::thread waiter([&] {
      wait();
      awake = now();
    });
    sleep_for(millisecond);
    const std::int64_t start = now();
    wake(waiter.native_handle());
    waiter.join();
    delay = awake - start;
  }
  std::ranges::sort(delays);
  return delays[delays.size() * 9 / 10];
}

}  // namespace

int main() {
  std::array<int, 2> ends{};
  char byte = 0;
  sem_t semaphore;
  if (pipe(ends.data()) != 0 || sem_init(&semaphore, 0, 0) != 0) return 1;
  std::printf("{\"pipe\": %ld, ", delay_of([&] { return read(ends[0], &byte, 1); },
                                           [&](pthread_t) { return write(ends[1], "", 1); }));
  std::printf("\"futex\": %ld, ",
              delay_of([&] { sem_wait(&semaphore); }, [&](pthread_t) { sem_post(&semaphore); }));
  int first = 0;
  int next = 0;
  std::printf("\"requeue\": %ld, ",
              delay_of([&] { syscall(SYS_futex, &first, FUTEX_WAIT_PRIVATE, 0, nullptr); },
                       [&](pthread_t) {
                         syscall(SYS_futex, &first, FUTEX_REQUEUE_PRIVATE, 0, 1, &next);
                         syscall(SYS_futex, &next, FUTEX_WAKE_PRIVATE, 1);
                       }));
  signal(SIGUSR1, [](int) {});
  std::printf("\"signal\": %ld}\n",
              delay_of([] { sleep_for(second); }, [](pthread_t waiter) { pthread_kill(waiter, SIGUSR1); }));
}
