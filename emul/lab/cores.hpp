#pragma once

namespace weft {

int own_core();

/// Moves the calling thread elsewhere if it is on this core, and leaves it free to run where it could before.
/// Linux often starts or wakes a thread on its waker's core, and takes some 10 ms to part the two.
void leave_core(int core);

}  // namespace weft
