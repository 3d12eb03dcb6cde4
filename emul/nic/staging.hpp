#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>

// A copy from or to another process costs a system call, so a message's memory is reached in batches. Like a
// NIC's DMA, that may happen at any time between a message's start and its completion.

namespace weft {

/// Bytes of a message, held only while it is under way.
class Staging {
 public:
  void forget() {
    bytes_.reset();
    held_ = 0;
  }

 protected:
  static constexpr std::uint32_t batch_bytes = 64 << 10;

  std::uint8_t* bytes() {
    if (!bytes_) bytes_ = std::make_unique_for_overwrite<std::uint8_t[]>(batch_bytes);
    return bytes_.get();
  }

  std::uint64_t start_ = 0;
  std::uint32_t held_ = 0;

 private:
  std::unique_ptr<std::uint8_t[]> bytes_;
};

class ReadAhead : public Staging {
 public:
  /// Reads from `at` on, where the message has `left` bytes to go. `load(size, into)` fetches from there.
  template <typename Load>
  bool read(std::uint64_t at, std::uint32_t size, std::uint32_t left, std::uint8_t* into, Load load) {
    if (at < start_ || at + size > start_ + held_) {
      held_ = 0;
      if (size == left) return load(size, into);
      if (!load(std::min(left, batch_bytes), bytes())) return false;
      start_ = at;
      held_ = std::min(left, batch_bytes);
    }
    std::memcpy(into, bytes() + (at - start_), size);
    if (size == left) forget();
    return true;
  }
};

class WriteBehind : public Staging {
 public:
  /// Takes a message's packets in order. `store(offset, size, from)` has had them all once `last` is taken.
  template <typename Store>
  bool write(std::uint64_t offset, std::uint32_t size, const std::uint8_t* from, bool last, Store store) {
    if (from == nullptr && size > 0) return store(offset, size, from);
    if (offset != start_ + held_ || held_ == 0) {
      start_ = offset;
      held_ = 0;
      if (last) return size == 0 || store(offset, size, from);
    }
    std::copy_n(from, size, bytes() + held_);
    held_ += size;
    if (!last && held_ + size <= batch_bytes) return true;
    const bool stored = store(start_, held_, bytes());
    held_ = 0;
    if (last) forget();
    return stored;
  }
};

}  // namespace weft
