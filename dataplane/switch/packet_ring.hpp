#pragma once

#include <algorithm>
#include <memory>

#include "dataplane/wire/packet.hpp"

namespace weft {

/// A packet in a switch's queue. It leaves the cache while it waits, so all that a routine one needs to go on
/// is kept beside it.
struct Waiting {
  Packet* packet;
  std::uint32_t account;  // its SharedBuffer::place()
  std::uint16_t frame_bytes;
  /// It is routine, and that account alone is charged for it. Only then do the other two count.
  bool is_plain;
  bool is_data;
};

/// A first-in, first-out queue that grows as needed. Packets left in it at the end go with their pool.
class PacketRing {
 public:
  bool empty() const { return head_ == tail_; }

  /// Returns the place for one more.
  Waiting& extend() {
    if (tail_ - head_ == mask_) [[unlikely]]
      grow();
    Waiting& place = slot(tail_++);
    __builtin_prefetch(&place + ahead, 1);
    return place;
  }

  const Waiting& front() const { return slot(head_); }
  const Waiting& back() const { return slot(tail_ - 1); }

  void pop() { __builtin_prefetch(&slot(head_++) + ahead); }

  void pop_back() { --tail_; }

  /// The next that come go to its start, which is then most likely in the cache. It must be empty.
  void rewind() { head_ = tail_ = 0; }

  /// The memory of the first that waits, or else of the next to come.
  const void* front_place() const { return slots_.get() + (head_ & mask_); }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (std::uint32_t i = head_; i != tail_; ++i) visit(*slot(i).packet);
  }

 private:
  static constexpr std::uint32_t ahead = 4;

  Waiting& slot(std::uint32_t index) const { return slots_[index & mask_]; }

  [[gnu::noinline]] void grow() {
    const std::uint32_t mask = std::max(7U, 2 * mask_ + 1);
    auto larger = std::make_unique_for_overwrite<Waiting[]>(mask + 1);
    for (std::uint32_t i = head_; i != tail_; ++i) larger[i & mask] = slot(i);
    slots_ = std::move(larger);
    mask_ = mask;
  }

  std::unique_ptr<Waiting[]> slots_;
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
  std::uint32_t mask_ = 0;  // one place always stays free
};

}  // namespace weft
