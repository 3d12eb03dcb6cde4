#pragma once

#include "dataplane/link/node.hpp"

// A routine packet's way through a plain port. Each kind of node compiles it into one function with its own
// part of the way, so `owner` is the port's node under its own type. All that is rare is in port.cpp.

namespace weft {

template <Fetching fetching, typename Owner>
void Port::run_turn(Owner& owner, Sweeper& sweeper) {
  sweeper.run_turn<fetching>([&owner](EventTarget& target, void* data) {
    target.is_port() ? static_cast<Port&>(target).handle(owner, data) : target.on_event(data);
  });
}

template <typename Owner>
void Port::handle(Owner& owner, void* data) {
  if (data != nullptr) {
    --owner.frames_out_less_in_;
    return accept(owner, PacketPtr(static_cast<Packet*>(data)));
  }
  engaged_ = false;
  poke(owner);
}

template <typename Owner>
void Port::accept(Owner& owner, PacketPtr packet) {
  if (!plain_ || !packet->routine) [[unlikely]]
    return accept_with_care(std::move(packet));
  count_arrival(*packet, classifier_->of_ip(*packet));
  owner.receive(*this, std::move(packet));
}

inline void Port::count_arrival(Packet& packet, Priority priority) {
  const Count bytes = packet.frame_bytes;
  packet.priority = priority;
  ++counters_.rx_packets;
  counters_.rx_bytes += bytes;
  ++counters_.priorities[priority].rx_packets;
  counters_.priorities[priority].rx_bytes += bytes;
}

template <typename Owner>
void Port::poke(Owner& owner) {
  if (engaged_) return;
  const PrioritySet ready = without(backlog_, stopped_);
  if (!plain_ || pause_due_ || (ready & (ready - 1)) != 0) [[unlikely]]
    return poke_with_care();
  if (ready == 0) return;
  engaged_ = true;
  if (owner.now() >= free_at_) {
    PacketPtr packet = owner.dequeue(*this, static_cast<Priority>(std::countr_zero(ready)));
    if (!packet && has_work()) packet = take_next();
    if (packet) launch(owner, std::move(packet));
    engaged_ = has_work();
  }
  if (engaged_) wake_when_free(owner);
}

inline void Port::wake_when_free(Node& owner) {
  owner.clock().schedule(std::max(free_at_, owner.now()), *this);
}

inline void Port::offer_soon(Node& owner, Priority priority) {
  backlog_ |= only(priority);
  if (credited_ != 0) credits_->note_backlog();
  if (engaged_ || !has_work()) return;
  engaged_ = true;
  wake_when_free(owner);
}

inline void Port::launch(Node& owner, PacketPtr packet) {
  if (!plain_ || !packet->routine || packet->frame_bytes > largest_frame_) [[unlikely]]
    return launch_with_care(std::move(packet));
  occupy(owner.now(), packet->frame_bytes + frame_gap_bytes);
  count_departure(*packet);
  count_transmission(*packet);
  deliver_at(owner, free_at_ + flight_, std::move(packet));
}

inline void Port::occupy(Time now, Bytes wire_bytes) {
  free_at_ = now + Time(static_cast<std::int64_t>(static_cast<double>(wire_bytes) * ps_per_byte_));
}

inline void Port::count_departure(const Packet& packet) {
  PriorityCounters& counters = counters_.priorities[packet.priority];
  ++counters.tx_packets;
  counters.tx_bytes += packet.frame_bytes;
  counters_.tx_data_packets += packet.counts_as_data ? 1 : 0;
}

inline void Port::count_transmission(const Packet& packet) {
  ++counters_.tx_packets;
  counters_.tx_bytes += packet.frame_bytes;
}

inline void Port::deliver_at(Node& owner, Time arrival, PacketPtr packet) {
  ++owner.frames_out_less_in_;
  if (mails_) [[unlikely]]
    return mail(arrival, std::move(packet));
  owner.clock().schedule_on(peer_node_, arrival, *peer_, packet.release());
}

}  // namespace weft
