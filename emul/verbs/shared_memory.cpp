#include "emul/verbs/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "dataplane/core/error.hpp"

namespace weft {
namespace {

std::size_t whole_pages(std::size_t size) {
  const auto page = static_cast<std::size_t>(getpagesize());
  return (size + page - 1) / page * page;
}

}  // namespace

SharedFile::SharedFile(std::size_t size)
    : file_(checked(memfd_create("weft", MFD_CLOEXEC | MFD_ALLOW_SEALING), "make shared memory")),
      size_(whole_pages(size)) {
  checked(ftruncate(file_.get(), static_cast<off_t>(size_)), "size shared memory");
  checked(fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL), "seal shared memory");
}

std::uint64_t SharedFile::claim(std::size_t size) {
  if (size > size_ - claimed_) throw MachineError("a program has used up its shared memory");
  return std::exchange(claimed_, claimed_ + size);
}

SharedMemory::SharedMemory(SharedFile& file, std::size_t size)
    : size_(whole_pages(size)),
      offset_(file.claim(size_)),
      data_(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(),
                 static_cast<off_t>(offset_))) {
  if (data_ == MAP_FAILED) throw_errno("map shared memory");
}

SharedMemory::~SharedMemory() {
  madvise(data_, size_, MADV_REMOVE);
  munmap(data_, size_);
}

}  // namespace weft
