#include "dataplane/link/port.hpp"

#include "dataplane/link/node.hpp"

namespace weft {

Port::Port(Node& node, std::uint16_t index, const LinkConfig& link)
    : node_(node), index_(index), pause_(*this) {
  configure(link);
  if (link.credited() != 0) credits_ = std::make_unique<CreditControl>(*this);
  if (link.infiniband) subnet_ = std::make_unique<SubnetPort>(*credits_);
}

Bytes Port::bytes_in_progress() const {
  return link_.rate.bytes_in(std::max(Time{}, free_at_ - node_.now()));
}

void Port::connect(Port& a, Port& b) {
  a.peer_ = &b;
  b.peer_ = &a;
}

void Port::configure(const LinkConfig& link) {
  link_ = link;
  ps_per_byte_ = link.rate.ps_per_byte();
  faulty_ = link.loss + link.duplicate + link.reorder > 0 || link.drop_every > 0;
  // A sound link would never replay, so it need keep no copies.
  if (link.retry && faulty_ && !retry_) retry_ = std::make_unique<LinkRetry>(*this);
}

void Port::set_up(bool up) {
  if (up == up_) return;
  up_ = up;
  counters_.link_downed += up ? 0 : 1;
  if (retry_) retry_->rewind();
  if (subnet_) {
    subnet_->set_state(up ? PortState::initialising : PortState::down);
  } else {
    if (credits_) up ? credits_->advertise() : credits_->restart();
    pause_.restart();
  }
  poke();
  if (subnet_ && node_.subnet().on_link_change) node_.subnet().on_link_change(*this);
}

void Port::set_blocked(bool blocked) {
  if (blocked == blocked_) return;
  blocked_ = blocked;
  poke();
}

Time Port::reaction_time() const {
  // The pause frame crosses the cable, and the peer's last frame finishes and comes back.
  const Bytes frames = min_frame_bytes + max_frame_bytes(link_.mtu) + 2 * frame_gap_bytes;
  return 2 * link_.delay + link_.rate.time_for(frames) + ingress_latency_;
}

void Port::poke() {
  if (engaged_ || !has_work()) return;
  engaged_ = true;
  if (node_.now() >= free_at_) {
    if (replay_due()) {
      PacketPtr packet = retry_->next_replay();
      occupy(*packet);
      transmit(std::move(packet));
    } else if (PacketPtr packet = take_next()) {
      launch(std::move(packet));
    }
    engaged_ = has_work();
  }
  if (engaged_) node_.clock().schedule(std::max(free_at_, node_.now()), *this);
}

void Port::offer_soon(Priority priority) {
  backlog_ |= only(priority);
  if (credits_) credits_->note_backlog();
  if (engaged_ || !has_work()) return;
  engaged_ = true;
  node_.clock().schedule(std::max(free_at_, node_.now()), *this);
}

PacketPtr Port::take_next() {
  for (;;) {
    if (control_due()) {
      PacketPtr frame = node_.packets().make();
      pause_.frame_due() ? pause_.write_frame(*frame) : credits_->write_packet(*frame);
      return frame;
    }
    const PrioritySet ready = sendable();
    if (ready == 0) return nullptr;
    const Priority priority = subnet_ ? subnet_->arbiter.choose(ready) : arbiter_.choose(ready);
    if (PacketPtr packet = node_.dequeue(*this, priority)) {
      subnet_ ? subnet_->arbiter.charge(packet->frame_bytes) : arbiter_.charge(packet->wire_bytes());
      return packet;
    }
  }
}

void Port::occupy(const Packet& packet) {
  free_at_ =
      node_.now() + Time(static_cast<std::int64_t>(static_cast<double>(packet.wire_bytes()) * ps_per_byte_));
}

void Port::launch(PacketPtr packet) {
  occupy(*packet);
  // A dead link drains at its rate, so that a sender's work does not vanish in an instant.
  if (!carries(*packet, PortState::active)) {
    return packet->kind == PacketKind::credit ? node_.consume(std::move(packet))
                                              : drop(std::move(packet), DropReason::link_down);
  }
  if (!packet->is_flow_control() && contains(pause_.dropping(), packet->priority))
    return drop(std::move(packet), DropReason::watchdog);
  if (packet->frame_bytes > max_frame_bytes(link_.mtu)) return drop(std::move(packet), DropReason::oversized);
  if (!packet->is_flow_control()) {
    if (has_credits(packet->priority)) credits_->on_sent(*packet);
    PriorityCounters& counters = counters_.priorities[packet->priority];
    ++counters.tx_packets;
    counters.tx_bytes += packet->frame_bytes;
    counters_.tx_data_packets += packet->is_data() ? 1 : 0;
  }
  if (retry_ && link_.retry && wire_ == nullptr) retry_->remember(*packet);
  transmit(std::move(packet));
}

void Port::transmit(PacketPtr packet) {
  ++counters_.tx_packets;
  counters_.tx_bytes += packet->frame_bytes;
  Time arrival = free_at_ + link_.delay;
  // Frames keep their order when a delay is shortened under them. A credit packet counts those before it.
  if (packet->kind != PacketKind::pause || packet->numbered)
    arrival = last_arrival_ = std::max(arrival + peer_->ingress_latency_, last_arrival_);
  if (tap_) tap_(node_.now(), *packet);
  if (wire_ != nullptr && (packet = wire_->carry(std::move(packet))) == nullptr) return;
  if (faulty_ && packet->kind == PacketKind::rdma && !packet->numbered) arrival += disturb(*packet, arrival);
  deliver_at(arrival, std::move(packet));
}

void Port::send_in_gap(PacketPtr packet) { deliver_at(node_.now() + link_.delay, std::move(packet)); }

void Port::deliver_at(Time arrival, PacketPtr packet) {
  ++launched_;
  node_.clock().schedule(arrival, *peer_, packet.release());
}

Time Port::disturb(const Packet& packet, Time arrival) {
  if (link_.duplicate + link_.reorder == 0) return {};
  Random& random = node_.random();
  const auto lateness = [&] { return Time(random.below(link_.reorder_delay.count() + 1)); };
  if (random.chance(link_.duplicate)) deliver_at(arrival + lateness(), node_.packets().copy(packet));
  return random.chance(link_.reorder) ? lateness() : Time{};
}

bool Port::is_lost(const Packet& packet) {
  if (link_.drop_every > 0 && packet.is_data() && ++data_landed_ % link_.drop_every == 0) return true;
  return link_.loss > 0 && node_.random().chance(link_.loss);
}

void Port::accept_numbered(PacketPtr packet) {
  // The sender still has whatever is not taken here.
  if (!up_ || !retry_->accept(*packet, is_lost(*packet))) return node_.consume(std::move(packet));
  packet->numbered = false;
  take_in(std::move(packet));
}

void Port::accept(PacketPtr packet) {
  if (retry_ && packet->numbered) return accept_numbered(std::move(packet));
  if (retry_ && packet->kind == PacketKind::link_answer) {
    retry_->on_answer(*packet);
    return node_.consume(std::move(packet));
  }
  if (!carries(*packet, PortState::armed)) return drop(std::move(packet), DropReason::link_down);
  if (packet->infiniband != node_.infiniband()) return drop(std::move(packet), DropReason::unknown_protocol);
  if (faulty_ && is_lost(*packet)) return drop(std::move(packet), DropReason::link_loss);
  take_in(std::move(packet));
}

void Port::take_in(PacketPtr packet) {
  ++counters_.rx_packets;
  counters_.rx_bytes += packet->frame_bytes;
  if (tap_) tap_(node_.now(), *packet);
  if (packet->is_flow_control()) return accept_flow_control(std::move(packet));
  if (!packet->infiniband) packet->priority = node_.classify(*this, *packet);
  const Priority lane = packet->priority;
  PriorityCounters& counters = counters_.priorities[lane];
  ++counters.rx_packets;
  counters.rx_bytes += packet->frame_bytes;
  if (!has_credits(lane)) return node_.receive(*this, std::move(packet));
  credits_->on_received(*packet);
  node_.receive(*this, std::move(packet));
  credits_->review(lane);
}

void Port::accept_flow_control(PacketPtr packet) {
  if (packet->kind == PacketKind::pause) {
    pause_.receive(packet->pause);
  } else if (has_credits(packet->priority)) {
    credits_->receive(*packet);
  } else {
    return drop(std::move(packet), DropReason::unknown_protocol);
  }
  node_.consume(std::move(packet));
}

void Port::on_event(void* data) {
  if (data != nullptr) {
    ++landed_;
    return accept(PacketPtr(static_cast<Packet*>(data)));
  }
  engaged_ = false;
  poke();
}

void Port::drop(PacketPtr packet, DropReason reason) {
  if (packet->probe) return node_.world().on_probe(*this, std::move(packet), reason);
  ++counters_.drops[reason];
  if (!packet->is_flow_control()) ++counters_.priorities[packet->priority].drops;
  if (packet->kind == PacketKind::rdma) node_.world().last_rdma_loss = node_.now();
}

}  // namespace weft
