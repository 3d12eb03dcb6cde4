// in_vain yields|reads|polls|pauses waits|works|counts|tallies NUMBER [answered]: asks for something that
// does not come. Again and again, it goes on asking for so many nanoseconds, or computes for so long and asks
// once, or asks so many times. It counts those in a register, or tallies them in memory. It prints the
// nanoseconds of each time. If it is `answered`, the same read or poll has found something before.

#include <fcntl.h>
#include <sched.h>

#include "clocks.hpp"
#include "peer.hpp"

namespace {

class Asker {
 public:
  explicit Asker(const std::string& way)
      : yields_(way == "yields"), reads_(way == "reads"), polls_(way == "polls") {
    insist(pipe2(ends_.data(), O_NONBLOCK) == 0, "make a pipe");
  }

  bool pauses() const { return !yields_ && !reads_ && !polls_; }
  /// Returns whether it has found something.
  [[gnu::noinline]] bool ask() {
    if (reads_) return read(ends_[0], &answer_, 1) > 0;
    if (polls_) return ibv_poll_cq(adapter_.completions, 1, &answer_) > 0;
    yields_ ? void(sched_yield()) : __builtin_ia32_pause();
    return false;
  }
  void get_answer() {
    ibv_qp* qp = adapter_.make_qp();
    adapter_.connect(qp, adapter_.address_of(qp));
    Adapter::post(qp, IBV_WR_RDMA_WRITE, {}, 0, 0);
    for (bool written = false; !ask(); written = true) {
      if (reads_ && !written) insist(write(ends_[1], "", 1) == 1, "write to the pipe");
    }
  }

 private:
  bool yields_;
  bool reads_;
  bool polls_;
  Adapter adapter_{4096};
  std::array<int, 2> ends_{};
  ibv_wc answer_{};
};

/// It makes no call, so its tally lies below the stack pointer.
[[gnu::noinline]] void pause_often(std::int64_t times) {
  for (volatile std::int64_t paused = 0; paused < times;) {
    __builtin_ia32_pause();
    paused = paused + 1;
  }
}

void tally_to(Asker& asker, std::int64_t length) {
  static volatile std::int64_t tally;
  if (asker.pauses()) return pause_often(length);
  for (tally = 0; tally < length;) {
    asker.ask();
    tally = tally + 1;
  }
}

template <typename Loop>
std::int64_t each_of(std::int64_t times, Loop loop) {
  times = std::max<std::int64_t>(times, 1);
  const std::int64_t start = now();
  for (std::int64_t done = 0; done < times; ++done) loop();
  return (now() - start) / times;
}

std::int64_t time_of(const std::string& loop, Asker& asker, std::int64_t length) {
  if (loop == "tallies") return each_of(1, [&] { tally_to(asker, length); });
  if (loop == "counts") {
    return each_of(200'000 / length, [&] {
      for (std::int64_t asked = 0; asked < length; ++asked) asker.ask();
    });
  }
  const Work work;
  if (loop == "works") {
    return each_of(50 * millisecond / length, [&] {
      work.compute_untimed(length);
      asker.ask();
    });
  }
  return each_of(50 * millisecond / length, [&] {
    for (const std::int64_t end = now() + length; now() < end;) asker.ask();
  });
}

}  // namespace

int main(int count, char** words) {
  insist(count == 4 || count == 5, "be given two words and a number");
  Asker asker(words[1]);
  if (count == 5) asker.get_answer();
  std::printf("{\"each\": %ld}\n", time_of(words[2], asker, std::stol(words[3])));
}
