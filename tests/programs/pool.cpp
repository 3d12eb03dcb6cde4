// pool WORKERS JOBS MICROSECONDS: threads take equal jobs from one queue. The first also fills it. It prints
// the median nanoseconds of a batch.

#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "clocks.hpp"

namespace {

class Pool {
 public:
  explicit Pool(std::int64_t job_time) : job_time_(job_time) {}

  void run_batch(int jobs) {
    {
      const std::lock_guard lock(mutex_);
      untaken_ = undone_ = jobs;
    }
    changed_.notify_all();
    work_until([this] { return undone_ == 0; });
  }
  void serve() {
    work_until([this] { return closed_; });
  }
  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  template <typename Condition>
  void work_until(Condition is_over) {
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return untaken_ > 0 || is_over(); });
      if (is_over()) return;
      --untaken_;
      lock.unlock();
      work_.compute_untimed(job_time_);
      lock.lock();
      if (--undone_ == 0) changed_.notify_all();
    }
  }

  Work work_;
  std::int64_t job_time_;
  std::mutex mutex_;
  std::condition_variable changed_;
  int untaken_ = 0;
  int undone_ = 0;
  bool closed_ = false;
};

}  // namespace

int main(int count, char** words) {
  if (count != 4) return 2;
  Pool pool(std::stol(words[3]) * microsecond);
  std::vector<std::jthread> others(std::stoi(words[1]) - 1);
  for (std::jthread& other : others) other = std::jthread([&pool] { pool.serve(); });
  const int jobs = std::stoi(words[2]);
  std::printf("{\"batch\": %ld}\n", median_of([&] { pool.run_batch(jobs); }));
  pool.close();
}
