#include "dataplane/switch/switch.hpp"

#include <algorithm>

#include "dataplane/core/branchless.hpp"

namespace weft {
namespace {

void raise_peak(Count& peak, Bytes level) { peak = greater(static_cast<Bytes>(peak), level); }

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
  for (std::size_t i = 0; i < configs_.size(); ++i) copy_settings(i);
  for (std::size_t i = 0; i < configs_.size(); ++i) {
    port(i).configure(configs_[i].link);
    port(i).set_ingress_latency(settings(i).latency);
    port(i).set_scheduling(settings(i).scheduling);
    port(i).pause().configure(settings(i).pause);
  }
}

void Switch::copy_settings(std::size_t port) {
  const SwitchConfig& config = settings(port);
  PortQueues& state = ports_[port];
  state.port = &this->port(port);
  // Ports that classify alike share one table in the cache.
  state.port->set_classifier(config.classifier == settings(0).classifier ? settings(0).classifier
                                                                         : config.classifier);
  state.least_marked = config.ecn.enabled ? config.ecn.min : INT64_MAX;
  for (const auto& [priority, ramp] : config.ecn.exceptions)
    state.least_marked = std::min(state.least_marked, ramp.min);
  const LinkConfig& link = configs_[port].link;
  state.lossless = link.credited() | (link.infiniband ? 0 : config.pause.lossless());
  state.by_pause = without(state.lossless, link.credited());
  state.trunk = configs_[port].trunk;
  state.bridged = config.bridged;
  state.retags = !config.retag.empty();
  state.trims = config.trim.enabled;
  state.by_ingress = config.virtual_output_queues;
}

bool Switch::is_lossless(const Packet& packet) const {
  return packet.ingress != Packet::no_port &&
         contains(ports_[packet.ingress].lossless, packet.ingress_priority);
}

void Switch::enqueue(Port& egress, PacketPtr packet) {
  const std::uint16_t ingress = packet->ingress;
  const Priority priority = packet->ingress_priority;
  if (ingress == Packet::no_port || packet->probe || !contains(ports_[ingress].by_pause, priority))
      [[unlikely]]
    return enqueue_with_care(egress, std::move(packet));
  packet->lossless = true;
  packet->flood = 0;
  // Most packets find their port free, and would leave the buffer in the instant that they entered it.
  if (egress.is_free_for(packet->priority, now()) && ports_[ingress].holding == 0 &&
      buffer_.has_room(ingress, priority, packet->frame_bytes)) {
    note_turn(ingress, egress.index());
    raise_peak(egress.counters().priorities[packet->priority].peak_queue_bytes, packet->frame_bytes);
    return egress.send_now(std::move(packet));
  }
  const SharedBuffer::Verdict verdict = buffer_.admit_lossless(ingress, priority, packet->frame_bytes);
  if (verdict != SharedBuffer::Verdict::admit &&
      (packet = admit_beyond_xoff(std::move(packet), verdict)) == nullptr)
    return;
  push(egress, std::move(packet));
}

[[gnu::noinline]] void Switch::enqueue_with_care(Port& egress, PacketPtr packet) {
  packet->lossless = is_lossless(*packet);
  packet->flood = 0;
  choose_lane(egress, *packet);
  if (packet->probe) return world().on_probe(egress, std::move(packet), std::nullopt);
  if (!packet->lossless && ports_[egress.index()].trims) trim(egress, *packet);
  packet = packet->lossless ? admit_lossless(std::move(packet)) : admit_lossy(egress, std::move(packet));
  if (packet) push(egress, std::move(packet));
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
    if ((packet = admit_lossless(std::move(packet))) == nullptr) return;
    packet->flood = floods_ = floods_ % UINT32_MAX + 1;
    copies_left_[packet->flood] = egresses.size();
  }
  for (Port* egress : egresses) {
    PacketPtr copy = packets().copy(*packet);
    choose_lane(*egress, *copy);
    if (!copy->lossless) copy = admit_lossy(*egress, std::move(copy));
    if (copy) push(*egress, std::move(copy));
  }
  consume(std::move(packet));
}

PacketPtr Switch::admit_lossless(PacketPtr packet) {
  Port& ingress = port(packet->ingress);
  const Priority priority = packet->ingress_priority;
  if (ingress.has_credits(priority)) {
    if (ingress.credits().admit(priority, packet->frame_bytes)) return packet;
    ingress.drop(std::move(packet), DropReason::headroom);
    return nullptr;
  }
  const SharedBuffer::Verdict verdict =
      buffer_.admit_lossless(ingress.index(), priority, packet->frame_bytes);
  return verdict == SharedBuffer::Verdict::admit ? std::move(packet)
                                                 : admit_beyond_xoff(std::move(packet), verdict);
}

[[gnu::noinline]] PacketPtr Switch::admit_beyond_xoff(PacketPtr packet, SharedBuffer::Verdict verdict) {
  Port& ingress = port(packet->ingress);
  const Priority priority = packet->ingress_priority;
  const SharedBuffer::Account& account = buffer_.account(ingress.index(), priority);
  raise_peak(ingress.counters().priorities[priority].peak_headroom_bytes, account.headroom);
  // With nothing held, nothing would leave and lift the pause.
  if (account.total() > 0) {
    ports_[ingress.index()].holding |= only(priority);
    ingress.pause().hold(priority);
  }
  if (verdict == SharedBuffer::Verdict::admit_and_pause) return packet;
  ingress.drop(std::move(packet), DropReason::headroom);
  return nullptr;
}

