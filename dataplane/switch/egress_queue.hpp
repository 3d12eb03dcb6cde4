#pragma once

#include <deque>
#include <map>

#include "dataplane/switch/packet_ring.hpp"

namespace weft {

/// What waits for one port and priority: in order of arrival, or in a virtual output queue for each
/// ingress port. Those take turns, a frame each.
class alignas(64) EgressQueue {
 public:
  /// No queue up to this length is marked.
  Bytes least_marked = 0;
  bool by_ingress = false;

  bool empty() const { return bytes_ == 0; }
  Bytes bytes() const { return bytes_; }

  /// Returns its length.
  Bytes push(const Waiting& added, std::uint16_t ingress) {
    Waiting& place = (by_ingress ? separate_ring(ingress) : common_).extend();
    // Member by member: a wide copy of one that was just made would stall until its narrow stores had landed.
    place.packet = added.packet;
    place.account = added.account;
    place.frame_bytes = added.frame_bytes;
    place.is_plain = added.is_plain;
    place.is_data = added.is_data;
    return bytes_ += added.frame_bytes;
  }

  Waiting pop() { return common_.empty() ? pop_separate() : pop_common(); }

  /// Whether pop_common() may stand for pop(), and would give a plain one.
  bool starts_plainly() const { return !common_.empty() && common_.front().is_plain; }
  Waiting pop_common() { return pop_from(common_); }

  /// The latest to arrive. Null if there is none, or if frames wait by ingress port.
  Packet* last() { return common_.empty() ? nullptr : common_.back().packet; }

  PacketPtr take_last() {
    const Waiting taken = common_.back();
    common_.pop_back();
    bytes_ -= taken.frame_bytes;
    return PacketPtr(taken.packet);
  }

  /// As PacketRing's.
  void rewind() { common_.rewind(); }
  const void* front_place() const { return common_.front_place(); }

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

  Waiting pop_from(PacketRing& ring) {
    const Waiting first = ring.front();
    ring.pop();
    bytes_ -= first.frame_bytes;
    return first;
  }

  [[gnu::noinline]] PacketRing& separate_ring(std::uint16_t ingress) {
    if (!separate_) separate_ = std::make_unique<Separate>();
    PacketRing& queue = separate_->queues[ingress];
    if (queue.empty()) separate_->turns.push_back(&queue);
    return queue;
  }

  [[gnu::noinline]] Waiting pop_separate() {
    PacketRing* queue = separate_->turns.front();
    separate_->turns.pop_front();
    const Waiting first = pop_from(*queue);
    if (!queue->empty()) separate_->turns.push_back(queue);
    return first;
  }

  PacketRing common_;
  Bytes bytes_ = 0;
  std::unique_ptr<Separate> separate_;
};

}  // namespace weft
