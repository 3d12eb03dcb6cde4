#pragma once

#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "dataplane/core/counters.hpp"
#include "dataplane/core/pinned.hpp"
#include "dataplane/wire/packet.hpp"

namespace weft {

/// Supplies the memory that packets' bodies live in.
class BufferSource : Pinned {
 public:
  virtual ~BufferSource() = default;
  /// Sets the packet's `buffer` and `body`, with room for its `body_bytes`.
  virtual void attach(Packet& packet) = 0;
  virtual void release(void* buffer) = 0;
};

/// Buffers from the heap, for fabrics that run without DPDK's environment.
BufferSource& heap_buffers();

/// Hands out packet descriptors, growing with the number in use.
class PacketPool : Pinned {
 public:
  explicit PacketPool(BufferSource& buffers = heap_buffers()) : buffers_(buffers) {}
  ~PacketPool();

  // A copy is a few wide moves, where the compiler would clear it with a slow string instruction.
  PacketPtr make() { return make(blank_); }
  /// The model is of this pool, and has no body.
  PacketPtr make(const Packet& model);
  /// The same, for RoCE with no bytes and no extended header but an acknowledgement's. The fields that such a
  /// packet does not have are left as they were.
  Packet& make_brief(const Packet& model) {
    Packet& packet = take_spare();
    std::memcpy(static_cast<void*>(&packet), &model, Packet::brief_bytes);
    ++made_;
    return packet;
  }
  /// Ends the life of one of this pool's that has no buffer.
  void recycle(Packet& packet) {
    packet.next = std::exchange(spare_, &packet);
    ++recycled_;
  }
  PacketPtr copy(const Packet& original);

  /// Gives the packet a body of this size, to be filled in.
  ByteSpan add_body(Packet& packet, std::size_t size);

  /// A packet moves to another pool as its bytes, and counts on neither side as made or recycled.
  static void hand_over(PacketPtr packet) { --packet->pool->recycled_; }
  PacketPtr take_over(const void* bytes, const std::uint8_t* body);

  /// How many packets ever entered the fabric.
  Count made() const { return made_; }
  Count in_use() const { return made_ - recycled_; }

 private:
  friend PacketRecycler;
  /// An odd number of cache lines, so that packets' busy first lines spread over all the cache's sets.
  struct Row {
    std::array<Packet, 4> packets;
    std::array<char, 64> gap;
  };

  void grow();
  /// It has its pool, and no buffer, body or frame.
  Packet& take_spare() {
    if (spare_ == nullptr) [[unlikely]]
      grow();
    return *std::exchange(spare_, spare_->next);
  }

  BufferSource& buffers_;
  std::vector<std::vector<Row>> slabs_;
  Packet* spare_ = nullptr;
  Count made_ = 0;
  Count recycled_ = 0;
  const Packet blank_{.pool = this};
};

}  // namespace weft
