#include "emul/verbs/program_memory.hpp"

#include <sys/uio.h>

namespace weft {
namespace {

bool copy(decltype(&process_vm_readv) call, pid_t process, std::uint64_t address, ByteView bytes) {
  const iovec ours{const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
  const iovec theirs{reinterpret_cast<void*>(address), bytes.size()};  // NOLINT(performance-no-int-to-ptr)
  return call(process, &ours, 1, &theirs, 1, 0) == static_cast<ssize_t>(bytes.size());
}

}  // namespace

bool ProgramMemory::read(std::uint64_t address, ByteSpan into) const {
  return copy(process_vm_readv, process_, address, into);
}

bool ProgramMemory::write(std::uint64_t address, ByteView from) const {
  return copy(process_vm_writev, process_, address, from);
}

}  // namespace weft
