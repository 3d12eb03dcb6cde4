// work_until signal|sleeper MICROSECONDS: computes until a timer's signal, or a thread that has slept, tells
// it to stop. It prints the median nanoseconds that this takes.

#include <sys/time.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <string>
#include <thread>

#include "clocks.hpp"

namespace {

std::atomic<bool> stop;

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  const bool by_signal = std::string(words[1]) == "signal";
  const std::int64_t time = std::stol(words[2]) * microsecond;
  const Work work;
  std::signal(SIGALRM, [](int) { stop = true; });

  const std::int64_t taken = median_of([&] {
    stop = false;
    std::jthread sleeper;
    if (by_signal) {
      const itimerval once{.it_value = {time / second, time % second / microsecond}};
      setitimer(ITIMER_REAL, &once, nullptr);
    } else {
      sleeper = std::jthread([end = now() + time] {
        sleep_for(end - now());
        stop = true;
      });
    }
    while (!stop) work.compute_untimed(microsecond);
  });
  std::printf("{\"taken\": %ld}\n", taken);
}
