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

void PacketRecycler::operator()(Packet* packet) const {
  PacketPool& pool = *packet->pool;
  if (packet->buffer != nullptr) {
    pool.buffers_.release(packet->buffer);
    packet->buffer = nullptr;
  }
  if (packet->shared_bytes != nullptr) SharedBytes::Release{}(std::exchange(packet->shared_bytes, nullptr));
  packet->next_spare = std::exchange(pool.spare_, packet);
  ++pool.recycled_;
}

PacketPool::~PacketPool() {
  for (const std::vector<Packet>& slab : slabs_) {
    for (const Packet& packet : slab) {
      if (packet.buffer != nullptr) buffers_.release(packet.buffer);
      if (packet.shared_bytes != nullptr) SharedBytes::Release{}(packet.shared_bytes);
    }
  }
}

Packet& PacketPool::take_spare() {
  constexpr std::size_t slab_packets = 256;
  if (spare_ == nullptr) {
    for (Packet& packet : slabs_.emplace_back(slab_packets))
      packet.next_spare = std::exchange(spare_, &packet);
  }
  return *std::exchange(spare_, spare_->next_spare);
}

PacketPtr PacketPool::make() {
  ++made_;
  return PacketPtr(&(take_spare() = blank_));
}

Packet& PacketPool::open(Frame& frame) {
  Packet& packet =
      frame.is(Frame::owns_packet) ? const_cast<Packet&>(*frame.packet) : take_spare() = *frame.packet;
  packet.pool = this;
  packet.model = nullptr;
  frame.write_into(packet);
  frame.packet = &packet;
  frame.set(Frame::owns_packet);
  return packet;
}

Packet& PacketPool::open_transport(Frame& frame) {
  const Packet* model = frame.model();
  Packet& packet = open(frame);
  packet.model = model;
  packet.frame = nullptr;
  return packet;
}

Frame PacketPool::copy(const Frame& original) {
  if (!original.is(Frame::owns_packet)) return make_like(original);
  Frame frame = original;
  frame.packet = copy(*original.packet).release();
  return frame;
}

PacketPtr PacketPool::copy(const Packet& original) {
  PacketPtr packet = make();
  *packet = original;
  packet->pool = this;
  packet->model = nullptr;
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
  packet->model = nullptr;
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
