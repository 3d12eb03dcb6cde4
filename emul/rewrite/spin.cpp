#include "emul/rewrite/spin.hpp"

#include <algorithm>
#include <vector>

#include "emul/rewrite/instruction.hpp"

namespace weft {
namespace {

constexpr std::size_t longest_loop = 24;

/// Whether going round again changes nothing: no register is worked out from its own earlier value. A loop
/// that pauses has said that it is waiting, and may count its turns.
bool comes_to_nothing(const std::vector<Effects>& loop) {
  if (std::ranges::any_of(loop, &Effects::pauses)) return true;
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

  bool finds_spin_from(std::int64_t place) {
    if (!path_.empty() && place == static_cast<std::int64_t>(start_)) return comes_to_nothing(path_);
    if (path_.size() == longest_loop || place < 0 || ++steps_ > 1000) return false;
    const std::optional<Instruction> next = decode(code_, place);
    if (!next || next->must_be_diverted() || next->kind == Instruction::Kind::fixed) return false;
    const Effects effects = effects_of(code_, *next);
    if (effects.stores) return false;
    path_.push_back(effects);
    const bool found = (next->target && finds_spin_from(*next->target)) ||
                       (next->falls_through() && finds_spin_from(static_cast<std::int64_t>(next->end())));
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

bool spins_at(ByteView code, std::size_t place) {
  return LoopSearch(code, place).finds_spin_from(static_cast<std::int64_t>(place));
}

}  // namespace weft
