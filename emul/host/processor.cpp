#include "emul/host/processor.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <tuple>

namespace weft {

using WallClock = std::chrono::steady_clock;

bool can_trap_counter() {
#ifdef __x86_64__
  return prctl(PR_SET_TSC, PR_TSC_ENABLE) == 0;
#else
  return false;  // newer kernels can trap arm64's, but the preload library cannot emulate it
#endif
}

std::uint64_t measure_tsc_khz() {
#ifdef __x86_64__
  // The reading that was least disturbed, of a few.
  const auto reading = [] {
    std::tuple<std::uint64_t, std::uint64_t, WallClock::time_point> best{UINT64_MAX, 0, {}};
    for (int attempt = 0; attempt < 8; ++attempt) {
      const std::uint64_t before = __builtin_ia32_rdtsc();
      const WallClock::time_point time = WallClock::now();
      best = std::min(best, {__builtin_ia32_rdtsc() - before, before, time});
    }
    return best;
  };
  const auto start = reading();
  usleep(2000);
  const auto end = reading();
  return (std::get<1>(end) - std::get<1>(start)) * 1'000'000 /
         std::chrono::nanoseconds(std::get<2>(end) - std::get<2>(start)).count();
#else
  return 0;
#endif
}

std::string cpuinfo_at(std::uint64_t tsc_khz) {
  std::ifstream real("/proc/cpuinfo");
  std::string text;
  for (std::string line; std::getline(real, line);) {
    text += line.starts_with("cpu MHz")
                ? fmt::format("cpu MHz\t\t: {}.{:03}\n", tsc_khz / 1000, tsc_khz % 1000)
                : line + "\n";
  }
  return text;
}

}  // namespace weft
