#pragma once

#include "dataplane/link/port_path.hpp"
#include "dataplane/switch/switch.hpp"

// The way through a switch of a routine packet that pauses keep lossless. It gives the results of enqueue()
// and dequeue() with less work.

namespace weft {

inline void raise_peak(Count& peak, Bytes level) { peak = greater(static_cast<Bytes>(peak), level); }

template <typename Step>
bool Switch::take_routine(Step step, Port& ingress, Packet& packet) {
  const FlowCache::Decision* known = flows_.find(packet, ingress);
  if (known == nullptr || packet.destination_mac != mac() || packet.ip.ttl <= 1) [[unlikely]]
    return false;
  ingress.count_arrival(known->way.priority, packet.frame_bytes);
  packet.priority = known->way.priority;
  packet.source_mac = packet.destination_mac;
  packet.destination_mac = known->next_hop;
  --packet.ip.ttl;
  pass(step, known->way, packet);
  return true;
}

template <typename Step>
void Switch::pass(Step step, const Way& way, Packet& packet) {
  Port& egress = *way.egress;
  SharedBuffer::Use& use = *way.use;
  const Bytes size = packet.frame_bytes;
  const Bytes charge = buffer_.charge_for(size);
  if (!buffer_.fits(use, charge)) [[unlikely]]
    return overflow(way, packet, charge);
  // Many packets find their port free, and would leave the buffer in the instant that they entered it.
  if (egress.is_free_for(way.priority_bit, step.now()) && !use.is_worth_a_look()) {
    raise_peak(egress.counters(way.priority).peak_queue_bytes, size);
    return egress.send(step, *this, packet, way.priority, size, packet.is_labelled_data());
  }
  buffer_.charge(use, charge);
  queue_routine(step, way, packet);
}

template <typename Step>
void Switch::queue_routine(Step step, const Way& way, Packet& packet) {
  Port& egress = *way.egress;
  const Bytes queued = way.queue->push(
      {&packet, way.account, packet.frame_bytes, true, packet.is_labelled_data()}, way.use->port);
  raise_peak(egress.counters(way.priority).peak_queue_bytes, queued);
  note_holder(way, packet);
  egress.offer(step, *this, way.priority_bit);
}

inline void Switch::note_holder(const Way& way, Packet& packet) {
  packet.ingress = way.use->port;
  packet.ingress_priority = way.priority;
  packet.lossless = true;
}

template <typename Step>
bool Switch::send_routine(Step step, Port& egress, Priority priority) {
  EgressQueue& waiting = queue_of(egress, priority);
  if (!waiting.starts_plainly()) [[unlikely]]
    return false;
  const Waiting first = waiting.pop_common();
  note_left(egress, priority, waiting, *first.packet);
  release(buffer_.use(first.account), first.frame_bytes);
  egress.send(step, *this, *first.packet, priority, first.frame_bytes, first.is_data);
  return true;
}

inline void Switch::note_left(Port& egress, Priority priority, EgressQueue& waiting, Packet& packet) {
  if (waiting.bytes() > waiting.least_marked) [[unlikely]]
    mark(egress, packet, waiting.bytes());
  if (waiting.empty()) {
    waiting.rewind();
    egress.withdraw(priority);
  }
}

inline void Switch::release(SharedBuffer::Use& use, Bytes frame_bytes) {
  buffer_.release(use, buffer_.charge_for(frame_bytes));
  if (use.is_worth_a_look()) [[unlikely]]
    resume_if_due(use);
}

}  // namespace weft
