#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <optional>
#include <utility>

#include "emul/time/picoseconds.hpp"
#include "emul/time/rests.hpp"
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
  static constexpr std::uint32_t most_rounds_of_a_wait = 1 << 16;
  /// A look takes two system calls.
  static constexpr Picoseconds between_searches = 50 * one_us;

  struct Poll {
    std::uintptr_t stack_pointer;
    /// A loop may poll several things. Each comes once in a round.
    long subject = 0;
    std::uintptr_t code = 0;
  };

  Rests::Count count() const {
    if (trust_ == 0) return Rests::Count::none;
    return last_.reading - origin_ < limit_of(last_) ? Rests::Count::may_end_loop : Rests::Count::endless;
  }
  /// Whether such a poll has ever found something, after others in vain. One that has not may be in a loop
  /// whose count is out of sight.
  bool was_answered(const Poll& poll) const { return answered_[key_of(poll)]; }

  /// The thread has been polling for a while, and may be looked at from this poll on.
  void offer_look(Picoseconds now) {
    if (stage_ != Stage::ready || (count() != Rests::Count::may_end_loop && now < next_search_)) return;
    next_search_ = now + between_searches;
    stage_ = Stage::first;
  }
  /// It has polled in vain, so many times. Returns the view to fill for see(), if one is wanted.
  StackView* wanted_view(const Poll& poll, unsigned times) {
    const bool is_same = poll.stack_pointer == poll_.stack_pointer && poll.subject == poll_.subject;
    if (stage_ == Stage::first) {
      // From another of the loop's polls, the count would be found elsewhere, and taken for a new one.
      if (trust_ > 0 && !is_same && ++passed_over_ < most_passed_over) return nullptr;
      poll_ = poll;
      passed_over_ = 0;
      depths_.reset();
      return &first_;
    }
    if (stage_ != Stage::second) return nullptr;
    depths_[depth_of(poll)] = true;
    if (!is_same) return nullptr;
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
    follow();
  }
  /// There is one look in a turn. A loop round many queues takes several turns over it.
  void note_rest() {
    if (stage_ == Stage::done || ++rests_ > rounds_apart) stage_ = Stage::ready;
  }
  /// A poll has found something, which may be what the loop was waiting for.
  void note_answer(const Poll& poll) {
    stage_ = Stage::ready;
    answered_[key_of(poll)] = true;
    // Otherwise the loop was over before.
    has_answer_ = has_answer_ || counted_depths_[depth_of(poll)];
  }

 private:
  enum class Stage : std::uint8_t { ready, first, second, done };

  /// No power of two, by which flags and pointers differ.
  static constexpr std::uint32_t rounds_apart = 6;
  /// A count may start again between two views, or a round may go another way.
  static constexpr int looks_trusted = 3;
  static constexpr std::uint32_t most_passed_over = 16;

  static constexpr std::size_t keys = 4093;
  static constexpr std::size_t depths = 256;

  using Keys = std::bitset<keys>;

  struct Count {
    std::size_t key;        // by the poll's code, and where the count is kept
    std::uint32_t reading;  // negated, if it counts down
  };

  static std::size_t depth_of(const Poll& poll) { return poll.stack_pointer / 16 % depths; }
  static std::size_t key_of(const Poll& poll) { return (poll.code != 0 ? poll.code : poll.subject) % keys; }
  std::uint32_t limit_of(const Count& count) const {
    return waits_[count.key] ? most_rounds_of_a_wait : most_rounds;
  }

  /// A count may have copies. Returns the one that is followed furthest.
  std::optional<Count> find_count(Keys& all) const {
    std::optional<Count> found;
    const auto rank = [this](const Count& count) {
      return std::pair(limit_of(count), count.key == last_.key);
    };
    const auto consider = [&](std::size_t index, std::uint64_t before, std::uint64_t after) {
      // Two counts of 32 bits may share a word.
      for (; before != after; before >>= 32, after >>= 32) {
        const auto step = static_cast<std::uint32_t>(after - before);
        if (step != rounds_ && step != -rounds_) continue;
        const Count count{(poll_.code + index) % keys,
                          static_cast<std::uint32_t>(step == rounds_ ? after : -after)};
        all[count.key] = true;
        if (!found || rank(count) > rank(*found)) found = count;
      }
    };
    for (std::size_t index = 0; index < StackView::register_count; ++index)
      consider(StackView::stack_words + index, first_.registers[index], second_.registers[index]);
    for (std::size_t index = 0; index < std::min(first_.stack_count, second_.stack_count); ++index)
      consider(index, first_.stack[index], second_.stack[index]);
    return found;
  }
  void follow() {
    Keys copies;
    const std::optional<Count> count = find_count(copies);
    if (!count && trust_ > 1) return void(--trust_);
    const bool goes_on = count && trust_ > 0 && count->key == last_.key &&
                         static_cast<std::int32_t>(count->reading - last_.reading) > 0;
    if (std::exchange(has_answer_, false) && !goes_on) waits_ |= last_copies_;
    last_copies_ = copies;
    trust_ = count ? looks_trusted : 0;
    if (!count) return;
    if (!goes_on) origin_ = count->reading;
    last_ = *count;
    counted_depths_ = depths_;
  }

  Stage stage_ = Stage::ready;
  Picoseconds next_search_ = 0;
  Poll poll_{};
  std::uint32_t rounds_ = 0;
  std::uint32_t rests_ = 0;
  std::uint32_t passed_over_ = 0;
  int trust_ = 0;
  /// Where in the stack the loop polls: in this look, and in the last that found a count.
  std::bitset<depths> depths_;
  std::bitset<depths> counted_depths_;
  Count last_{};
  Keys last_copies_;
  std::uint32_t origin_ = 0;  // its reading when it was first seen in this loop
  bool has_answer_ = false;   // since the last look
  Keys answered_;
  Keys waits_;  // by key: an answer has ended that loop
  StackView first_{};
  StackView second_{};
};

}  // namespace weft
