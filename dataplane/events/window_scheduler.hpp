#pragma once

#include <memory>
#include <vector>

#include "dataplane/events/event_list.hpp"
#include "dataplane/events/prefetcher.hpp"

namespace weft {

class WindowScheduler;

/// A node, as parallel simulation sees it.
class LogicalProcess : Pinned {
 public:
  /// Calls WindowScheduler::run_events(). A node that knows its own events can run them without a virtual
  /// call.
  virtual void run_window(WindowScheduler& windows) = 0;
  /// Called now and then, after a window.
  virtual void list_hot_lines(CacheLines& /*lines*/) const {}

 protected:
  ~LogicalProcess() = default;
};

/// Runs a window of time node by node, instead of event by event.
///
/// The nodes lie on one or two sides, and a window is run for one side. Its owner keeps it within the
/// look-ahead, so no node of that side can affect another. Each may then run all its events at once, while
/// its state is in the cache, and sees them in just the order that one global queue would give.
class WindowScheduler : Pinned {
 public:
  /// A node's events of the near future, in no order. That of a node which runs elsewhere has no room.
  struct alignas(32) Inbox {
    FrameEvent* end = nullptr;
    FrameEvent* limit = nullptr;
    Time* group_earliest = nullptr;
    std::unique_ptr<FrameEvent[]> events;

    std::span<FrameEvent> all() const { return {events.get(), end}; }
  };

  /// It moves `now` back and forth within a window.
  explicit WindowScheduler(Time& now) : now_(now) {}

  /// Takes each node's side, 0 or 1.
  void set_sides(const std::vector<std::uint8_t>& sides);
  void add(std::uint32_t node, LogicalProcess& process) { processes_[node].process = &process; }
  Inbox& inbox_of(std::uint32_t node) { return inboxes_[node]; }

  /// For a node's own event.
  void push(const Event& event, std::uint32_t node) {
    if (running_ == node && event.at <= horizon_) return events_.add(event);
    post({event}, inboxes_[node]);
  }
  /// For an event that cannot fall in a window that its node is running.
  void post(const FrameEvent& event, Inbox& inbox);
  /// The same, but it may refuse.
  bool try_post(const Event& event, const Frame& frame, Inbox& inbox) const {
    FrameEvent* const place = inbox.end;
    if (event.at > horizon_ || place == inbox.limit) return false;
    inbox.end = place + 1;
    static_cast<Event&>(*place) = event;
    place->frame = frame;
    fetch_beyond(place, 2 * sizeof(FrameEvent));
    *inbox.group_earliest = lesser(*inbox.group_earliest, event.at);
    return true;
  }

  /// Moves on to a time at which the running node would otherwise schedule an event, if nothing else comes
  /// first. The caller then runs that event at once.
  bool skip_to(Time at) {
    if (!events_.is_clear_until(at)) return false;
    now_ = at;
    ++events_run_;
    return true;
  }

  /// The time of a side's earliest event, or `never`.
  Time next_time(int side) const { return *std::ranges::min_element(group_earliest_[side]); }

  /// Runs a side's events from `start`, before which it has none, up to and including `end`.
  void run(int side, Time start, Time end);

  /// What has been posted to the running node. Some of it may lie beyond the window.
  std::span<const FrameEvent> posted() const { return inboxes_[running_].all(); }
  /// Hands the running node's events, in order, to `arrival(target, frame)` or `other(target)`. With each, so
  /// many of the next node's cache lines are fetched.
  template <int lines_per_event, typename Arrival, typename Other>
  void run_events(Arrival arrival, Other other) {
    Prefetcher ahead = ahead_;
    events_.run([&ahead] { ahead.fetch_some<lines_per_event>(); },
                [&](FrameEvent& event) {
                  now_ = event.at;
                  arrival(*event.target, event.frame);
                },
                [&](const Event& event) {
                  now_ = event.at;
                  other(*event.target);
                });
    ahead.fetch_rest();
  }

  std::uint64_t events_run() const { return events_run_ + events_.added_run(); }
  Time latest_run() const { return latest_run_; }

 private:
  static constexpr std::size_t group_size = 64;
  static constexpr std::uint32_t no_node = UINT32_MAX;

  /// What is needed only when the node runs.
  struct alignas(64) Process {
    Time earliest_far = never;
    LogicalProcess* process = nullptr;
    std::int64_t events_until_listing = 24;
    CacheLines lines;
  };

  static void append(const FrameEvent& event, Inbox& inbox);
  void find_due(int side);
  void look_ahead(std::size_t place);
  void take_far(std::uint32_t node);
  void keep_left(Inbox& inbox, Time earliest);

  Time& now_;
  Time end_{};
  Time horizon_{};
  std::uint64_t events_run_ = 0;
  std::uint32_t running_ = no_node;
  EventList events_;
  std::vector<Inbox> inboxes_;
  Prefetcher ahead_;

  /// By side and group of nodes.
  std::array<std::vector<Time>, 2> group_earliest_;
  std::vector<std::uint32_t> due_;
  std::vector<Process> processes_;
  std::vector<std::vector<FrameEvent>> far_;  // a heap for each node
  Time latest_run_{};
};

}  // namespace weft
