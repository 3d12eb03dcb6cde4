// What a traffic manager does for few frames, or between them: settings, pauses, contention, trimming and
// copies.

#include "dataplane/switch/switch.hpp"

namespace weft {

TrafficManager::TrafficManager(Switch& owner, const Marker& marker)
    : switch_(owner), ports_(owner.port_count()), turns_(owner, owner.port_count()), marker_(marker) {}

void TrafficManager::configure(const BufferConfig& buffer, const std::vector<SwitchPortConfig>& ports) {
  buffer_.configure(buffer, ports);
  for (std::size_t port = 0; port < ports.size(); ++port) {
    const auto& [link, settings, trunk, peer_reaction] = ports[port];
    ports_[port] = {ports[port].lossless(), switch_.port(port).credited(), settings.trim.enabled,
                    settings.wred.enabled};
    turns_.set_trunk(port, trunk);
    for (Priority priority = 0; priority < priority_count; ++priority) {
      if (queues_[priority]) configure_queue(port, priority);
    }
  }
}

void TrafficManager::open_queues(Priority priority) {
  queues_[priority] = std::make_unique<EgressQueue[]>(ports_.size());
  for (std::size_t port = 0; port < ports_.size(); ++port) configure_queue(port, priority);
}

void TrafficManager::configure_queue(std::size_t port, Priority priority) {
  EgressQueue& queue = queues_[priority][port];
  queue.least_marked = marker_.threshold(switch_.port(port), switch_.settings(port), priority);
  queue.by_ingress = switch_.settings(port).virtual_output_queues;
}

void TrafficManager::pause_peer(SharedBuffer::PriorityGroup& group) {
  group.watch();
  group.quiet_until = switch_.port(group.port).flow_control().pause().hold(group.priority);
}

void TrafficManager::resume_peer_if_due(SharedBuffer::PriorityGroup& group) {
  if (!buffer_.may_resume(group)) return;
  group.stop_watching();
  switch_.port(group.port).flow_control().pause().release(group.priority);
}

void TrafficManager::review_pauses(Port& ingress) {
  for_each_priority(ingress.flow_control().pause().holding(),
                    [&](Priority priority) { resume_peer_if_due(buffer_.group(ingress.index(), priority)); });
}

bool TrafficManager::drops_early(Port& egress, const Frame& frame) {
  const SwitchConfig& settings = switch_.settings(egress.index());
  const bool will_be_marked =
      frame.is(Frame::ip) && frame.ecn() != Ecn::not_capable && settings.ecn.covers(frame.priority);
  return !will_be_marked &&
         settings.wred.picks(frame.priority, queue(egress.index(), frame.priority).bytes(), switch_.random());
}

// Frames that arrive together contend for the last room, and each is as likely to win. Otherwise a sender
// that is in step with the port would take every place as it came free, and shut the others out for good.
bool TrafficManager::displaces_last(Port& egress, const Frame& frame) {
  EgressQueue& queue = queue_of(egress, frame.priority);
  const Frame* last = queue.last();
  if (last == nullptr || last->is(Frame::lossless) || last->ingress == frame.ingress ||
      switch_.now() - queue.last_taken >= egress.time_on_wire(frame.wire_bytes()))
    return false;
  if (!switch_.random().chance(1.0 / ++queue.contenders) ||
      !buffer_.admit_lossy(egress.index(), frame.priority, frame.size, last->size))
    return false;
  egress.drop(queue.take_last(), DropReason::buffer_full);
  return true;
}

void TrafficManager::add_telemetry(const Port& egress, Frame& frame, Bytes queued) {
  switch_.packets().open_transport(frame).telemetry.add(
      HopTelemetry::of(switch_.now(), egress.statistics().time_sending(), egress.time_on_wire(queued)));
}

// Only a reliable connection's requests, whose receiver can ask for them again.
void TrafficManager::trim(Port& egress, Frame& frame) {
  const SwitchConfig& settings = switch_.settings(egress.index());
  if (queue(egress.index(), frame.priority).bytes() < settings.trim.threshold || !frame.is(Frame::data) ||
      !frame.info().is_request() || service_of(frame.opcode) != Service::rc)
    return;
  ++egress.statistics()[frame.priority].trims;
  Packet& packet = switch_.packets().open(frame);
  packet.body = packet.frame = nullptr;
  packet.body_bytes = 0;
  packet.set_frame_size();
  packet.transport.congestion |= TransportHeader::trimmed_flag;
  packet.ip.tos = static_cast<std::uint8_t>(settings.trim.dscp << 2);
  packet.priority = settings.classifier.by_dscp[settings.trim.dscp];
  packet.vlan_tag = priority_tag(packet.priority) | packet.vlan();
  frame.read_packet();
}

void TrafficManager::enqueue_copies(const std::vector<Port*>& egresses, Frame& frame) {
  if (frame.is(Frame::probe))
    return switch_.world().on_probe(*egresses.front(), frame, DropReason::unknown_mac);
  const bool lossless = is_lossless(frame);
  frame.set(Frame::lossless, lossless);
  frame.set(Frame::flooded, lossless);
  if (lossless) {
    if (!admit_lossless(frame)) return;
    switch_.packets().open(frame).flood = floods_ = floods_ % UINT32_MAX + 1;
    copies_left_[floods_] = egresses.size();
  }
  for (Port* egress : egresses) {
    Frame copy = switch_.packets().copy(frame);
    copy.priority = switch_.forwarder().priority_at(*egress, copy);
    if (lossless) turns_.note(copy.ingress, egress->index());
    if (lossless || admit_lossy(*egress, copy)) push(*egress, copy);
  }
  switch_.consume(frame);
}

bool TrafficManager::is_last_copy(const Frame& frame) {
  return --copies_left_[frame.packet->flood] == 0 && copies_left_.erase(frame.packet->flood) > 0;
}

void TrafficManager::discard(Port& egress, Priority priority, DropReason reason) {
  if (queue(egress.index(), priority).empty()) return;
  EgressQueue& waiting = queue_of(egress, priority);
  egress.withdraw(priority);
  for (std::size_t left = waiting.count(); left > 0; --left) {
    const Frame frame = waiting.pop();
    release(egress, frame);
    egress.drop(frame, reason);
  }
}

Count TrafficManager::frames_held() const {
  Count held = 0;
  for (Priority priority = 0; priority < priority_count; ++priority) {
    for (std::size_t port = 0; port < ports_.size(); ++port) held += queue(port, priority).count();
  }
  return held;
}

}  // namespace weft
