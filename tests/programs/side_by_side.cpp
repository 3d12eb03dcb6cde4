// side_by_side FILE SECONDS 0|1: two of these compute, and count their steps in a file that both map. They
// stop once they have taken many steps at the same real time, or after so long, and print which.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <string>

#include "clocks.hpp"

struct Shared {
  std::array<std::atomic<long>, 2> steps;
  /// Steps during which the other moved too. Taking turns adds one for each turn.
  std::atomic<long> overlaps;
};

int main(int count, char** words) {
  constexpr long many = 50'000;  // of 2 us
  constexpr int steps_between_reads = 1000;
  const int file = count == 4 ? open(words[1], O_RDWR | O_CREAT, 0600) : -1;
  if (ftruncate(file, sizeof(Shared)) != 0) return 2;
  auto& shared =
      *static_cast<Shared*>(mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  const int own = std::stoi(words[3]);
  const Work work;

  for (const std::int64_t end = now() + std::stol(words[2]) * second;
       now() < end && shared.overlaps < many;) {
    for (int step = 0; step < steps_between_reads; ++step) {
      const long before = shared.steps[1 - own];
      work.compute_untimed(2 * microsecond);
      ++shared.steps[own];
      if (shared.steps[1 - own] != before) ++shared.overlaps;
    }
  }
  std::printf("{\"together\": %s}\n", shared.overlaps >= many ? "true" : "false");
}
