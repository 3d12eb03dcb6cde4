#include "emul/rewrite/spin.hpp"

#include <algorithm>
#include <vector>

#include "emul/rewrite/instruction.hpp"

namespace weft {
namespace {

using plan::Spin;

constexpr std::size_t longest_loop = 24;
constexpr std::size_t longest_storing_loop = 12;

using Loop = std::vector<Effects>;

std::uint64_t with_bits(std::uint64_t mask, std::uint64_t bits, bool set) {
  return set ? mask | bits : mask & ~bits;
}

/// Follows the registers that differ from one round to the next, while memory stays as it is.
class Changes {
 public:
  explicit Changes(const Loop& loop)
      : stack_changes_(
            std::ranges::any_of(loop, [](const Effects& step) { return step.stores && step.uses_stack; })) {
    for (const Effects& step : loop) changing_ |= step.writes;
    for (std::size_t round = 0; round < loop.size(); ++round) {
      for (const Effects& step : loop) follow(step);
    }
  }

  void follow(const Effects& step) {
    changing_ = with_bits(changing_, step.writes, changes(step.reads) || (step.uses_stack && stack_changes_));
    loaded_ = with_bits(loaded_, step.writes, step.loads || (step.reads & loaded_) != 0);
  }
  bool changes(std::uint64_t registers = UINT64_MAX) const { return (registers & changing_) != 0; }
  bool shows_memory(std::uint64_t registers) const {
    return (registers & loaded_) != 0 && !changes(registers);
  }

 private:
  bool stack_changes_;
  std::uint64_t changing_ = 0;
  std::uint64_t loaded_ = 0;
};

/// Whether it keeps to the same places in memory, and one of them decides a branch.
bool watches_memory(const Loop& loop) {
  Changes changes(loop);
  bool watches = false;
  for (const Effects& step : loop) {
    if (changes.changes(step.addresses_by)) return false;
    watches = watches || (step.branches && changes.shows_memory(step.reads));
    changes.follow(step);
  }
  return watches;
}

class LoopSearch {
 public:
  LoopSearch(ByteView code, std::size_t start) : code_(code), start_(start) {}

  /// Gives the most that any path shows.
  Spin spin_from(std::int64_t place, bool pauses = false) {
    const bool stores = std::ranges::any_of(path_, &Effects::stores);
    if (!path_.empty() && place == static_cast<std::int64_t>(start_)) {
      if (stores || (!pauses && Changes(path_).changes()))
        return watches_memory(path_) ? Spin::watchful : Spin::none;
      return std::ranges::none_of(path_, &Effects::branches) ? Spin::endless
             : pauses                                        ? Spin::declared
                                                             : Spin::possible;
    }
    if (path_.size() >= (stores ? longest_storing_loop : longest_loop) || place < 0 || ++steps_ > 1000)
      return Spin::none;
    const std::optional<Instruction> next = decode(code_, place);
    if (!next || next->must_be_diverted() || next->kind == Instruction::Kind::fixed) return Spin::none;
    pauses = pauses || next->kind == Instruction::Kind::pause;
    path_.push_back(effects_of(code_, *next));
    Spin found = next->target ? spin_from(*next->target, pauses) : Spin::none;
    if (next->falls_through())
      found = std::max(found, spin_from(static_cast<std::int64_t>(next->end()), pauses));
    path_.pop_back();
    return found;
  }

 private:
  ByteView code_;
  std::size_t start_;
  Loop path_;
  unsigned steps_ = 0;
};

}  // namespace

Spin spin_at(ByteView code, std::size_t place) {
  return LoopSearch(code, place).spin_from(static_cast<std::int64_t>(place));
}

}  // namespace weft
