#pragma once

#include <deque>
#include <map>

#include "dataplane/switch/packet_ring.hpp"

namespace weft {

/// What waits for one port and priority: in order of arrival, or in a virtual output queue for each
/// ingress port. Those take turns, a frame each.
class EgressQueue {
 public:
  bool empty() const { return bytes_ == 0; }
  Bytes bytes() const { return bytes_; }

  void push(PacketPtr packet, bool by_ingress) {
    bytes_ += packet->frame_bytes;
    by_ingress ? push_separate(std::move(packet)) : common_.push(std::move(packet));
  }

  PacketPtr pop() {
    PacketPtr packet = common_.empty() ? pop_separate() : common_.pop();
    bytes_ -= packet->frame_bytes;
    return packet;
  }

  /// The latest to arrive. Null if there is none, or if frames wait by ingress port.
  Packet* last() { return common_.empty() ? nullptr : &common_.back(); }
  PacketPtr take_last() {
    bytes_ -= common_.back().frame_bytes;
    return common_.pop_back();
  }

  [[gnu::always_inline]] void fetch_front() const {
    if (!common_.empty()) common_.fetch_front();
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    common_.for_each(visit);
    if (!separate_) return;
    for (const PacketRing* queue : separate_->turns) queue->for_each(visit);
  }

  std::size_t count() const {
    std::size_t total = 0;
    for_each([&total](const Packet& /*packet*/) { ++total; });
    return total;
  }

 private:
  struct Separate {
    std::map<std::uint16_t, PacketRing> queues;
    std::deque<PacketRing*> turns;
  };

  [[gnu::noinline]] void push_separate(PacketPtr packet) {
    if (!separate_) separate_ = std::make_unique<Separate>();
    PacketRing& queue = separate_->queues[packet->ingress];
    if (queue.empty()) separate_->turns.push_back(&queue);
    queue.push(std::move(packet));
  }

  [[gnu::noinline]] PacketPtr pop_separate() {
    PacketRing* queue = separate_->turns.front();
    separate_->turns.pop_front();
    PacketPtr packet = queue->pop();
    if (!queue->empty()) separate_->turns.push_back(queue);
    return packet;
  }

  PacketRing common_;
  Bytes bytes_ = 0;
  std::unique_ptr<Separate> separate_;
};

}  // namespace weft
