#include "emul/verbs/program_memory.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <string>
#include <vector>

namespace weft {

std::optional<bool> ProgramMemory::is_mapped(std::uint64_t start, std::uint64_t end, bool writable) const {
  std::ifstream maps("/proc/" + std::to_string(process_) + "/maps");
  if (!maps) return std::nullopt;
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  char dash = 0;
  for (std::string rest;
       start < end && maps >> std::hex >> from >> dash >> to >> std::ws && std::getline(maps, rest);) {
    if (to <= start) continue;
    if (from > start || !rest.starts_with(writable ? "rw" : "r")) return false;
    start = to;
  }
  return start >= end;
}

void ProgramMemory::copy_to_zeros(std::uint64_t start, std::uint64_t end, std::uint64_t to) const {
  std::vector<std::uint8_t> batch(64 << 10);
  for (std::uint64_t at = start; at < end; at += batch.size()) {
    batch.resize(std::min<std::uint64_t>(batch.size(), end - at));
    if (!read(at, batch)) return;
    if (std::ranges::any_of(batch, std::identity())) write(to + (at - start), batch);
  }
}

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
