#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "dataplane/core/event.hpp"

namespace weft {

/// The events of one node in one window of time, in order.
///
/// Those that were posted to it are sorted once. Those that it schedules as it runs are kept apart: nearly
/// each of them is the earliest or the latest of its kind, and needs no search.
class Agenda : Pinned {
 public:
  Agenda() { make_room(); }

  void set_window(Time start, Time end) {
    start_ = start;
    end_ = end;
  }

  /// They must stay where they are until it has run.
  void load(std::span<const Posting> posted);

  /// For the node's newest event, which comes after all others of its time.
  void add(const Event& event) {
    Event* const head = head_;
    Event* const tail = tail_;
    const auto after_first = [head](Time at) {
      return static_cast<std::uint64_t>(at.count()) - head->at.count();
    };
    if (after_first(event.at) < after_first(tail[-1].at) || head == lowest_ || tail == highest_) [[unlikely]]
      return add_slowly(event.at, event.order, event.target, event.data);
    const std::ptrdiff_t back = event.at >= head->at ? 1 : 0;
    tail[1].at = never;
    const std::array<Event*, 2> places{head - 1, tail};  // a choice that takes no branch
    places[back]->assign(event);
    head_ = head - 1 + back;
    tail_ = tail + back;
  }

  /// Hands the window's events to `before()` and then to one of the others.
  template <typename Before, typename Ticketed, typename Other>
  void run(Before before, Ticketed ticketed, Other other) {
    for (const Posting* const* next = sorted_.data();;) {
      before();
      const Posting& posted = **next;
      const Event* event = head_;
      if (later(posted, *event)) {
        ++head_;
      } else {
        ++next;
        if (posted.ticket != 0) [[likely]] {
          ticketed(posted);
          continue;
        }
        if (&posted == &last_) break;
        event = &posted;
      }
      other(*event);
    }
  }

  /// What lies beyond the window, of the posted in the order of their places.
  std::span<const Posting* const> posted_left() const { return {left_.data(), left_count_}; }
  std::span<const Event> added_left() const { return {head_, tail_}; }

 private:
  void sort_few(std::span<const Posting> posted);
  void sort_many(std::span<const Posting> posted);
  void sort_very_many(std::span<const Posting> posted);
  void add_slowly(Time at, std::uint64_t order, EventTarget* target, void* data);
  void make_room();

  /// The added ones, and at the tail one that lies at `never`.
  Event* head_ = nullptr;
  Event* tail_ = nullptr;
  Event* lowest_ = nullptr;
  Event* highest_ = nullptr;

  Time start_{};
  Time end_{};
  Posting last_{};  // ends the sorted ones, after all else of the window
  std::vector<const Posting*> sorted_;
  std::vector<const Posting*> left_;
  std::size_t left_count_ = 0;
  std::vector<std::uint16_t> places_;
  std::vector<Event> added_;
};

}  // namespace weft
