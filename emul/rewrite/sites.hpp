#pragma once

#include <vector>

#include "emul/rewrite/code_map.hpp"
#include "emul/rewrite/instruction.hpp"

namespace weft {

/// Instructions in a row, one or more of them to be diverted, that can be replaced by a jump: they are long
/// enough, can run elsewhere, and nothing jumps into their midst.
using Site = std::vector<Instruction>;

/// An instruction with no room round it gives way to a short jump. That leads to a full one, which lies in a
/// site nearby, after the site's own.
struct Detour {
  Instruction diverted;
  Site by_way_of;
};

struct Sites {
  std::vector<Site> found;
  std::vector<Detour> detours;
  /// Instructions that should be diverted, and have no room nearby.
  std::vector<std::size_t> missed;
};

/// Finds the system calls and the reads of the cycle counter in a part of a file.
Sites find_sites(ByteView file, const CodeMap& map, CodeMap::Range part);

}  // namespace weft
