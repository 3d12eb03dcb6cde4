#include "dataplane/switch/switch.hpp"

#include <algorithm>

namespace weft {
namespace {

void raise_peak(Count& peak, Bytes level) { peak = std::max(peak, static_cast<Count>(level)); }

void choose_lane(const Port& egress, Packet& packet) {
  if (packet.infiniband && packet.priority != management_lane)
    packet.priority = egress.subnet().lanes[packet.subnet.level];
}

bool is_ecn_capable(const Packet& packet) { return packet.is_ip() && packet.ip.ecn() != Ecn::not_capable; }

}  // namespace

Switch::Switch(World& world, NodeIdentity identity, const SwitchConfig& config,
               std::vector<SwitchPortConfig> ports)
    : Node(world, std::move(identity)), ports_(ports.size()), routes_(random().next()) {
  for (const SwitchPortConfig& port : ports) add_port(port.link);
  configure(config, std::move(ports));
}

void Switch::configure(const SwitchConfig& config, std::vector<SwitchPortConfig> ports) {
  configs_ = std::move(ports);
  buffer_.configure(config.buffer, configs_);
  macs_.set_ageing(config.mac_ageing);
  flooding_ = config.flooding;
  for (std::size_t i = 0; i < configs_.size(); ++i) {
    port(i).configure(configs_[i].link);
    port(i).set_ingress_latency(settings(i).latency);
    port(i).set_scheduling(settings(i).scheduling);
    port(i).pause().configure(settings(i).pause);
  }
}

Priority Switch::classify(const Port& port, const Packet& packet) const {
  return settings(port.index()).classifier(packet);
}

bool Switch::is_lossless(const Packet& packet) const {
  return packet.ingress != Packet::no_port &&
         (port(packet.ingress).has_credits(packet.ingress_priority) ||
          (!packet.infiniband &&
           contains(settings(packet.ingress).pause.lossless(), packet.ingress_priority)));
}

void Switch::enqueue(Port& egress, PacketPtr packet) {
  packet->lossless = is_lossless(*packet);
  packet->flood = 0;
  choose_lane(egress, *packet);
  if (packet->probe) return world().on_probe(egress, std::move(packet), std::nullopt);
  if (!packet->lossless && settings(egress.index()).trim.enabled) trim(egress, *packet);
  if (packet->lossless ? admit_lossless(packet) : admit_lossy(egress, packet))
    push(egress, std::move(packet));
}

// Only a reliable connection's requests, whose receiver can ask for them again.
void Switch::trim(Port& egress, Packet& packet) {
  const SwitchConfig& config = settings(egress.index());
  if (queue(egress.index(), packet.priority).bytes() < config.trim.threshold || !packet.is_data() ||
      !packet.transport.info().is_request() || service_of(packet.transport.opcode) != Service::rc)
    return;
  ++egress.counters().priorities[packet.priority].trims;
  packet.body = packet.frame = nullptr;
  packet.body_bytes = 0;
  packet.set_frame_size();
  packet.transport.congestion |= TransportHeader::trimmed_flag;
  packet.ip.tos = static_cast<std::uint8_t>(config.trim.dscp << 2);
  packet.priority = config.classifier.by_dscp[config.trim.dscp];
  packet.vlan_tag = static_cast<std::uint16_t>(packet.priority << 13);
}

void Switch::enqueue_copies(const std::vector<Port*>& egresses, PacketPtr packet) {
  if (packet->probe) return world().on_probe(*egresses.front(), std::move(packet), DropReason::unknown_mac);
  packet->lossless = is_lossless(*packet);
  if (packet->lossless) {
    if (!admit_lossless(packet)) return;
    packet->flood = floods_ = floods_ % UINT32_MAX + 1;
    copies_left_[packet->flood] = egresses.size();
  }
  for (Port* egress : egresses) {
    PacketPtr copy = packets().copy(*packet);
    choose_lane(*egress, *copy);
    if (copy->lossless || admit_lossy(*egress, copy)) push(*egress, std::move(copy));
  }
  consume(std::move(packet));
}

bool Switch::admit_lossless(PacketPtr& packet) {
  Port& ingress = port(packet->ingress);
  const Priority priority = packet->ingress_priority;
  if (ingress.has_credits(priority)) {
    if (ingress.credits().admit(priority, packet->frame_bytes)) return true;
    ingress.drop(std::move(packet), DropReason::headroom);
    return false;
  }
  const SharedBuffer::Verdict verdict =
      buffer_.admit_lossless(ingress.index(), priority, packet->frame_bytes);
  if (verdict == SharedBuffer::Verdict::admit) return true;
  const SharedBuffer::Account& account = buffer_.account(ingress.index(), priority);
  raise_peak(ingress.counters().priorities[priority].peak_headroom_bytes, account.headroom);
  // With nothing held, nothing would leave and lift the pause.
  if (account.total() > 0) ingress.pause().hold(priority);
  if (verdict == SharedBuffer::Verdict::admit_and_pause) return true;
  ingress.drop(std::move(packet), DropReason::headroom);
  return false;
}

bool Switch::admit_lossy(Port& egress, PacketPtr& packet) {
  const SwitchConfig& config = settings(egress.index());
  const Priority priority = packet->priority;
  const bool will_be_marked = is_ecn_capable(*packet) && config.ecn.covers(priority);
  const bool early =
      !will_be_marked && config.wred.picks(priority, queue(egress.index(), priority).bytes(), random());
  if (!early && buffer_.admit_lossy(egress.index(), priority, packet->frame_bytes)) return true;
  egress.drop(std::move(packet), early ? DropReason::wred : DropReason::buffer_full);
  return false;
}

void Switch::push(Port& egress, PacketPtr packet) {
  const Priority priority = packet->priority;
  if (packet->lossless) note_turn(packet->ingress, egress.index());
  EgressQueue& waiting = ports_[egress.index()].queues[priority];
  waiting.push(std::move(packet), settings(egress.index()).virtual_output_queues);
  raise_peak(egress.counters().priorities[priority].peak_queue_bytes, waiting.bytes());
  egress.offer(priority);
}

void Switch::note_turn(std::uint16_t ingress, std::uint16_t egress) {
  if (!configs_[ingress].trunk || !configs_[egress].trunk) return;
  std::vector<bool>& seen = ports_[ingress].turned_to;
  if (seen.empty()) seen.resize(ports_.size());
  if (seen[egress]) return;
  seen[egress] = true;
  turns_.push_back({ingress, egress});
  ++world().turns_taken;
}

PacketPtr Switch::dequeue(Port& egress, Priority priority) {
  EgressQueue& waiting = ports_[egress.index()].queues[priority];
  PacketPtr packet = waiting.pop();
  if (waiting.empty()) egress.withdraw(priority);
  if (is_ecn_capable(*packet) && packet->ip.ecn() != Ecn::congested &&
      settings(egress.index()).ecn.picks(priority, waiting.bytes(), random())) {
    packet->ip.tos |= static_cast<std::uint8_t>(Ecn::congested);
    ++egress.counters().priorities[priority].ecn_marks;
  } else if (packet->infiniband && marks_congestion(egress, *packet, waiting.bytes())) {
    packet->transport.congestion |= TransportHeader::fecn_flag;
    ++egress.counters().priorities[priority].ecn_marks;
  }
  release(egress, *packet);
  return packet;
}

void Switch::release(const Port& egress, const Packet& packet) {
  if (!packet.lossless) return buffer_.release_lossy(egress.index(), packet.priority, packet.frame_bytes);
  if (packet.flood != 0) {
    if (--copies_left_[packet.flood] > 0) return;
    copies_left_.erase(packet.flood);
  }
  if (port(packet.ingress).has_credits(packet.ingress_priority))
    return port(packet.ingress).credits().release(packet.ingress_priority, packet.frame_bytes);
  if (buffer_.release_lossless(packet.ingress, packet.ingress_priority, packet.frame_bytes)) {
    port(packet.ingress).pause().release(packet.ingress_priority);
  }
}

// A dynamic XON rises as other ports drain, and settings can change.
void Switch::review_pauses(Port& ingress) {
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (buffer_.may_resume(ingress.index(), priority)) ingress.pause().release(priority);
  }
}

Count Switch::packets_held() const {
  Count held = 0;
  for (const PortQueues& state : ports_) {
    for (const EgressQueue& waiting : state.queues) held += waiting.count();
  }
  return held;
}

}  // namespace weft
