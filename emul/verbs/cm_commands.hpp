#pragma once

#include "emul/verbs/commands.hpp"

namespace weft {

/// Carries out what a program wrote to /dev/infiniband/rdma_cm. Throws a Refusal.
Outcome run_cm_command(Process& process, const std::shared_ptr<EventFile>& file, ByteView written);

/// Destroys the identifiers of a file that has been closed.
void close_cm_file(Process& process, const std::shared_ptr<EventFile>& file);

}  // namespace weft
