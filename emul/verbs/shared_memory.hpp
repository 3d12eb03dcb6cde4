#pragma once

#include <cstddef>
#include <cstdint>

#include "dataplane/core/pinned.hpp"
#include "dataplane/port/descriptor.hpp"

namespace weft {

/// A sparse file in memory that the engine and one program both map. It is sealed, so that the
/// program cannot shrink it under the engine.
class SharedFile {
 public:
  explicit SharedFile(std::size_t size);

  int descriptor() const { return file_.get(); }
  /// The offset of `size` bytes that have never been used.
  std::uint64_t claim(std::size_t size);

 private:
  Descriptor file_;
  std::size_t size_;
  std::size_t claimed_ = 0;
};

/// The engine's view of a piece of a SharedFile. Its memory is given back when this goes.
class SharedMemory : Pinned {
 public:
  SharedMemory(SharedFile& file, std::size_t size);
  ~SharedMemory();

  void* data() const { return data_; }
  std::uint64_t offset() const { return offset_; }
  std::size_t size() const { return size_; }

 private:
  std::size_t size_;
  std::uint64_t offset_;
  void* data_;
};

}  // namespace weft
