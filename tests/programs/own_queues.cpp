// own_queues clock|pause|lock THREADS: each thread polls a queue of its own for 10 ms, with that between
// polls. The lock is one spin lock for all. Only one write ever completes there. It prints the most polls
// that any has made.

#include <deque>
#include <string_view>
#include <thread>

#include "clocks.hpp"
#include "peer.hpp"

namespace {

pthread_spinlock_t lock;

/// As a library's progress function, it has room for completions that never come.
[[gnu::noinline]] void poll_once(ibv_cq* queue) {
  std::array<ibv_wc, 16> completions;
  ibv_poll_cq(queue, completions.size(), completions.data());
}

struct Poller {
  explicit Poller(std::string_view between)
      : thread([this, between](const std::stop_token& stop) {
          poll(stop, between == "pause", between == "lock");
        }) {}

  void poll(const std::stop_token& stop, bool pauses, bool locks) {
    ibv_qp* qp = adapter.make_qp();
    adapter.connect(qp, adapter.address_of(qp));
    Adapter::post(qp, IBV_WR_RDMA_WRITE, {}, 0, 0);
    for (; !stop.stop_requested(); ++polls) {
      if (locks) pthread_spin_lock(&lock);
      poll_once(adapter.completions);
      if (locks) pthread_spin_unlock(&lock);
      if (!pauses && !locks) now();
#ifdef __x86_64__
      if (pauses) __builtin_ia32_pause();
#endif
    }
  }

  Adapter adapter{4096};
  long polls = 0;
  std::jthread thread;
};

}  // namespace

int main(int count, char** words) {
  insist(count == 3, "read the arguments");
  std::deque<Poller> pollers;
  pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
  for (int left = std::stoi(words[2]); left > 0; --left) pollers.emplace_back(words[1]);
  sleep_for(10 * millisecond);
  long most = 0;
  for (Poller& poller : pollers) poller.thread.request_stop();
  for (Poller& poller : pollers) {
    poller.thread.join();
    most = std::max(most, poller.polls);
  }
  std::printf("{\"polls\": %ld}\n", most);
}
