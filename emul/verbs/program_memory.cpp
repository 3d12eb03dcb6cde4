#include "emul/verbs/program_memory.hpp"

#include <sys/uio.h>

#include <cerrno>

namespace weft {

bool ProgramMemory::copy(bool writing, std::uint64_t address, ByteView bytes) const {
  const iovec ours{const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
  if (!forbidden_) {
    const iovec theirs{reinterpret_cast<void*>(address), bytes.size()};  // NOLINT(performance-no-int-to-ptr)
    const ssize_t copied =
        (writing ? process_vm_writev : process_vm_readv)(process_, &ours, 1, &theirs, 1, 0);
    forbidden_ = copied < 0 && (errno == EPERM || errno == ENOSYS || errno == EACCES);
    if (!forbidden_) return copied == std::ssize(bytes);
  }
  return (writing ? pwritev : preadv)(file_.get(), &ours, 1, static_cast<off_t>(address)) ==
         std::ssize(bytes);
}

}  // namespace weft