PacketPtr Switch::admit_lossy(Port& egress, PacketPtr packet) {
  const SwitchConfig& config = settings(egress.index());
  const Priority priority = packet->priority;
  const bool will_be_marked = is_ecn_capable(*packet) && config.ecn.covers(priority);
  const bool early =
      !will_be_marked && config.wred.picks(priority, queue(egress.index(), priority).bytes(), random());
  if (!early && buffer_.admit_lossy(egress.index(), priority, packet->frame_bytes)) return packet;
  egress.drop(std::move(packet), early ? DropReason::wred : DropReason::buffer_full);
  return nullptr;
}

void Switch::push(Port& egress, PacketPtr packet) {
  const Priority priority = packet->priority;
  if (packet->lossless) note_turn(packet->ingress, egress.index());
  EgressQueue& waiting = ports_[egress.index()].queues[priority];
  waiting.push(std::move(packet), ports_[egress.index()].by_ingress);
  raise_peak(egress.counters().priorities[priority].peak_queue_bytes, waiting.bytes());
  egress.offer(priority);
}

void Switch::note_turn(std::uint16_t ingress, std::uint16_t egress) {
  if (egress >= 64 || (ports_[ingress].turned_to_first >> egress & 1) == 0) [[unlikely]]
    note_new_turn(ingress, egress);
}

[[gnu::noinline]] void Switch::note_new_turn(std::uint16_t ingress, std::uint16_t egress) {
  if (egress < 64) ports_[ingress].turned_to_first |= 1ULL << egress;
  if (!ports_[ingress].trunk || !ports_[egress].trunk) return;
  std::vector<bool>& seen = ports_[ingress].turned_to;
  if (seen.empty()) seen.resize(ports_.size());
  if (seen[egress]) return;
  seen[egress] = true;
  turns_.push_back({ingress, egress});
  ++world().turns_taken;
}

[[gnu::flatten]] PacketPtr Switch::dequeue(Port& egress, Priority priority) {
  PortQueues& state = ports_[egress.index()];
  EgressQueue& waiting = state.queues[priority];
  PacketPtr packet = waiting.pop();
  if (waiting.empty()) egress.withdraw(priority);
  if (waiting.bytes() > state.least_marked || packet->infiniband) mark(egress, *packet, waiting.bytes());
  release(egress, *packet);
  return packet;
}

[[gnu::noinline]] void Switch::mark(Port& egress, Packet& packet, Bytes queued) {
  if (packet.infiniband) {
    if (!marks_congestion(egress, packet, queued)) return;
    packet.transport.congestion |= TransportHeader::fecn_flag;
  } else {
    if (!is_ecn_capable(packet) || packet.ip.ecn() == Ecn::congested ||
        !settings(egress.index()).ecn.picks(packet.priority, queued, random()))
      return;
    packet.ip.tos |= static_cast<std::uint8_t>(Ecn::congested);
  }
  ++egress.counters().priorities[packet.priority].ecn_marks;
}

[[gnu::noinline]] bool Switch::release_with_care(const Port& egress, const Packet& packet) {
  if (!packet.lossless) {
    buffer_.release_lossy(egress.index(), packet.priority, packet.frame_bytes);
    return false;
  }
  if (packet.flood != 0) {
    if (--copies_left_[packet.flood] > 0) return false;
    copies_left_.erase(packet.flood);
  }
  if (!port(packet.ingress).has_credits(packet.ingress_priority)) return true;
  port(packet.ingress).credits().release(packet.ingress_priority, packet.frame_bytes);
  return false;
}

void Switch::release(const Port& egress, const Packet& packet) {
  const bool usual = packet.lossless && packet.flood == 0 &&
                     contains(ports_[packet.ingress].by_pause, packet.ingress_priority);
  if (!usual && !release_with_care(egress, packet)) return;
  if (buffer_.release_lossless(packet.ingress, packet.ingress_priority, packet.frame_bytes) &&
      contains(ports_[packet.ingress].holding, packet.ingress_priority)) {
    ports_[packet.ingress].holding = without(ports_[packet.ingress].holding, only(packet.ingress_priority));
    port(packet.ingress).pause().release(packet.ingress_priority);
  }
}

// A dynamic XON rises as other ports drain, and settings can change.
void Switch::review_pauses(Port& ingress) {
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (buffer_.may_resume(ingress.index(), priority)) ingress.pause().release(priority);
  }
}

void Switch::list_hot_lines(CacheLines& lines) const {
  Node::list_hot_lines(lines);
  lines.add_range(&ports_, &routes_);
  routes_.list_hot_lines(lines);
  lines.add(balancer_.config());
  lines.add(settings(0).classifier);
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    const PrioritySet used = port(i).used();
    if (used == 0) continue;
    lines.add(ports_[i].turned_to_first);
    buffer_.list_hot_lines(i, used, lines);
    for (Priority priority = 0; priority < priority_count; ++priority) {
      if (contains(used, priority)) lines.add(ports_[i].queues[priority]);
    }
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
