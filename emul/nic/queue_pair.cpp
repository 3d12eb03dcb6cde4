#include "emul/nic/queue_pair.hpp"

#include "emul/nic/nic.hpp"

namespace weft {

QueuePair::QueuePair(Nic& nic, std::uint32_t number, Service service, QpUser& user)
    : nic_(nic), user_(user), number_(number), service_(service), pacer_(nic.clock(), [this] { wake(); }), requester_(*this), responder_(*this) {
  nic_.attach(*this);
}

QueuePair::~QueuePair() { nic_.detach(*this); }

void QueuePair::configure(const QpAttributes& attributes) {
  attributes_ = attributes;
  source_port_ = source_port_for(attributes.path, attributes.remote_qp);
}

// RoCEv2 takes source ports from 0xC000 up, and keeps one for a connection so that it stays on one path.
std::uint16_t QueuePair::source_port_for(const Path& path, std::uint32_t remote_qp) const {
  const std::uint64_t label = path.flow_label != 0 ? path.flow_label ^ path.flow_label >> 14
                                                   : number_ + mix(nic_.world().seed ^ mix(nic_.number())) + (service_ == Service::ud ? remote_qp << 7 : 0);
  return static_cast<std::uint16_t>(0xC000 | (label & 0x3FFF));
}

void QueuePair::set_state(QpState state) {
  state_ = state;
  if (state == QpState::reset) {
    requester_.reset();
    responder_.reset();
    established_ = false;
  } else if (state == QpState::draining && requester_.idle()) {
    user_.on_event(QpEvent::drained);
  }
  wake();
}

void QueuePair::fail(Status cause) {
  nic_.report_failure(*this, cause);
  set_state(QpState::error);
}

void QueuePair::wake() {
  if (state_ == QpState::error) {
    requester_.flush();
    responder_.flush();
  } else if (!on_rota_ && !pacer_.armed() && state_ >= QpState::ready_to_receive) {
    on_rota_ = true;
    nic_.add_to_rota(*this);
  }
}

PacketPtr QueuePair::make_packet(Op op, const Path& path, std::uint32_t remote_qp) const {
  PacketPtr packet = nic_.make_roce_packet(path);
  packet->source_port = service_ == Service::ud ? source_port_for(path, remote_qp) : source_port_;
  packet->transport.opcode = opcode(service_, op);
  packet->transport.destination_qp = remote_qp;
  packet->transport.source_qp = number_;
  return packet;
}

std::uint8_t* QueuePair::add_payload(Packet& packet, std::uint32_t size) const {
  packet.body_bytes = static_cast<std::uint16_t>(size);
  packet.set_frame_size();
  return size > 0 && user_.has_bytes() ? nic_.packets().add_body(packet, size).data() : nullptr;
}

bool QueuePair::accepts(const Packet& packet) const {
  if (state_ < QpState::ready_to_receive || state_ == QpState::error) return false;
  const std::uint8_t code = packet.transport.opcode;
  if (opcode_table[code].family == Family::unknown || (code != cnp_opcode && service_of(code) != service_)) return false;
  return service_ == Service::ud || packet.ip.source == attributes_.path.address;
}

void QueuePair::receive(const Packet& packet) {
  if (state_ == QpState::ready_to_receive && service_ != Service::ud && !established_) {
    established_ = true;
    user_.on_event(QpEvent::established);
  }
  if (packet.transport.info().is_request()) {
    responder_.receive(packet);
  } else if (packet.transport.opcode != cnp_opcode) {
    requester_.receive(packet);
  }
}

PacketPtr QueuePair::next_packet() {
  PacketPtr packet;
  if (nic_.now() < next_send_) {
    pacer_.arm(next_send_);
  } else if (state_ != QpState::error) {
    responder_turn_ = !responder_turn_;
    if (responder_turn_ && responder_.has_response()) packet = responder_.next_packet();
    if (!packet && state_ != QpState::error) packet = requester_.next_packet();
    if (!packet && responder_.has_response()) packet = responder_.next_packet();
  }
  on_rota_ = packet != nullptr;
  if (packet) pace(*packet);
  return packet;
}

void QueuePair::pace(const Packet& packet) {
  if (!attributes_.rate_limit) return;
  const Time gap = attributes_.rate_limit->time_for(packet.wire_bytes());
  // A packet that waited for the wire does not slow the next, but idle time earns no burst.
  next_send_ = (nic_.now() - next_send_ < gap ? next_send_ : nic_.now()) + gap;
}

}  // namespace weft
