#pragma once

#include <deque>
#include <map>

#include "dataplane/core/fifo.hpp"
#include "dataplane/switch/shortcuts.hpp"

namespace weft {

/// What waits for one port and priority: in order of arrival, or in a virtual output queue for each
/// ingress port. Those take turns, a frame each. Packets left in it at the end go with their pool.
class alignas(64) EgressQueue {
 public:
  /// A packet that came by a shortcut can also leave by it, without being fetched into the cache.
  struct Waiting {
    Cargo cargo;
    Shortcut* shortcut;

    Packet& write_out() {
      if (shortcut != nullptr) cargo = Cargo(shortcut->write_into(cargo));
      return cargo.packet();
    }
  };

  /// No queue up to this length is marked.
  Bytes least_marked = 0;
  Bytes peak = 0;
  bool by_ingress = false;

  bool empty() const { return bytes_ == 0; }
  Bytes bytes() const { return bytes_; }

  void push(PacketPtr packet) {
    Packet& added = *packet.release();
    push({Cargo(added), nullptr}, added.frame_bytes, added.ingress);
  }

  void push(Cargo cargo, Shortcut& shortcut) {
    push({cargo, &shortcut}, shortcut.frame_bytes, shortcut.ingress);
  }

  PacketPtr pop() {
    constexpr std::uint32_t ahead = 3;
    if (!common_.empty()) __builtin_prefetch(common_.towards(ahead).cargo.data(), 1);
    Packet& first = (common_.empty() ? pop_separate() : common_.pop()).write_out();
    bytes_ -= first.frame_bytes;
    return PacketPtr(&first);
  }

  /// Whether pop_by_shortcut() may stand for pop().
  bool starts_with_shortcut() const { return !common_.empty() && common_.front().shortcut != nullptr; }

  Waiting pop_by_shortcut() {
    const Waiting first = common_.pop();
    bytes_ -= first.shortcut->frame_bytes;
    return first;
  }

  /// The latest to arrive. Null if there is none, or if frames wait by ingress port.
  Packet* last() { return common_.empty() ? nullptr : &common_.back().write_out(); }

  PacketPtr take_last() {
    Packet& taken = common_.pop_back().write_out();
    bytes_ -= taken.frame_bytes;
    return PacketPtr(&taken);
  }

  /// As Fifo's.
  void rewind() { common_.rewind(); }
  const void* front_place() const { return common_.front_place(); }

  /// Its packets will leave the ordinary way.
  void forget_shortcuts() {
    for_each_waiting([](Waiting& each) { each = {Cargo(each.write_out()), nullptr}; });
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    for_each_waiting([&visit](Waiting& each) { visit(std::as_const(each.write_out())); });
  }

  std::size_t count() const {
    std::size_t total = 0;
    for_each_waiting([&total](const Waiting& /*each*/) { ++total; });
    return total;
  }

 private:
  struct Separate {
    std::map<std::uint16_t, Fifo<Waiting>> queues;
    std::deque<Fifo<Waiting>*> turns;
  };

  void push(Waiting added, Bytes size, std::uint16_t ingress) {
    bytes_ += size;
    peak = greater(peak, bytes_);
    if (by_ingress) [[unlikely]]
      return push_separate(added, ingress);
    common_.push(added);
  }

  [[gnu::noinline]] void push_separate(Waiting added, std::uint16_t ingress) {
    if (!separate_) separate_ = std::make_unique<Separate>();
    Fifo<Waiting>& queue = separate_->queues[ingress];
    if (queue.empty()) separate_->turns.push_back(&queue);
    queue.push(added);
  }

  [[gnu::noinline]] Waiting pop_separate() {
    Fifo<Waiting>* queue = separate_->turns.front();
    separate_->turns.pop_front();
    const Waiting first = queue->pop();
    if (!queue->empty()) separate_->turns.push_back(queue);
    return first;
  }

  template <typename Visit>
  void for_each_waiting(Visit visit) const {
    common_.for_each(visit);
    if (!separate_) return;
    for (const Fifo<Waiting>* queue : separate_->turns) queue->for_each(visit);
  }

  Fifo<Waiting> common_;
  Bytes bytes_ = 0;
  std::unique_ptr<Separate> separate_;
};

}  // namespace weft
