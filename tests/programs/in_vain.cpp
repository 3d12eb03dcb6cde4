// in_vain yields|reads|polls|pauses waits|works|counts|tallies NUMBER: asks for something that never comes.
// Again and again, it goes on asking for so many nanoseconds, or computes for so long and asks once, or asks
// so many times. It counts those in a register, or tallies them in memory. It prints the nanoseconds of each
// time.

#include <fcntl.h>
#include <sched.h>

#include "clocks.hpp"
#include "peer.hpp"

namespace {

void insist_on_nothing(long found) {
  if (found > 0) std::abort();
}

volatile std::int64_t tally;

/// It makes no call, so its tally lies below the stack pointer.
[[gnu::noinline]] void pause_often(std::int64_t times) {
  for (volatile std::int64_t paused = 0; paused < times;) {
    __builtin_ia32_pause();
    paused = paused + 1;
  }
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
  const bool tallies = loop == "tallies";
  const std::int64_t times =
      std::max<std::int64_t>((counts || tallies ? 200'000 : 50 * millisecond) / length, 1);
  const std::int64_t start = now();
  for (std::int64_t done = 0; done < times; ++done) {
    if (works) {
      work.compute_untimed(length);
      ask();
    } else if (counts) {
      for (std::int64_t asked = 0; asked < length; ++asked) ask();
    } else if (tallies && way == "pauses") {
      pause_often(length);
    } else if (tallies) {
      tally = 0;
      while (tally < length) {
        ask();
        tally = tally + 1;
      }
    } else {
      for (const std::int64_t end = now() + length; now() < end;) ask();
    }
  }
  std::printf("{\"each\": %ld}\n", (now() - start) / times);
}
