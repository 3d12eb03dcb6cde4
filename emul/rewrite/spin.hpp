#pragma once

#include "dataplane/wire/bytes.hpp"
#include "emul/rewrite/plan.hpp"

namespace weft {

/// Whether the instruction at `place` is part of a loop that may only watch memory, so that nothing but a
/// write by another can end it.
plan::Spin spin_at(ByteView code, std::size_t place);

}  // namespace weft
