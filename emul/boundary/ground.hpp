#pragma once

#include <set>

#include "control/api/reactor.hpp"
#include "emul/boundary/plans.hpp"
#include "emul/boundary/timers.hpp"
#include "emul/time/company.hpp"
#include "emul/time/standing.hpp"
#include "emul/verbs/verbs_host.hpp"

namespace weft {

/// A host, as its processes know it.
struct TaskHost {
  /// From 1.
  std::uint32_t number() const { return facts.identity.host; }

  channel::Facts facts{};
  /// Null if the device is the kernel's. Processes there keep real time.
  VerbsHost* verbs = nullptr;
  /// 0 if it has none.
  std::uint64_t network_namespace = 0;

  /// The threads of those processes that share memory with any other.
  Company company;
  /// Something has happened that may have woken its threads in the kernel.
  bool stirred = false;
  /// A frame or a signal, for which its resting threads look again.
  bool has_news = false;
  bool has_terminal_text = false;
  bool used = false;
  std::uint64_t listens = 0;
  std::uint64_t tcp_bytes = 0;
  /// Of those, by the name of the program, where that had loaded a verbs library.
  std::map<std::string, std::uint64_t> tcp_bytes_beside_verbs;
  /// Ways in which its programs have left the rule for time.
  std::set<std::string> notices;
};

class Task;
class WatchedThread;

/// A thread has done something that its company could notice.
struct ThreadProgress {
  const Task* task;
  const WatchedThread* thread;
  Time at;
  bool ended;
  /// It only may have written. One that then looked in vain and stopped too would see a later write too soon.
  bool relays;
};

/// What a lab's processes have in common.
struct Ground {
  void stir(TaskHost& host) {
    if (!std::exchange(host.stirred, true)) stirred_hosts.push_back(&host);
  }
  void bring_news(TaskHost& host) {
    stir(host);
    host.has_news = true;
  }

  Scheduler& scheduler;
  Reactor& reactor;
  Plans plans;
  TimerFiles timer_files;
  std::vector<TaskHost*> stirred_hosts;
  std::vector<ThreadProgress> progress;
  /// Counts those that any process may have been sent.
  std::uint64_t signals = 0;
};

}  // namespace weft
