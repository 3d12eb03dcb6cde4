// deadlines yields|polls MICROSECONDS: does that in vain until so much time has passed, again and again. It
// prints the nanoseconds that each wait took.

#include <sched.h>

#include "clocks.hpp"
#include "peer.hpp"

int main(int count, char** words) {
  constexpr int waits = 500;
  insist(count == 3, "be given a way and a time");
  const bool polls = std::string(words[1]) == "polls";
  const std::int64_t time = std::stol(words[2]) * microsecond;
  const Adapter adapter(4096);
  ibv_wc completion{};
  const std::int64_t start = now();
  for (int wait = 0; wait < waits; ++wait) {
    for (const std::int64_t end = now() + time; now() < end;)
      polls ? ibv_poll_cq(adapter.completions, 1, &completion) : sched_yield();
  }
  std::printf("{\"each\": %ld}\n", (now() - start) / waits);
}
