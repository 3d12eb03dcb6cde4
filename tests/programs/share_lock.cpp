// share_lock spin|inline|mutex: a thread polls an empty queue under a lock, as MPI's do. Another takes that
// lock now and then, and prints the median nanoseconds that it waits.

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <string_view>
#include <thread>

#include "clocks.hpp"
#include "peer.hpp"

namespace {

class SpinLock {
 public:
  SpinLock() { pthread_spin_init(&word_, 0); }
  void lock() { pthread_spin_lock(&word_); }
  void unlock() { pthread_spin_unlock(&word_); }

 private:
  pthread_spinlock_t word_{};
};

class InlineLock {
 public:
  void lock() {
    while (taken_.exchange(true, std::memory_order_acquire)) {
      while (taken_.load(std::memory_order_relaxed)) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
      }
    }
  }
  void unlock() { taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> taken_ = false;
};

template <typename Lock>
std::int64_t wait_for() {
  constexpr std::int64_t between = 200 * microsecond;
  const Adapter adapter{4096};
  Lock lock;
  const std::jthread poller([&](const std::stop_token& stop) {
    for (ibv_wc completion{}; !stop.stop_requested();) {
      const std::lock_guard held(lock);
      ibv_poll_cq(adapter.completions, 1, &completion);
    }
  });
  return median_of([&lock] {
           sleep_for(between);
           const std::lock_guard held(lock);
         }) -
         between;
}

}  // namespace

int main(int count, char** words) {
  insist(count > 1, "read the arguments");
  const std::string_view kind = words[1];
  std::printf("{\"waited\": %ld}\n", kind == "spin"     ? wait_for<SpinLock>()
                                     : kind == "inline" ? wait_for<InlineLock>()
                                                        : wait_for<std::mutex>());
}
