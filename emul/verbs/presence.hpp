#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "dataplane/link/node.hpp"
#include "emul/verbs/channel.hpp"
#include "emul/verbs/shared_memory.hpp"
#include "emul/verbs/thread_probe.hpp"

namespace weft {

/// A process's part in elastic time: its clock, and whether the fabric must wait for it.
///
/// A process that was given something to react to, or is posting work, holds fabric time still. The
/// hold ends when it parks, blocks in the kernel, or has had a processor for a while without
/// touching the device, as a program that spins on memory does. The last is measured in the
/// process's own processor time, so a busy machine delays the lab and changes no result.
class Presence : Pinned {
 public:
  /// `has_traffic` says whether messages to or from the process may be in flight.
  Presence(Node& host, pid_t process, std::uint64_t tsc_khz, std::function<bool()> has_traffic);

  int page_descriptor() const { return file_.descriptor(); }
  channel::Page& page() const { return *static_cast<channel::Page*>(memory_.data()); }

  /// Shows the present fabric time to the process. Do this before it can see anything happen.
  void publish_time();

  /// The same, between stretches of events.
  void tick();

  /// While its sends are held, its clock stands still, so that the wait is not part of what it measures.
  void set_frozen(bool frozen) {
    publish_time();
    frozen_ = frozen;
  }
  /// Wakes the process if it is parked.
  void wake();
  /// Stops fabric time until the process has had its turn.
  void await();
  /// It has posted enough that the fabric can run beside it, until the next await().
  void note_stocked() { set_stocked(true); }

  /// It may be spinning on the memory that was written.
  void on_remote_write();
  /// It has posted work or made a call.
  void note_progress();

  bool holds_time(WallClock::time_point now);
  /// Whether it may be about to use the device, so that time should not leap over a lull.
  bool forbids_leap(WallClock::time_point now);
  bool parked() const { return page().parked == channel::Page::parked_on(news_); }

  /// Asks the process to nudge the engine from now on. Returns false if it already has news.
  bool prepare_to_sleep();

  /// Keeps up with a process that has parked and named a time to be woken.
  void track_alarm();

 private:
  bool has_read_clock() const { return (page().clock & channel::Page::clock_read) != 0; }
  bool has_rung() const { return page().rung != 0; }
  void set_stocked(bool stocked) {
    if (std::exchange(stocked_, stocked) != stocked) page().stocked = stocked ? 1 : 0;
  }
  void end_hold();
  void take_harvests();
  void probe(WallClock::time_point now);

  Node& host_;
  SharedFile file_;
  SharedMemory memory_;
  ThreadProbe probe_;

  Time origin_;           // the fabric time at which its clock read zero
  Time published_{};      // on its clock
  bool leaping_ = false;  // it is thought to be idle, and the next step of its clock relies on that
  std::uint32_t news_ = 0;
  std::uint32_t harvests_ = 0;
  std::optional<std::uint32_t> outwaited_at_;  // the news at which a hold last ran out

  unsigned holds_ended_early_ = 0;  // in a row, since then
  Time sat_out_{};  // a step of its clock that it gets after all, unless it uses the device first

  bool frozen_ = false;
  bool awaited_ = false;
  bool stocked_ = false;
  bool asleep_ = false;
  bool fresh_ = true;  // no probe since it last made progress
  unsigned ignored_writes_ = 0;
  WallClock::time_point awaited_since_{};
  WallClock::time_point next_probe_{};
  WallClock::duration grace_;    // the processor time without a call that ends a hold
  WallClock::duration quiet_{};  // processor time since it last made progress or slept
  Timer alarm_;
};

}  // namespace weft
