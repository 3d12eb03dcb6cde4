#include "dataplane/core/error.hpp"

#include <cerrno>
#include <cstring>

namespace weft {

void throw_errno(const std::string& action) {
  const char* cause = std::strerror(errno);
  throw MachineError("cannot " + action + ": " + cause);
}

}  // namespace weft
