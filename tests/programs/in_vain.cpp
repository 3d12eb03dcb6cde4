// in_vain yields|reads|polls|pauses waits|works|counts NUMBER: asks for something that never comes. Again and
// again, it goes on asking for so many nanoseconds, or computes for so long and asks once, or asks so many
// times. It prints the nanoseconds of each time.

#include <fcntl.h>
#include <sched.h>

#include "clocks.hpp"
#include "peer.hpp"

namespace {

void insist_on_nothing(long found) {
  if (found > 0) std::abort();
}

}  // namespace

int main(int count, char** words) {
  insist(count == 4, "be given two words and a number");
  const std::string way = words[1];
  const std::string loop = words[2];
  const std::int64_t length = std::stol(words[3]);
  const Work work;
  const Adapter adapter(4096);
  std::array<int, 2> ends{};
  insist(pipe2(ends.data(), O_NONBLOCK) == 0, "make a pipe");
  ibv_wc answer{};
  const auto ask = [&, yields = way == "yields", reads = way == "reads", polls = way == "polls"] {
    if (yields) return void(sched_yield());
    if (reads) return insist_on_nothing(read(ends[0], &answer, 1));
    polls ? insist_on_nothing(ibv_poll_cq(adapter.completions, 1, &answer)) : __builtin_ia32_pause();
  };

  const bool works = loop == "works";
  const bool counts = loop == "counts";
  const std::int64_t times = (counts ? 200'000 : 50 * millisecond) / length;
  const std::int64_t start = now();
  for (std::int64_t done = 0; done < times; ++done) {
    if (works) {
      work.compute_untimed(length);
      ask();
    } else if (counts) {
      for (std::int64_t asked = 0; asked < length; ++asked) ask();
    } else {
      for (const std::int64_t end = now() + length; now() < end;) ask();
    }
  }
  std::printf("{\"each\": %ld}\n", (now() - start) / times);
}
