#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "dataplane/core/counters.hpp"
#include "dataplane/core/pinned.hpp"
#include "dataplane/wire/frame.hpp"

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

/// Hands out packets, growing with the number in use, and counts the frames that enter and leave the fabric.
class PacketPool : Pinned {
 public:
  explicit PacketPool(BufferSource& buffers = heap_buffers()) : buffers_(buffers) {}
  ~PacketPool();

  PacketPtr make();
  PacketPtr copy(const Packet& original);

  /// Another frame like one that shares its packet. It may end its life in another pool.
  Frame make_like(const Frame& model) {
    ++made_;
    return model;
  }
  Frame copy(const Frame& original);
  void recycle(const Frame& frame) {
    if (frame.is(Frame::owns_packet)) return PacketRecycler{}(const_cast<Packet*>(frame.packet));
    ++recycled_;
  }

  /// Gives a frame a packet of its own, which is up to date but for MAC addresses. After changing any field
  /// that the frame has too, call Frame::read_packet().
  Packet& open(Frame& frame);
  /// The same, for one who writes only what follows the base transport header, on which no route depends.
  Packet& open_transport(Frame& frame);
  /// The same, for one who takes the packet and has no more use for the frame.
  PacketPtr unwrap(Frame frame) { return PacketPtr(&open(frame)); }

  /// Gives the packet a body of this size, to be filled in.
  ByteSpan add_body(Packet& packet, std::size_t size);

  /// A packet moves to another pool as its bytes, and counts on neither side as made or recycled.
  static void hand_over(const Frame& frame) {
    PacketPool& pool = *frame.packet->pool;
    pool.recycle(frame);
    --pool.recycled_;
  }
  PacketPtr take_over(const void* bytes, const std::uint8_t* body);
  /// For one that will not enter the fabric after all.
  void withdraw(PacketPtr packet) {
    packet.reset();
    --made_;
    --recycled_;
  }

  /// How many packets ever entered the fabric.
  Count made() const { return made_; }
  Count in_use() const { return made_ - recycled_; }

 private:
  friend PacketRecycler;

  Packet& take_spare();

  BufferSource& buffers_;
  std::vector<std::vector<Packet>> slabs_;
  Packet* spare_ = nullptr;
  Count made_ = 0;
  Count recycled_ = 0;
  const Packet blank_{.pool = this};
};

}  // namespace weft
