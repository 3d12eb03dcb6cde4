#pragma once

#include <sys/types.h>

#include "dataplane/wire/bytes.hpp"

namespace weft {

/// Another process's memory, as a NIC would reach it by DMA. False means that it is not mapped so.
class ProgramMemory {
 public:
  explicit ProgramMemory(pid_t process) : process_(process) {}

  bool read(std::uint64_t address, ByteSpan into) const;
  bool write(std::uint64_t address, ByteView from) const;

 private:
  pid_t process_;
};

}  // namespace weft
