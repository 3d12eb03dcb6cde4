#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "dataplane/core/branchless.hpp"
#include "dataplane/core/cache_lines.hpp"
#include "dataplane/core/event.hpp"

namespace weft {

class Sweeper;

/// The cache lines that each event of a turn fetches for the next node, which is most likely of the same
/// kind.
struct Fetching {
  int own_lines = 1;
  int packet_lines = 1;
};

/// A node, as a Sweeper sees it.
class TurnTaker : Pinned {
 public:
  /// Calls Sweeper::run_turn(). A node that knows its own events can run them without a virtual call each.
  virtual void take_turn(Sweeper& sweeper);

 protected:
  ~TurnTaker() = default;
};

/// Runs a window of time node by node, instead of event by event.
///
/// The nodes lie on one or two sides, and a window is run for one side. Its owner makes it so short that no
/// node of that side can affect another. So each may run all its events in one turn, while its state is in
/// the cache, and sees them in just the order that a Scheduler would give. Meanwhile the next node's state
/// and packets are fetched.
class Sweeper : Pinned {
 public:
  /// It moves `now` back and forth within a window.
  explicit Sweeper(Time& now) : now_(now) {}
  /// Takes each node's side, 0 or 1.
  void set_sides(const std::vector<std::uint8_t>& sides);
  void seat(std::uint32_t node, TurnTaker& taker) { inboxes_[node].taker = &taker; }
  CacheLines& lines_of(std::uint32_t node) { return inboxes_[node].lines; }

  void push(const Event& event, std::uint32_t node) {
    node == running_&& event.at <= end_ ? enter(event) : post(event, node);
  }
  /// The same, for an event that cannot fall in its node's present turn.
  void post(const Event& event, std::uint32_t node) {
    Inbox& inbox = inboxes_[node];
    *inbox.group_earliest = lesser(*inbox.group_earliest, event.at);
    if (event.at > horizon_ || inbox.end == inbox.limit) [[unlikely]]
      return post_slowly(event.at, event.order, event.target, event.data, inbox);
    inbox.end++->assign(event);
  }

  /// The time of a side's earliest event, or `never`.
  Time next_time(int side) const { return *std::ranges::min_element(group_earliest_[side]); }
  /// Runs a side's events from `start`, before which it has none, up to and including `end`.
  void run(int side, Time start, Time end);
  /// Hands the running node's events, in order, to `run_event(target, data)`.
  template <Fetching fetching, typename Run>
  void run_turn(Run run_event);

  /// Whether the running node has enough to do that it pays to fetch all its state.
  bool is_long_turn() const { return long_turn_; }

  std::uint64_t events_run() const { return events_run_; }
  Time latest_run() const { return latest_run_; }

 private:
  static constexpr std::uint32_t none = UINT32_MAX;
  static constexpr std::size_t group_size = 64;
  static constexpr std::size_t most_words = 16;
  static constexpr std::size_t most_lines_per_event = 24;

  struct alignas(128) Inbox {
    Event* end = nullptr;
    Event* limit = nullptr;
    Time* group_earliest = nullptr;
    std::unique_ptr<Event[]> near;
    Time earliest_far = never;
    TurnTaker* taker = nullptr;
    CacheLines lines;
    std::vector<Event> far;  // a heap

    std::size_t near_count() const { return end - near.get(); }
    bool is_long() const { return lines.size() <= most_lines_per_event * near_count(); }
  };
  struct Entry {
    Event event;
    Entry* next;
  };

  void post_slowly(Time at, std::uint64_t order, EventTarget* target, void* data, Inbox& inbox);
  void add_entries();
  /// For the next turn's node.
  void plan_fetches(const Inbox& inbox);
  void find_due(int side);
  void take_due(Inbox& inbox);
  template <Fetching fetching>
  [[gnu::always_inline]] void fetch_some() {
    for (int i = 0; i < fetching.own_lines && next_line_ != last_line_; ++i)
      __builtin_prefetch(*next_line_++, 1);
    if (next_event_ == last_event_) return;
    const auto data = reinterpret_cast<std::uintptr_t>(next_event_++->data);  // it may be null
    for (int i = 0; i < fetching.packet_lines; ++i)
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<const void*>(data + i * CacheLines::line_bytes), 1);
  }

  /// The running node's events are in sorted lists, each for an equal part of the window. A bit says which
  /// lists have any.
  void enter(const Event& event) {
    if (spare_ == nullptr) [[unlikely]]
      add_entries();
    Entry* entry = spare_;
    spare_ = entry->next;
    entry->event.assign(event);
    const std::size_t list = (event.at - start_).count() >> shift_;
    occupied_[list / 64] |= 1ULL << (list % 64);
    Entry** place = &heads_[list];
    while (later(event, (*place)->event)) place = &(*place)->next;
    entry->next = *place;
    *place = entry;
  }

  Time& now_;
  std::uint32_t running_ = none;
  int shift_ = 0;
  Time start_{};
  Time end_{};
  Time horizon_{};
  Entry* spare_ = nullptr;
  std::vector<Inbox> inboxes_;
  /// What is still to be fetched for the next turn.
  const char* const* next_line_ = nullptr;
  const char* const* last_line_ = nullptr;
  const Event* next_event_ = nullptr;
  const Event* last_event_ = nullptr;
  bool long_turn_ = false;
  std::size_t words_ = 0;  // of `occupied_`, in this turn
  std::array<std::uint64_t, most_words> occupied_{};
  std::array<Entry*, 64 * most_words> heads_{};
  Entry last_{{never, UINT64_MAX}, nullptr};  // ends every list
  std::vector<std::unique_ptr<Entry[]>> entries_;

  /// By side and group of nodes.
  std::array<std::vector<Time>, 2> group_earliest_;
  std::vector<Inbox*> due_;

  std::uint64_t events_run_ = 0;
  Time latest_run_{};
};

template <Fetching fetching, typename Run>
void Sweeper::run_turn(Run run_event) {
  for (std::size_t word = 0; word < words_; ++word) {
    while (occupied_[word] != 0) {
      fetch_some<fetching>();
      const unsigned bit = std::countr_zero(occupied_[word]);
      Entry*& head = heads_[64 * word + bit];
      Entry* entry = head;
      head = entry->next;
      occupied_[word] ^= static_cast<std::uint64_t>(entry->next == &last_) << bit;
      entry->next = spare_;
      spare_ = entry;
      ++events_run_;
      now_ = entry->event.at;
      run_event(*entry->event.target, entry->event.data);
    }
  }
  for (const char* const* line = std::exchange(next_line_, last_line_); line != last_line_; ++line)
    __builtin_prefetch(*line, 1);
  while (next_event_ != last_event_) fetch_some<fetching>();
}

}  // namespace weft
