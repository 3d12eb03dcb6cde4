#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "dataplane/core/branchless.hpp"
#include "dataplane/core/cache_lines.hpp"
#include "dataplane/core/event.hpp"

namespace weft {

/// Runs a window of time node by node, instead of event by event.
///
/// In a window shorter than any link's delay, no node can affect another. So each may run all its events in
/// one turn, while its state is in the cache, and sees them in just the order that a Scheduler would give.
/// Meanwhile the next node's state and packets are fetched.
class Sweeper : Pinned {
 public:
  /// It moves `now` back and forth within a window.
  explicit Sweeper(Time& now) : now_(now) {}
  void set_nodes(std::size_t nodes);
  CacheLines& lines_of(std::uint32_t node) { return lines_[node]; }

  void push(const Event& event, std::uint32_t node) {
    node == running_&& event.at <= end_ ? enter(event) : post(event, node);
  }
  /// The same, for an event that cannot fall in its node's present turn.
  void post(const Event& event, std::uint32_t node) {
    Inbox& inbox = inboxes_[node];
    Time& group = group_earliest_[node / group_size];
    inbox.earliest = lesser(inbox.earliest, event.at);
    group = lesser(group, event.at);
    if (event.at > horizon_ || inbox.end == inbox.limit) [[unlikely]]
      return post_slowly(event.at, event.order, event.target, event.data, inbox);
    inbox.end++->assign(event);
  }

  /// The time of the earliest event, or `never`.
  Time next_time() const { return *std::ranges::min_element(group_earliest_); }
  /// Runs the events from `start`, before which there are none, up to and including `end`.
  void run(Time start, Time end);

  std::uint64_t events_run() const { return events_run_; }
  Time latest_run() const { return latest_run_; }

 private:
  static constexpr std::uint32_t none = UINT32_MAX;
  static constexpr std::size_t group_size = 64;
  static constexpr std::size_t buckets = 64;

  struct alignas(64) Inbox {
    Time earliest = never;
    Event* end = nullptr;
    Event* limit = nullptr;
    std::unique_ptr<Event[]> near;
    Time earliest_far = never;
    std::vector<Event> far;  // a heap
  };
  struct Entry {
    Event event;
    Entry* next;
  };

  void post_slowly(Time at, std::uint64_t order, EventTarget* target, void* data, Inbox& inbox);
  void add_entries();
  void take_due(Inbox& inbox);
  void plan_fetches(std::uint32_t node);
  void run_turn();

  /// The running node's events are in sorted lists, each for a 64th of the window.
  void enter(const Event& event) {
    if (spare_ == nullptr) [[unlikely]]
      add_entries();
    Entry* entry = spare_;
    spare_ = entry->next;
    entry->event.assign(event);
    const std::size_t bucket = (event.at - start_).count() >> shift_;
    occupied_ |= 1ULL << bucket;
    Entry** link = &heads_[bucket];
    while (later(event, (*link)->event)) link = &(*link)->next;
    entry->next = *link;
    *link = entry;
  }

  Time& now_;
  std::uint32_t running_ = none;
  int shift_ = 0;
  Time start_{};
  Time end_{};
  Time horizon_{};
  std::uint64_t occupied_ = 0;
  Entry* spare_ = nullptr;
  std::vector<Inbox> inboxes_;
  std::vector<Time> group_earliest_;
  std::array<Entry*, buckets> heads_{};
  Entry last_{{never, UINT64_MAX}, nullptr};  // ends every list
  std::vector<std::unique_ptr<Entry[]>> entries_;
  std::vector<CacheLines> lines_;
  /// What is still to be fetched for the next turn.
  const char* const* next_line_ = nullptr;
  const char* const* last_line_ = nullptr;

  std::vector<std::uint32_t> due_nodes_;
  std::vector<std::size_t> due_groups_;
  std::uint64_t events_run_ = 0;
  Time latest_run_{};
};

}  // namespace weft
