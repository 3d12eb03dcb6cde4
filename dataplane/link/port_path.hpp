#pragma once

#include "dataplane/link/node.hpp"

// A routine packet's way through a plain port. Each kind of node compiles it into one function with its own
// part of the way. All that is rare is in port.cpp, which gives the same results for routine packets too.
//
// The owner has two functions for this. Each does all that the ordinary way would, or nothing and says so.
//   bool take_routine(step, port, packet)      as Port::accept()
//   bool send_routine(step, port, priority)    as Node::dequeue() and Port::launch()

namespace weft {

/// Stands in for a Sweeper::Step, in or outside a sweep.
class PlainStep {
 public:
  explicit PlainStep(const Node& node) : node_(node), now_(node.now()) {}

  Time now() const { return now_; }
  void follow_with(const Event& event) const { node_.world().scheduler.push(event, node_.number()); }
  static bool try_post(const Event& /*event*/, std::uint32_t /*node*/) { return false; }

 private:
  const Node& node_;
  Time now_;
};

template <Fetching fetching, typename Owner>
void Port::run_turn(Owner& owner, Sweeper& sweeper) {
  sweeper.run_turn<fetching>([&owner](Sweeper::Step step, EventTarget& target, void* data) {
    if (!target.is_port()) [[unlikely]]
      return target.on_event(data);
    static_cast<Port&>(target).handle(step, owner, static_cast<Packet*>(data));
  });
}

template <typename Step, typename Owner>
void Port::handle(Step step, Owner& owner, Packet* arrived) {
  if (arrived != nullptr) {
    --owner.frames_out_less_in_;
    if (!plain_ || !owner.take_routine(step, *this, *arrived)) [[unlikely]]
      handle_with_care(arrived);
    return;
  }
  const unsigned ready = without(backlog_, stopped_);
  if (!plain_ || pause_due_ || ready == 0 || (ready & (ready - 1)) != 0 ||
      !owner.send_routine(step, *this, static_cast<Priority>(std::countr_zero(ready)))) [[unlikely]]
    return handle_with_care(nullptr);
  if (without(backlog_, stopped_) != 0 || pause_due_) return wake_at(step, owner, free_at_);
  engaged_ = false;
}

template <typename Step>
void Port::wake_at(Step step, Node& owner, Time at) {
  step.follow_with({at, owner.clock().take_order(), this, nullptr});
}

template <typename Step>
void Port::offer(Step step, Node& owner, PrioritySet priority) {
  backlog_ |= priority;
  if (engaged_ || (stopped_ & priority) != 0) return;
  if (!plain_ || step.now() >= free_at_) [[unlikely]]
    return poke();
  engaged_ = true;
  wake_at(step, owner, free_at_);
}

template <typename Step>
void Port::offer_soon(Step step, Node& owner, Priority priority) {
  backlog_ |= only(priority);
  if (credited_ != 0) [[unlikely]]
    credits_->note_backlog();
  if (engaged_ || !has_work()) return;
  engaged_ = true;
  wake_at(step, owner, std::max(free_at_, step.now()));
}

template <typename Step>
void Port::send(Step step, Node& owner, Packet& packet, Priority priority, Bytes size, bool is_data) {
  if (size > largest_frame_) [[unlikely]]
    return launch_with_care(packet);
  const Time arrival = occupy(step.now(), size + frame_gap_bytes) + flight_;
  count_departure(priority, size, is_data);
  ++owner.frames_out_less_in_;
  const std::uint64_t order = owner.clock().take_order();
  if (!step.try_post({arrival, order, peer_, &packet}, peer_node_)) deliver(arrival, order, packet);
}

inline Time Port::occupy(Time now, Bytes wire_bytes) {
  return free_at_ = now + Time(static_cast<std::int64_t>(static_cast<double>(wire_bytes) * ps_per_byte_));
}

inline void Port::count_arrival(Priority priority, Bytes size) {
  PriorityCounters& own = counters(priority);
  ++own.rx_packets;
  own.rx_bytes += size;
}

inline void Port::count_departure(Priority priority, Bytes size, bool is_data) {
  PriorityCounters& own = counters(priority);
  ++own.tx_packets;
  own.tx_bytes += size;
  own.tx_data_packets += is_data ? 1 : 0;
}

}  // namespace weft
