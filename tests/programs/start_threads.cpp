// Starts many threads in turn, and prints each different time in nanoseconds that one has taken to begin.

#include <sched.h>

#include <chrono>
#include <cstdio>
#include <set>
#include <thread>

int main() {
  using Clock = std::chrono::steady_clock;
  // On one processor, a parent often runs before its child has got far.
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  std::thread([] {}).join();  // the first has a stack to make
  std::set<long> delays;
  for (int round = 0; round < 1000; ++round) {
    const Clock::time_point start = Clock::now();
    Clock::time_point begun;
    std::thread([&begun] { begun = Clock::now(); }).join();
    delays.insert((begun - start).count());
  }
  for (const long delay : delays) std::printf("%ld\n", delay);
}
