#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "dataplane/core/event.hpp"

namespace weft {

/// Puts the events of a short span of time in order, and takes more while they are run.
///
/// They are in sorted lists, each for an equal part of the span, and so many that most hold one event or
/// none. A bit says which lists have any.
class Agenda : Pinned {
 public:
  struct Entry {
    Posting event;
    Entry* next;
  };

  Agenda() { heads_.fill(&last_); }

  /// It must be empty.
  void set_span(Time start, Time reach) {
    start_ = start;
    reach_ = reach;
    span_ = static_cast<std::uint64_t>((reach - start).count());
    widest_shift_ = static_cast<int>(std::bit_width(span_ / 64));
  }

  /// The same.
  void expect(std::size_t events) {
    constexpr std::size_t events_per_word = 16;
    const auto doublings = static_cast<int>(std::bit_width(events / events_per_word));
    shift_ = std::max(0, widest_shift_ - std::min(doublings, most_doublings));
    words_ = (span_ >> shift_) / 64 + 1;
  }

  bool covers(Time at) const { return at <= reach_; }

  /// Fills the entry, which must stay where it is until it has been taken.
  void insert(Entry& entry, const Event& event, std::uint64_t ticket) {
    const Event key{event.at, event.order};
    entry.event.assign(event, ticket);
    link(entry, key);
  }

  /// The same for one that was written a while ago, and so is quicker to copy whole.
  void insert(Entry& entry, const Posting& event) {
    const Event key{event.at, event.order};
    entry.event = event;
    link(entry, key);
  }

  /// Hands all entries to `take`, earliest first.
  template <typename Take>
  void drain(Take take) {
    Entry** heads = heads_.data();
    for (std::uint64_t* word = occupied_.data(); word != occupied_.data() + words_; ++word, heads += 64) {
      while (const std::uint64_t bits = *word) {
        Entry*& head = heads[static_cast<unsigned>(std::countr_zero(bits))];
        Entry& entry = *head;
        head = entry.next;
        *word = bits & (bits - (entry.next == &last_ ? 1 : 0));
        take(entry);
      }
    }
  }

 private:
  static constexpr int most_doublings = 4;
  static constexpr std::size_t most_words = 1 << most_doublings;

  void link(Entry& entry, const Event& key) {
    const std::size_t list = static_cast<std::uint64_t>((key.at - start_).count()) >> shift_;
    Entry** place = &heads_[list];
    Entry* next = *place;
    for (; later(key, next->event); next = *place) [[unlikely]] place = &next->next;
    entry.next = next;
    *place = &entry;
    occupied_[list / 64] |= 1ULL << (list % 64);
  }

  Time start_{};
  Time reach_{};
  std::uint64_t span_ = 0;
  int widest_shift_ = 0;
  int shift_ = 0;
  std::size_t words_ = 0;
  Entry last_{{{never, UINT64_MAX}}, nullptr};  // ends every list
  std::array<std::uint64_t, most_words> occupied_{};
  std::array<Entry*, 64 * most_words> heads_{};
};

}  // namespace weft
