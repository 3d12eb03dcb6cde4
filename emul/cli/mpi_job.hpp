#pragma once

#include <memory>

#include "emul/lab/ranks.hpp"

namespace weft {

/// The ranks of the job, if Open MPI's mpirun started this process among others. Otherwise it is alone.
std::unique_ptr<Ranks> join_ranks();

}  // namespace weft
