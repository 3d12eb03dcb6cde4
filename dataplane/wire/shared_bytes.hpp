#pragma once

#include <cstdint>
#include <memory>

#include "dataplane/core/pinned.hpp"

namespace weft {

/// A stretch of a message's bytes, in which several packets have their bodies. It lasts while anyone holds
/// it, and all who do are on one thread.
class SharedBytes : Pinned {
 public:
  struct Release {
    void operator()(SharedBytes* bytes) const {
      if (--bytes->holders_ == 0) delete bytes;
    }
  };
  using Hold = std::unique_ptr<SharedBytes, Release>;

  static Hold make(std::size_t size) { return (new SharedBytes(size))->hold(); }
  Hold hold() {
    ++holders_;
    return Hold(this);
  }

  std::uint8_t* bytes() const { return bytes_.get(); }

 private:
  explicit SharedBytes(std::size_t size) : bytes_(std::make_unique_for_overwrite<std::uint8_t[]>(size)) {}

  std::unique_ptr<std::uint8_t[]> bytes_;
  std::uint32_t holders_ = 0;
};

}  // namespace weft
