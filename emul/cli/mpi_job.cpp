#include "emul/cli/mpi_job.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "dataplane/core/error.hpp"
#include "emul/host/installation.hpp"

namespace weft {

std::unique_ptr<Ranks> join_ranks() {
  const char* size = std::getenv("OMPI_COMM_WORLD_SIZE");
  if (size == nullptr || std::atoi(size) < 2) return std::make_unique<Ranks>();
  // Open MPI's own plug-ins look for its symbols globally.
  void* module = dlopen((library_folder() + "/libweft-mpi.so").c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* join = module != nullptr ? dlsym(module, "weft_join_ranks") : nullptr;
  if (join == nullptr) {
    throw MachineError(std::string("this Weft cannot run under mpirun (") + dlerror() +
                       "); install libopenmpi-dev and build it again");
  }
  return std::unique_ptr<Ranks>(reinterpret_cast<Ranks* (*)()>(join)());
}

}  // namespace weft
