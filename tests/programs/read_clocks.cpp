// read_clocks MODE [device]: reads the time in every way, and prints nanoseconds as JSON.
//   agree  three readings of each: 0.5 s of sleep lie between the first two, then 200 ms of work and 2 s of
//   sleep often  what 20,000 readings of each take work   what 100 ms of work take, on the clock and on the
//   thread's processor clock
// With WITHOUT_VERBS it needs only libc, and can be linked statically.

#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <string_view>
#include <vector>

#include "clocks.hpp"

#ifdef __x86_64__
#include <x86intrin.h>
#endif
#ifndef WITHOUT_VERBS
#include <optional>

#include "peer.hpp"
#endif

namespace {

struct Way {
  const char* name;
  std::int64_t (*read)();
};

template <clockid_t clock>
std::int64_t by_libc() {
  return now(clock);
}

template <clockid_t clock>
std::int64_t by_system_call() {
  timespec time{};
  syscall(SYS_clock_gettime, clock, &time);
  return nanoseconds(time);
}

template <typename Clock>
std::int64_t by_chrono() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

template <bool raw>
std::int64_t time_of_day() {
  timeval time{};
  if constexpr (raw) {
    syscall(SYS_gettimeofday, &time, nullptr);
  } else {
    gettimeofday(&time, nullptr);
  }
  return time.tv_sec * second + time.tv_usec * microsecond;
}

std::int64_t by_timespec_get() {
  timespec time{};
  std::timespec_get(&time, TIME_UTC);
  return nanoseconds(time);
}

#ifdef __x86_64__
/// No wrapper of libc's can see this one.
std::int64_t by_instruction() {
  timespec time{};
  long result = SYS_clock_gettime;
  asm volatile("syscall" : "+a"(result) : "D"(CLOCK_MONOTONIC), "S"(&time) : "rcx", "r11", "memory");
  return nanoseconds(time);
}

std::int64_t by_rdtscp() {
  unsigned core = 0;
  return static_cast<std::int64_t>(__rdtscp(&core));
}

/// Branches lead to the instruction and to the next, as in OpenBLAS's workers, so no jump fits there.
std::int64_t by_rdtsc_between_labels() {
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  asm volatile("mov $1, %%eax; mov $2, %%edx; 1: rdtsc; 2: cmp %%eax, %%eax; jne 1b; jne 2b"
               : "=a"(low), "=d"(high)::"cc");
  return std::int64_t{high} << 32 | low;
}
#endif

const std::vector<Way> ways = {
    {"realtime", by_libc<CLOCK_REALTIME>},
    {"realtime coarse", by_libc<CLOCK_REALTIME_COARSE>},
    {"realtime system call", by_system_call<CLOCK_REALTIME>},
    {"realtime chrono", by_chrono<std::chrono::system_clock>},
    {"realtime gettimeofday", time_of_day<false>},
    {"realtime gettimeofday system call", time_of_day<true>},
    {"realtime timespec_get", by_timespec_get},
    {"monotonic", by_libc<CLOCK_MONOTONIC>},
    {"monotonic coarse", by_libc<CLOCK_MONOTONIC_COARSE>},
    {"monotonic system call", by_system_call<CLOCK_MONOTONIC>},
    {"monotonic chrono", by_chrono<std::chrono::steady_clock>},
    {"raw", by_libc<CLOCK_MONOTONIC_RAW>},
    {"boottime", by_libc<CLOCK_BOOTTIME>},
    {"tai", by_libc<CLOCK_TAI>},
    {"seconds", [] { return std::time(nullptr) * second; }},
#ifdef __x86_64__
    {"seconds system call", [] { return syscall(SYS_time, nullptr) * second; }},
    {"monotonic instruction", by_instruction},
    {"cycles rdtsc", [] { return static_cast<std::int64_t>(__rdtsc()); }},
    {"cycles rdtscp", by_rdtscp},
    {"cycles between labels", by_rdtsc_between_labels},
#endif
};

void agree(const Work& work) {
  std::vector<std::array<std::int64_t, 3>> readings(ways.size());
  const auto read_all = [&](std::size_t turn) {
    for (std::size_t way = 0; way < ways.size(); ++way) readings[way][turn] = ways[way].read();
  };
  read_all(0);
  sleep_for(second / 2);
  read_all(1);
  work.compute(200 * millisecond);
  sleep_for(2 * second);
  read_all(2);
  for (std::size_t way = 0; way < ways.size(); ++way)
    std::printf("%s\"%s\": [%ld, %ld, %ld]", way == 0 ? "{" : ",\n", ways[way].name, readings[way][0],
                readings[way][1], readings[way][2]);
  std::puts("}");
}

void read_often() {
  const char* separator = "{";
  for (const Way& way : ways) {
    const std::int64_t start = now();
    std::int64_t last = 0;
    int backwards = 0;
    for (int done = 0; done < 20'000; ++done) {
      const std::int64_t reading = way.read();
      backwards += reading < last ? 1 : 0;
      last = reading;
    }
    std::printf(R"(%s"%s": {"taken": %ld, "backwards": %d})", separator, way.name, now() - start, backwards);
    separator = ",\n";
  }
  std::puts("}");
}

void time_work(const Work& work) {
  const std::int64_t start = now();
  const std::int64_t used = work.compute(100 * millisecond);
  std::printf("{\"taken\": %ld, \"cpu\": %ld}\n", now() - start, used);
}

}  // namespace

int main(int count, char** arguments) {
#ifndef WITHOUT_VERBS
  std::optional<Adapter> adapter;
  if (count > 2) adapter.emplace(4096);
#endif
  const std::string_view mode = count > 1 ? arguments[1] : "";
  const Work work;
  if (mode == "agree") {
    agree(work);
  } else if (mode == "often") {
    read_often();
  } else if (mode == "work") {
    time_work(work);
  } else {
    return 2;
  }
}
