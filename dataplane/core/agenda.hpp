#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "dataplane/core/branchless.hpp"
#include "dataplane/core/event.hpp"

namespace weft {

/// The events of one node in one window of time, in order.
///
/// Those that were posted to it are sorted once. Those that it schedules as it runs are kept apart: most of
/// them are the latest of their kind, and need no search.
class Agenda : Pinned {
 public:
  /// The first of the posted events that is still to run.
  using Place = const Posting* const*;
  Agenda() { make_room(); }

  void set_window(Time start, Time end) {
    start_ = start;
    end_ = end;
  }

  /// They must stay where they are until it has run.
  void load(std::span<const Posting> posted);

  /// For the node's newest event, which comes after all others of its time.
  void add(const Event& event) {
    Event* const tail = tail_;
    if (event.at < tail[-1].at || tail == highest_) [[unlikely]]
      return insert(event.at, event.order, event.target, event.data);
    tail->assign(event);
    tail[1].at = never;
    tail_ = tail + 1;
  }

  /// Whether an event at this time would be the next to run, whatever its order.
  bool is_clear_until(Time at, Place next) const { return at < lesser((*next)->at, head_->at); }

  /// Hands the window's events to one of the last two, along with the place. `before()` precedes each posted
  /// one.
  template <typename Before, typename Ticketed, typename Other>
  void run(Before before, Ticketed ticketed, Other other) {
    for (Place next = sorted_.data();;) {
      const Posting& posted = **next;
      const Event* event = head_;
      if (later(posted, *event)) {
        ++head_;
        ++added_run_;
      } else {
        ++next;
        before();
        if (posted.ticket != 0) [[likely]] {
          ticketed(posted, next);
          continue;
        }
        if (&posted == &last_) break;
        event = &posted;
      }
      other(*event, next);
    }
  }

  /// In all windows.
  std::uint64_t added_run() const { return added_run_; }

  /// What lies beyond the window, of the posted in the order of their places.
  std::span<const Posting* const> posted_left() const { return {left_.data(), left_count_}; }
  std::span<const Event> added_left() const { return {head_, tail_}; }

 private:
  void sort_few(std::span<const Posting> posted);
  template <typename Number>
  void sort_many(std::span<const Posting> posted, std::vector<Number>& counts);
  void sort_very_many(std::span<const Posting> posted);
  void insert(Time at, std::uint64_t order, EventTarget* target, void* data);
  void make_room();

  /// The added ones. One at the tail lies at `never`, and one before the head is no later than the present.
  Event* head_ = nullptr;
  Event* tail_ = nullptr;
  Event* lowest_ = nullptr;
  Event* highest_ = nullptr;

  std::uint64_t added_run_ = 0;

  Time start_{};
  Time end_{};
  Posting last_{};  // ends the sorted ones, after all else of the window
  std::vector<const Posting*> sorted_;
  std::vector<const Posting*> left_;
  std::size_t left_count_ = 0;
  std::vector<std::uint32_t> parts_;
  std::vector<std::uint8_t> small_counts_;
  std::vector<std::uint16_t> large_counts_;
  std::vector<Event> added_;
};

}  // namespace weft
