// take_turns pause|yield|clock|call|count THREADS MICROSECONDS: threads compute in turn, and wait for each
// other by watching memory. It prints the nanoseconds of a turn.

#include <atomic>
#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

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
  if (count != 4) return 2;
  const std::map<std::string, void (*)()> ways{{"pause", relax},
                                               {"yield", std::this_thread::yield},
                                               {"clock", [] { now(); }},
                                               {"call", [] {}},
                                               {"count", nullptr}};
  const auto wait = ways.at(words[1]);
  const int threads = std::stoi(words[2]);
  const std::int64_t time = std::stol(words[3]) * microsecond;
  const Work work;
  std::atomic<int> turn = 0;
  const auto play = [&](int first) {
    for (int own = first; own < turns; own += threads) {
      if (wait != nullptr) {
        while (turn != own) wait();
      } else {
        for (long rounds = 0; turn != own; ++rounds) asm volatile("" : "+r"(rounds));
      }
      work.compute_untimed(time);
      ++turn;
    }
  };

  const std::int64_t start = now();
  std::vector<std::jthread> others;
  for (int first = 1; first < threads; ++first) others.emplace_back(play, first);
  play(0);
  others.clear();
  std::printf("{\"turn\": %ld}\n", (now() - start) / turns);
}
