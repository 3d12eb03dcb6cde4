// take_turns MICROSECONDS: two threads compute in turn, and wait for each other by watching memory. It prints
// the nanoseconds of a turn.

#include <atomic>
#include <cstdio>
#include <string>
#include <thread>

#include "clocks.hpp"

namespace {

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

}  // namespace

int main(int count, char** words) {
  constexpr int turns = 200;
  if (count != 2) return 2;
  const std::int64_t time = std::stol(words[1]) * microsecond;
  const Work work;
  std::atomic<int> turn = 0;
  const auto play = [&](int first) {
    for (int own = first; own < turns; own += 2) {
      while (turn != own) relax();
      work.compute_untimed(time);
      ++turn;
    }
  };

  const std::int64_t start = now();
  std::thread other(play, 1);
  play(0);
  other.join();
  std::printf("{\"turn\": %ld}\n", (now() - start) / turns);
}
