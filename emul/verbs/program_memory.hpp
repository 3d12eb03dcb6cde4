#pragma once

#include <sys/types.h>

#include <optional>

#include "dataplane/port/descriptor.hpp"
#include "dataplane/wire/bytes.hpp"

namespace weft {

/// Another process's memory, as a NIC would reach it by DMA. False means that it is not mapped so.
class ProgramMemory {
 public:
  explicit ProgramMemory(pid_t process) : process_(process) {}

  /// The process's own descriptor of /proc/self/mem. It is slower, and needs no right to trace the
  /// process, so it is used once the direct way has been forbidden.
  void lend(Descriptor file) { file_ = std::move(file); }

  pid_t process() const { return process_; }
  /// Whether all of the range is mapped with these rights. Nothing if the process keeps that to itself.
  std::optional<bool> is_mapped(std::uint64_t start, std::uint64_t end, bool writable) const;
  bool read(std::uint64_t address, ByteSpan into) const { return copy(false, address, into); }
  bool write(std::uint64_t address, ByteView from) const { return copy(true, address, from); }
  /// Within the process, into memory that it has yet to touch. It stops at what cannot be read.
  void copy_to_zeros(std::uint64_t start, std::uint64_t end, std::uint64_t to) const;

 private:
  bool copy(bool writing, std::uint64_t address, ByteView bytes) const;

  pid_t process_;
  Descriptor file_;
  mutable bool forbidden_ = false;
};

}  // namespace weft
