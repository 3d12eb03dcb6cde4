#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>

#include "dataplane/port/descriptor.hpp"

namespace weft {

using WallClock = std::chrono::steady_clock;

/// Asks the kernel's scheduler, through /proc, what another process is doing.
class ThreadProbe {
 public:
  struct Sample {
    /// Some thread is on a processor, or waiting for one or for the disk.
    bool runnable = false;
    /// Processor time used since the last sample.
    WallClock::duration ran{};
  };

  explicit ThreadProbe(pid_t process) : process_(process) {}
  Sample sample(WallClock::time_point now);

 private:
  struct Thread {
    Descriptor status;
    Descriptor statistics;
    std::int64_t run_ns = -1;
    std::int64_t arrivals = 0;
    bool on_processor = false;
  };

  /// Returns the number of threads in the process, or 0 if this one has ended.
  std::int64_t sample_thread(pid_t id, WallClock::duration interval, Sample& total);

  pid_t process_;
  WallClock::time_point last_{};
  std::map<pid_t, Thread> threads_;
};

}  // namespace weft
