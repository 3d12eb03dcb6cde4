#include "dataplane/switch/switch.hpp"

#include <algorithm>
#include <utility>

#include "dataplane/switch/ip_replies.hpp"

namespace weft {
namespace {

void raise_peak(Count& peak, Bytes level) { peak = std::max(peak, static_cast<Count>(level)); }

}  // namespace

Switch::Switch(World& world, NodeIdentity identity, const SwitchConfig& config, std::vector<SwitchPortConfig> ports)
    : Node(world, std::move(identity)), queues_(ports.size()), routes_(random().next()) {
  for (const SwitchPortConfig& port : ports) add_port(port.link);
  configure(config, std::move(ports));
}

void Switch::configure(const SwitchConfig& config, std::vector<SwitchPortConfig> ports) {
  configs_ = std::move(ports);
  buffer_.configure(config.buffer, configs_);
  for (std::size_t i = 0; i < configs_.size(); ++i) {
    const SwitchConfig& settings = configs_[i].settings;
    port(i).configure(configs_[i].link);
    port(i).set_ingress_latency(settings.latency);
    port(i).set_scheduling(settings.scheduling);
    port(i).pause().configure(settings.pause);
  }
}

Priority Switch::classify(const Port& port, const Packet& packet) const {
  return configs_[port.index()].settings.classifier(packet);
}

void Switch::receive(Port& ingress, PacketPtr packet) {
  packet->ingress = ingress.index();
  if (packet->destination_mac == mac() && packet->is_ip()) return route(ingress, std::move(packet));
  if (packet->destination_mac != mac() && !is_group(packet->destination_mac)) {
    return ingress.drop(std::move(packet), DropReason::wrong_mac);
  }
  if (packet->ether_type == EtherType::arp) return answer_arp(ingress, std::move(packet));
  ingress.drop(std::move(packet), DropReason::unknown_protocol);
}

void Switch::route(Port& ingress, PacketPtr packet) {
  if (packet->ip.destination == address()) return answer_ip(ingress, std::move(packet));
  const NextHop* hop = routes_.choose(*packet);
  if (hop == nullptr) return refuse(ingress, std::move(packet), DropReason::no_route, IcmpError::net_unreachable);
  if (packet->ip.ttl <= 1) return refuse(ingress, std::move(packet), DropReason::ttl_expired, IcmpError::time_exceeded);
  --packet->ip.ttl;
  forward(*hop, std::move(packet));
}

void Switch::forward(const NextHop& hop, PacketPtr packet) {
  packet->source_mac = mac();
  packet->destination_mac = hop.mac;
  enqueue(port(hop.port), std::move(packet));
}

void Switch::enqueue(Port& egress, PacketPtr packet) {
  const Priority priority = packet->priority;
  const std::uint16_t ingress = packet->ingress;
  packet->lossless = ingress != Packet::no_port && contains(configs_[ingress].settings.pause.lossless(), priority);
  bool hold = false;
  if (packet->lossless) {
    const SharedBuffer::Verdict verdict = buffer_.admit_lossless(ingress, priority, packet->frame_bytes);
    // With nothing held, nothing would ever leave and lift the pause.
    hold = verdict != SharedBuffer::Verdict::admit && buffer_.account(ingress, priority).total() > 0;
    if (verdict == SharedBuffer::Verdict::refuse) port(ingress).drop(std::exchange(packet, nullptr), DropReason::headroom);
  } else if (!buffer_.admit_lossy(egress.index(), priority, packet->frame_bytes)) {
    return egress.drop(std::move(packet), DropReason::buffer_full);
  }
  if (packet) {
    PacketQueue& queue = queues_[egress.index()][priority];
    queue.push(std::move(packet));
    raise_peak(egress.counters().priorities[priority].peak_queue_bytes, queue.bytes());
  }
  if (hold) {
    raise_peak(port(ingress).counters().priorities[priority].peak_headroom_bytes, buffer_.account(ingress, priority).headroom);
    port(ingress).pause().hold(priority);
  }
  if (!queues_[egress.index()][priority].empty()) egress.offer(priority);
}

PacketPtr Switch::dequeue(Port& egress, Priority priority) {
  PacketQueue& queue = queues_[egress.index()][priority];
  PacketPtr packet = queue.pop();
  if (queue.empty()) egress.withdraw(priority);
  release(egress, *packet);
  return packet;
}

void Switch::release(const Port& egress, const Packet& packet) {
  if (!packet.lossless) return buffer_.release_lossy(egress.index(), packet.priority, packet.frame_bytes);
  if (buffer_.release_lossless(packet.ingress, packet.priority, packet.frame_bytes)) {
    port(packet.ingress).pause().release(packet.priority);
  }
}

Count Switch::packets_held() const {
  Count held = 0;
  for (const auto& queues : queues_) {
    for (const PacketQueue& queue : queues) held += queue.count();
  }
  return held;
}

// Hosts see the whole fabric as one subnet, so a router answers for all that it can reach.
void Switch::answer_arp(Port& ingress, PacketPtr packet) {
  const std::optional<Ipv4> wanted = arp_question(*packet);
  if (wanted && (*wanted == address() || routes_.find(*wanted) != nullptr)) enqueue(ingress, arp_reply(*this, *packet));
  consume(std::move(packet));
}

void Switch::answer_ip(Port& ingress, PacketPtr packet) {
  PacketPtr reply = echo_reply(*this, *packet);
  if (!reply) return refuse(ingress, std::move(packet), DropReason::unknown_protocol, IcmpError::port_unreachable);
  consume(std::move(packet));
  originate(ingress, std::move(reply));
}

void Switch::refuse(Port& ingress, PacketPtr packet, DropReason reason, IcmpError error) {
  if (PacketPtr notice = icmp_error(*this, *packet, error)) originate(ingress, std::move(notice));
  ingress.drop(std::move(packet), reason);
}

void Switch::originate(Port& asked_on, PacketPtr packet) {
  const NextHop* hop = routes_.choose(*packet);
  if (hop == nullptr) return asked_on.drop(std::move(packet), DropReason::no_route);
  forward(*hop, std::move(packet));
}

}  // namespace weft
