#pragma once

#include <memory>

#include "dataplane/wire/packet.hpp"

namespace weft {

/// A first-in, first-out queue that grows as needed. A packet leaves the cache while it waits in a long one,
/// and a ring, unlike a list, can fetch it back several turns ahead. Packets left in it at the end go with
/// their pool.
class PacketRing {
 public:
  bool empty() const { return head_ == tail_; }

  void push(PacketPtr packet) {
    if (tail_ - head_ == room_) [[unlikely]]
      grow();
    slot(tail_++) = packet.release();
  }
  PacketPtr pop() {
    fetch(ahead);
    return PacketPtr(slot(head_++));
  }
  Packet& back() const { return *slot(tail_ - 1); }
  PacketPtr pop_back() { return PacketPtr(slot(--tail_)); }
  /// Fetches those that pop() takes to be on their way. It must not be empty.
  [[gnu::always_inline]] void fetch_front() const {
    for (std::uint32_t i = 0; i < ahead; ++i) fetch(i);
    __builtin_prefetch(&slot(tail_), 1);
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (std::uint32_t i = head_; i != tail_; ++i) visit(*slot(i));
  }

 private:
  static constexpr std::uint32_t ahead = 4;

  Packet*& slot(std::uint32_t index) const { return slots_[index & (room_ - 1)]; }
  // GCC drops the call of a function that only prefetches, unless it is inlined first.
  [[gnu::always_inline]] void fetch(std::uint32_t place) const {
    __builtin_prefetch(slot(head_ + std::min(place, tail_ - head_ - 1)), 1);
  }
  [[gnu::noinline]] void grow() {
    const std::uint32_t room = std::max(2 * ahead, 2 * room_);
    auto larger = std::make_unique<Packet*[]>(room);
    for (std::uint32_t i = head_; i != tail_; ++i) larger[i & (room - 1)] = slot(i);
    slots_ = std::move(larger);
    room_ = room;
  }

  std::unique_ptr<Packet*[]> slots_;
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
  std::uint32_t room_ = 0;
};

}  // namespace weft
