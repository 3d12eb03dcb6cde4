#pragma once

#include "emul/time/picoseconds.hpp"

namespace weft {

/// How long a signal keeps a thread from its work, which is far longer in a virtual machine. That is measured
/// by the gaps in a loop that reads the clock, in about 2 ms. It is 0 where no timer can be made.
Picoseconds measure_poke_cost();

}  // namespace weft
