#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <optional>
#include <utility>

#include "emul/time/picoseconds.hpp"
#include "emul/time/stack_view.hpp"

// This header is also compiled into programs.

namespace weft {

/// Tells whether a loop counts its empty polls. One that does may end by its count, so no rest can stand for
/// polls that it has not made.
///
/// The thread is seen twice at one poll. A count is a word that has gone up or down by one in each round.
class CountWatch {
 public:
  /// Making every poll takes real time, so a count is followed only so far.
  static constexpr std::uint32_t most_rounds = 1 << 24;
  /// Once an answer has ended its loop. Open MPI's waits count without end, only to share their time.
  static constexpr std::uint32_t most_rounds_of_a_wait = 1 << 12;
  /// A look takes 3 us of real time.
  static constexpr Picoseconds between_searches = 50 * one_us;

  struct Poll {
    std::uintptr_t stack_pointer;
    /// A loop may poll several things. Each comes once in a round.
    long subject = 0;
    std::uintptr_t code = 0;
  };

  bool counts() const { return trust_ > 0; }

  /// The thread has been polling for a while, and may be looked at from this poll on.
  void offer_look(Picoseconds now) {
    if (stage_ != Stage::ready || (!counts() && now < next_search_)) return;
    next_search_ = now + between_searches;
    stage_ = Stage::first;
  }
  /// It has polled in vain, so many times. Returns the view to fill for see(), if one is wanted.
  StackView* wanted_view(const Poll& poll, unsigned times) {
    if (stage_ == Stage::first) {
      poll_ = poll;
      return &first_;
    }
    if (stage_ != Stage::second || poll.stack_pointer != poll_.stack_pointer || poll.subject != poll_.subject)
      return nullptr;
    rounds_ += times;
    return rounds_ >= rounds_apart ? &second_ : nullptr;
  }
  void see() {
    if (stage_ == Stage::first) {
      rounds_ = rests_ = 0;
      stage_ = Stage::second;
      return;
    }
    stage_ = Stage::done;
    follow(find_count());
  }
  /// There is one look in a turn. A loop round many queues takes several turns over it.
  void note_rest() {
    if (stage_ == Stage::done || ++rests_ > rounds_apart) stage_ = Stage::ready;
  }
  /// A poll has found something, which may be what the loop was waiting for.
  void note_answer() {
    stage_ = Stage::ready;
    has_answer_ = true;
  }

 private:
  enum class Stage : std::uint8_t { ready, first, second, done };

  /// No power of two, by which flags and pointers differ.
  static constexpr std::uint32_t rounds_apart = 6;
  /// A count may start again between two views.
  static constexpr int looks_trusted = 3;

  struct Count {
    std::size_t key;        // by the poll's code, and where the count is kept
    std::uint32_t reading;  // negated, if it counts down
  };

  std::uint32_t limit_of(const Count& count) const {
    return waits_[count.key] ? most_rounds_of_a_wait : most_rounds;
  }

  /// Of several, the one that is followed furthest.
  std::optional<Count> find_count() const {
    std::optional<Count> found;
    const auto consider = [&](std::size_t index, std::uint64_t before, std::uint64_t after) {
      // Two counts of 32 bits may share a word.
      for (; before != after; before >>= 32, after >>= 32) {
        const auto step = static_cast<std::uint32_t>(after - before);
        const Count count{(poll_.code + index) % waits_.size(),
                          static_cast<std::uint32_t>(step == rounds_ ? after : -after)};
        if ((step == rounds_ || step == -rounds_) && (!found || limit_of(count) > limit_of(*found)))
          found = count;
      }
    };
    for (std::size_t index = 0; index < StackView::register_count; ++index)
      consider(StackView::stack_words + index, first_.registers[index], second_.registers[index]);
    for (std::size_t index = 0; index < std::min(first_.stack_count, second_.stack_count); ++index)
      consider(index, first_.stack[index], second_.stack[index]);
    return found;
  }
  void follow(const std::optional<Count>& count) {
    const bool goes_on = count && last_ && count->key == last_->key &&
                         static_cast<std::int32_t>(count->reading - last_->reading) > 0;
    if (std::exchange(has_answer_, false) && last_ && !goes_on) waits_[last_->key] = true;
    if (count && !goes_on) origin_ = count->reading;
    trust_ = !count                                        ? std::max(trust_ - 1, 0)
             : count->reading - origin_ < limit_of(*count) ? looks_trusted
                                                           : 0;
    last_ = count;
  }

  Stage stage_ = Stage::ready;
  Picoseconds next_search_ = 0;
  Poll poll_{};
  std::uint32_t rounds_ = 0;
  std::uint32_t rests_ = 0;
  int trust_ = 0;
  std::optional<Count> last_;
  std::uint32_t origin_ = 0;  // its reading when it was first seen in this loop
  bool has_answer_ = false;   // since the last look
  std::bitset<4093> waits_;   // by key: an answer has ended that loop
  StackView first_{};
  StackView second_{};
};

}  // namespace weft
