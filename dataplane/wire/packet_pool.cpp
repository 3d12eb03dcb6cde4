#include "dataplane/wire/packet_pool.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace weft {
namespace {

class HeapBuffers final : public BufferSource {
 public:
  void attach(Packet& packet) override { packet.buffer = packet.body = new std::uint8_t[packet.body_bytes]; }
  void release(void* buffer) override { delete[] static_cast<std::uint8_t*>(buffer); }
};

}  // namespace

BufferSource& heap_buffers() {
  static HeapBuffers buffers;
  return buffers;
}

[[gnu::noinline]] void PacketRecycler::operator()(Packet* packet) const {
  PacketPool& pool = *packet->pool;
  if (packet->buffer != nullptr) {
    pool.buffers_.release(packet->buffer);
    packet->buffer = nullptr;
  }
  if (packet->shared_bytes != nullptr) SharedBytes::Release{}(std::exchange(packet->shared_bytes, nullptr));
  packet->next = std::exchange(pool.spare_, packet);
  ++pool.recycled_;
}

PacketPool::~PacketPool() {
  for (const std::vector<Row>& slab : slabs_) {
    for (const Row& row : slab) {
      for (const Packet& packet : row.packets) {
        if (packet.buffer != nullptr) buffers_.release(packet.buffer);
        if (packet.shared_bytes != nullptr) SharedBytes::Release{}(packet.shared_bytes);
      }
    }
  }
}

[[gnu::noinline]] void PacketPool::grow() {
  constexpr std::size_t slab_rows = 64;
  for (Row& row : slabs_.emplace_back(slab_rows)) {
    for (Packet& packet : row.packets) packet.next = std::exchange(spare_, &packet);
  }
}

[[gnu::noinline]] void PacketPool::grow_slips() {
  constexpr std::size_t slab_slips = 1024;
  for (Slip& slip : slip_slabs_.emplace_back(slab_slips)) spare_slips_.push_back(&slip);
}

[[gnu::noinline]] Packet& PacketPool::write_out(Cargo cargo) {
  Packet& packet = take_spare();
  if (cargo.is_signal()) {
    packet = blank_;
    cargo.signal().write_into(packet);
    return packet;
  }
  cargo.slip().write_into(packet);
  packet.pool = this;
  spare_slips_.push_back(&cargo.slip());
  return packet;
}

void PacketPool::share_spare_slips(PacketPool& other) {
  constexpr std::size_t worth_moving = 4096;
  auto [poor, rich] = std::minmax({&spare_slips_, &other.spare_slips_},
                                  [](const auto* a, const auto* b) { return a->size() < b->size(); });
  const std::size_t moved = (rich->size() - poor->size()) / 2;
  if (moved < worth_moving) return;
  poor->insert(poor->end(), rich->end() - static_cast<std::ptrdiff_t>(moved), rich->end());
  rich->resize(rich->size() - moved);
}

[[gnu::noinline]] PacketPtr PacketPool::make(const Packet& model) {
  Packet* packet = &take_spare();
  *packet = model;
  ++made_;
  return PacketPtr(packet);
}

[[gnu::noinline]] PacketPtr PacketPool::copy(const Packet& original) {
  PacketPtr packet = make();
  *packet = original;
  packet->pool = this;
  packet->label = 0;
  packet->buffer = packet->frame = packet->body = nullptr;
  packet->shared_bytes = nullptr;
  if (original.frame != nullptr) {
    packet->frame = add_body(*packet, original.frame_size).data();
    std::copy_n(original.frame, original.frame_size, packet->frame);
    packet->body = original.body != nullptr ? packet->frame + (original.body - original.frame) : nullptr;
    packet->body_bytes = original.body_bytes;
  } else if (original.body != nullptr) {
    std::copy_n(original.body, original.body_bytes, add_body(*packet, original.body_bytes).begin());
  }
  return packet;
}

PacketPtr PacketPool::take_over(const void* bytes, const std::uint8_t* body) {
  Packet* packet = &take_spare();
  std::memcpy(static_cast<void*>(packet), bytes, sizeof(Packet));
  packet->pool = this;
  packet->buffer = packet->frame = nullptr;
  packet->shared_bytes = nullptr;
  if (std::exchange(packet->body, nullptr) != nullptr)
    std::copy_n(body, packet->body_bytes, add_body(*packet, packet->body_bytes).begin());
  return PacketPtr(packet);
}

ByteSpan PacketPool::add_body(Packet& packet, std::size_t size) {
  packet.body_bytes = static_cast<std::uint16_t>(size);
  if (size > 0) buffers_.attach(packet);
  return packet.bytes();
}

}  // namespace weft
