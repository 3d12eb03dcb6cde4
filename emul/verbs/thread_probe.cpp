#include "emul/verbs/thread_probe.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>

namespace weft {
namespace {

using Text = std::array<char, 4096>;

bool read_text(const Descriptor& file, Text& text) {
  const ssize_t size = pread(file.get(), text.data(), text.size() - 1, 0);
  text[std::max<ssize_t>(size, 0)] = '\0';
  return size > 0;
}

const char* after(const Text& text, const char* label) {
  const char* found = std::strstr(text.data(), label);
  return found != nullptr ? found + std::strlen(label) : "";
}

std::int64_t number_after(const Text& text, const char* label) {
  return std::strtoll(after(text, label), nullptr, 10);
}

}  // namespace

std::int64_t ThreadProbe::sample_thread(pid_t id, WallClock::duration interval, Sample& total) {
  Thread& thread = threads_[id];
  if (!thread.status) {
    const std::string folder = fmt::format("/proc/{}/task/{}/", process_, id);
    thread.status = Descriptor(open((folder + "status").c_str(), O_RDONLY | O_CLOEXEC));
    thread.statistics = Descriptor(open((folder + "schedstat").c_str(), O_RDONLY | O_CLOEXEC));
  }
  Text statistics;
  Text status;
  read_text(thread.statistics, statistics);
  if (!read_text(thread.status, status)) {
    threads_.erase(id);
    return 0;
  }
  const char state = *after(status, "State:\t");
  total.runnable = total.runnable || state == 'R' || state == 'D';

  char* rest = nullptr;
  const std::int64_t run_ns = std::strtoll(statistics.data(), &rest, 10);
  std::strtoll(rest, &rest, 10);
  const std::int64_t arrivals = std::strtoll(rest, nullptr, 10);
  const std::int64_t departures = number_after(status, "\nvoluntary_ctxt_switches:") +
                                  number_after(status, "nonvoluntary_ctxt_switches:");
  const bool on_processor = arrivals > departures;
  // The kernel adds up a running thread's time only at its tick, which is too coarse. But a thread
  // that was on a processor then and now, and has not arrived on one since, ran all the time.
  if (on_processor && thread.on_processor && arrivals == thread.arrivals) {
    total.ran += interval;
  } else if (arrivals == 0 && state == 'R') {
    total.ran += interval / 8;  // a kernel without these statistics
  } else if (thread.run_ns >= 0) {
    total.ran += std::min<WallClock::duration>(interval, std::chrono::nanoseconds(run_ns - thread.run_ns));
  }
  thread.run_ns = run_ns;
  thread.arrivals = arrivals;
  thread.on_processor = on_processor;
  return number_after(status, "Threads:");
}

ThreadProbe::Sample ThreadProbe::sample(WallClock::time_point now) {
  const WallClock::duration interval = now - std::exchange(last_, now);
  Sample total;
  const std::int64_t count = sample_thread(process_, interval, total);
  if (static_cast<std::int64_t>(threads_.size()) > count)
    std::erase_if(threads_, [this](const auto& entry) { return entry.first != process_; });
  if (count <= 1) return total;
  std::error_code gone;
  for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", process_), gone), end;
       task != end; task.increment(gone)) {
    if (const pid_t id = std::stoi(task->path().filename()); id != process_)
      sample_thread(id, interval, total);
  }
  return total;
}

}  // namespace weft
