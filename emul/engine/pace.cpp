#include "emul/engine/pace.hpp"

#include "emul/verbs/process.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

/// Hosts' frames come through the reactor. Without hosts it has only signals and the control socket.
constexpr auto poll_interval = 100us;
constexpr auto poll_interval_without_hosts = 2ms;
/// How often attached processes' clocks tick during a lull.
constexpr auto clock_tick = 2ms;

}  // namespace

void Pace::listen() {
  if (const WallClock::time_point now = WallClock::now(); now >= next_poll_) {
    next_poll_ = now + (hosts_ != nullptr ? poll_interval : poll_interval_without_hosts);
    reactor_.poll();
  }
  if (hosts_ == nullptr) return;
  processes_.clear();
  for (VerbsHost* host : hosts_->built_in()) {
    host->serve();
    for (const std::unique_ptr<Process>& process : host->processes())
      processes_.push_back(&process->presence());
  }
}

bool Pace::update_hosts() {
  for (Presence* process : processes_) process->tick();
  return hosts_ != nullptr && hosts_->deliver_frames();
}

void Pace::sleep(WallClock::duration limit) {
  if (!processes_.empty())
    limit = std::min<WallClock::duration>(limit, clock_tick + 200us * processes_.size());
  // A process that changes its page after this sees the flag, and one that did so before is seen here.
  if (!any_process([](Presence& process) { return !process.prepare_to_sleep(); })) {
    reactor_.wait(limit);
    next_poll_ = WallClock::now() + poll_interval;
  }
  for (Presence* process : processes_) process->page().engine_asleep = 0;
}

}  // namespace weft
