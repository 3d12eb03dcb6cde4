#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "dataplane/core/counters.hpp"
#include "dataplane/core/pinned.hpp"
#include "dataplane/wire/slip.hpp"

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
  PacketPtr copy(const Packet& original);

  /// A slip counts as a packet. It may end its life in another pool.
  Slip& make_slip() {
    if (spare_slips_.empty()) [[unlikely]]
      grow_slips();
    Slip& slip = *spare_slips_.back();
    spare_slips_.pop_back();
    ++made_;
    return slip;
  }

  void recycle(Slip& slip) {
    spare_slips_.push_back(&slip);
    ++recycled_;
  }

  /// So does a signal.
  Cargo make_signal(PauseSignal signal) {
    ++made_;
    return Cargo(signal);
  }
  void recycle_signal() { ++recycled_; }

  /// The packet, or a new one in place of what stands in for it.
  Packet& unfold(Cargo cargo) { return cargo.is_packet() ? cargo.packet() : write_out(cargo); }

  /// Where traffic runs one way, slips pile up in one pool while another keeps making more.
  void share_spare_slips(PacketPool& other);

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
  void grow_slips();
  Packet& write_out(Cargo cargo);
  Packet& take_spare() {
    if (spare_ == nullptr) [[unlikely]]
      grow();
    return *std::exchange(spare_, spare_->next);
  }

  BufferSource& buffers_;
  std::vector<std::vector<Row>> slabs_;
  std::vector<std::vector<Slip>> slip_slabs_;
  std::vector<Slip*> spare_slips_;
  Packet* spare_ = nullptr;
  Count made_ = 0;
  Count recycled_ = 0;
  const Packet blank_{.pool = this};
};

}  // namespace weft
