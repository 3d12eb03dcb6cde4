// in_vain yields|reads|polls waits|works NANOSECONDS: asks for something that never comes. Again and again,
// it goes on asking for so long, or computes for so long and asks once. It prints the nanoseconds of each
// time.

#include <fcntl.h>
#include <sched.h>

#include "clocks.hpp"
#include "peer.hpp"

int main(int count, char** words) {
  insist(count == 4, "be given two words and a time");
  const char way = words[1][0];
  const bool works = std::string(words[2]) == "works";
  const std::int64_t time = std::stol(words[3]);
  const Work work;
  const Adapter adapter(4096);
  std::array<int, 2> ends{};
  insist(pipe2(ends.data(), O_NONBLOCK) == 0, "make a pipe");
  ibv_wc answer{};
  const auto ask = [&]() -> long {
    if (way == 'y') return sched_yield();
    return way == 'r' ? read(ends[0], &answer, 1) : ibv_poll_cq(adapter.completions, 1, &answer);
  };

  const std::int64_t times = 50 * millisecond / time;
  const std::int64_t start = now();
  for (std::int64_t done = 0; done < times; ++done) {
    if (works) {
      work.compute_untimed(time);
      ask();
    } else {
      for (const std::int64_t end = now() + time; now() < end;) ask();
    }
  }
  std::printf("{\"each\": %ld}\n", (now() - start) / times);
}
