#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <ctime>

// Reading clocks, sleeping and computing, for the programs that test time. All times are nanoseconds.

constexpr std::int64_t microsecond = 1000;
constexpr std::int64_t millisecond = 1000 * microsecond;
constexpr std::int64_t second = 1000 * millisecond;

inline std::int64_t nanoseconds(timespec time) { return time.tv_sec * second + time.tv_nsec; }
inline timespec as_timespec(std::int64_t time) { return {time / second, time % second}; }

inline std::int64_t now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return nanoseconds(time);
}

/// The machine's own count for the thread. Weft does not see a system call in generated code, so this is an
/// independent measure of what it should charge.
inline std::int64_t machine_processor_time() {
#ifdef __x86_64__
  static const auto read_clock = [] {
    // mov $228, %eax; syscall; xor %ecx, %ecx; ret
    constexpr std::array<std::uint8_t, 10> code{0xB8, 228, 0, 0, 0, 0x0F, 0x05, 0x31, 0xC9, 0xC3};
    void* page =
        mmap(nullptr, code.size(), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::copy(code.begin(), code.end(), static_cast<std::uint8_t*>(page));
    return reinterpret_cast<int (*)(clockid_t, timespec*)>(page);
  }();
#else
  constexpr auto read_clock = clock_gettime;
#endif
  timespec time{};
  read_clock(CLOCK_THREAD_CPUTIME_ID, &time);
  return nanoseconds(time);
}

inline void sleep_for(std::int64_t time) {
  const timespec span = as_timespec(time);
  nanosleep(&span, nullptr);
}

/// Of the times that 21 rounds take.
template <typename Round>
std::int64_t median_of(Round round) {
  std::array<std::int64_t, 21> times{};
  for (std::int64_t& time : times) {
    const std::int64_t start = now();
    round();
    time = now() - start;
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// Arithmetic that makes no call while it runs, so that its processor time is all the program's own.
class Work {
 public:
  /// Computes for about `time`, and returns what that took on the thread's processor clock.
  std::int64_t compute(std::int64_t time) const { return timed(steps_for(time)); }
  void compute_untimed(std::int64_t time) const { run(steps_for(time)); }

 private:
  static constexpr std::int64_t trial_steps = 2'000'000;

  static void run(std::int64_t steps) {
    std::uint64_t value = 1;
    for (std::int64_t step = 0; step < steps; ++step) {
      value = value * value + 3;
      asm volatile("" : "+r"(value));
    }
  }
  static std::int64_t timed(std::int64_t steps) {
    const std::int64_t start = machine_processor_time();
    run(steps);
    return machine_processor_time() - start;
  }
  std::int64_t steps_for(std::int64_t time) const { return time * trial_steps / trial_time_; }

  std::int64_t trial_time_ = std::min({timed(trial_steps), timed(trial_steps), timed(trial_steps)});
};
