#include "emul/rewrite/spin.hpp"

#include <algorithm>
#include <vector>

#include "emul/rewrite/instruction.hpp"

namespace weft {
namespace {

using plan::Spin;

constexpr std::size_t longest_loop = 24;

/// Whether going round again changes nothing: no register is worked out from its own earlier value.
bool comes_to_nothing(const std::vector<Effects>& loop) {
  std::uint64_t changing = 0;
  for (const Effects& step : loop) changing |= step.writes;
  for (std::size_t turn = 0; turn < loop.size(); ++turn) {
    for (const Effects& step : loop)
      changing = (step.reads & changing) != 0 ? changing | step.writes : changing & ~step.writes;
  }
  return changing == 0;
}

class LoopSearch {
 public:
  LoopSearch(ByteView code, std::size_t start) : code_(code), start_(start) {}

  /// Gives the most that any path shows.
  Spin spin_from(std::int64_t place, bool pauses = false, bool branches = false) {
    if (!path_.empty() && place == static_cast<std::int64_t>(start_)) {
      if (!pauses && !comes_to_nothing(path_)) return Spin::none;
      return !branches ? Spin::endless : pauses ? Spin::declared : Spin::possible;
    }
    if (path_.size() == longest_loop || place < 0 || ++steps_ > 1000) return Spin::none;
    const std::optional<Instruction> next = decode(code_, place);
    if (!next || next->must_be_diverted() || next->kind == Instruction::Kind::fixed) return Spin::none;
    const Effects effects = effects_of(code_, *next);
    if (effects.stores) return Spin::none;
    pauses = pauses || next->kind == Instruction::Kind::pause;
    branches = branches || next->kind == Instruction::Kind::branch;
    path_.push_back(effects);
    Spin found = next->target ? spin_from(*next->target, pauses, branches) : Spin::none;
    if (next->falls_through())
      found = std::max(found, spin_from(static_cast<std::int64_t>(next->end()), pauses, branches));
    path_.pop_back();
    return found;
  }

 private:
  ByteView code_;
  std::size_t start_;
  std::vector<Effects> path_;
  unsigned steps_ = 0;
};

}  // namespace

Spin spin_at(ByteView code, std::size_t place) {
  return LoopSearch(code, place).spin_from(static_cast<std::int64_t>(place));
}

}  // namespace weft
