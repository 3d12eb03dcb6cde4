#include "emul/nic/queue_pair.hpp"

#include "emul/nic/nic.hpp"

namespace weft {

QueuePair::QueuePair(Nic& nic, std::uint32_t number, Service service, QpUser& user)
    : nic_(nic),
      user_(user),
      number_(number),
      service_(service),
      pacer_(nic.clock(), [this] { wake(); }),
      requester_(*this),
      responder_(*this) {
  nic_.attach(*this);
}

QueuePair::~QueuePair() { nic_.detach(*this); }

void QueuePair::configure(const QpAttributes& attributes) {
  attributes_ = attributes;
  source_port_ = source_port_for(attributes.path, attributes.remote_qp);
}

// RoCEv2 takes source ports from 0xC000 up, and keeps one for a connection so that it stays on one path.
std::uint16_t QueuePair::source_port_for(const Path& path, std::uint32_t remote_qp) const {
  const std::uint64_t entropy = path.flow_label != 0 ? path.flow_label ^ path.flow_label >> 14
                                                     : number_ + mix(nic_.world().seed ^ mix(nic_.number())) +
                                                           (service_ == Service::ud ? remote_qp << 7 : 0);
  return static_cast<std::uint16_t>(0xC000 | (entropy & 0x3FFF));
}

void QueuePair::set_state(QpState state) {
  state_ = state;
  if (state == QpState::reset) {
    requester_.reset();
    responder_.reset();
    established_ = false;
    dcqcn_.reset();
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
  if (opcode_table[code].family == Family::unknown || (code != cnp_opcode && service_of(code) != service_))
    return false;
  return service_ == Service::ud || packet.ip.source == attributes_.path.address;
}

void QueuePair::receive(const Packet& packet) {
  if (state_ == QpState::ready_to_receive && service_ != Service::ud && !established_) {
    established_ = true;
    user_.on_event(QpEvent::established);
  }
  if (packet.transport.opcode == cnp_opcode) return on_cnp();
  if (packet.ip.ecn() == Ecn::congested) on_mark(packet);
  packet.transport.info().is_request() ? responder_.receive(packet) : requester_.receive(packet);
}

void QueuePair::on_mark(const Packet& packet) {
  const NicConfig& config = nic_.config();
  ++nic_.counters().np_ecn_marked_roce_packets;
  // Slowing the sender of acknowledgements would not make fewer of them.
  if (config.congestion_control == CongestionControl::none || !packet.is_data() || nic_.now() < next_cnp_)
    return;
  next_cnp_ = nic_.now() + config.dcqcn.cnp_interval;
  ++nic_.counters().np_cnp_sent;
  PacketPtr cnp = service_ == Service::ud
                      ? make_packet({}, {.address = packet.ip.source}, packet.transport.source_qp)
                      : make_packet({});
  constexpr std::uint16_t reserved_bytes = 16;
  cnp->transport.opcode = cnp_opcode;
  cnp->transport.congestion = TransportHeader::becn_flag;
  cnp->body_bytes = reserved_bytes;
  cnp->set_frame_size();
  nic_.send_as(std::move(cnp), config.dcqcn.cnp_dscp);
}

void QueuePair::on_cnp() {
  if (nic_.config().congestion_control == CongestionControl::none) {
    ++nic_.counters().rp_cnp_ignored;
    return;
  }
  ++nic_.counters().rp_cnp_handled;
  if (!dcqcn_) {
    dcqcn_ = std::make_unique<Dcqcn>(nic_.clock(), nic_.config().dcqcn, nic_.port(0).link().rate, [this] {
      next_send_ = last_send_ + gap_after(last_bytes_);
      if (pacer_.armed()) pacer_.arm(next_send_);
    });
  }
  dcqcn_->on_cnp();
}

std::optional<Rate> QueuePair::allowed_rate() const {
  const bool cut =
      dcqcn_ && !dcqcn_->at_line_rate() && nic_.config().congestion_control != CongestionControl::none;
  return cut ? std::optional(dcqcn_->rate()) : std::nullopt;
}

FlowKey QueuePair::flow_key() const { return {nic_.address(), attributes_.path.address, source_port_}; }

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

Time QueuePair::gap_after(Bytes wire_bytes) const {
  const auto gap = [wire_bytes](std::optional<Rate> rate) {
    return rate ? rate->time_for(wire_bytes) : Time{};
  };
  return std::max(gap(attributes_.rate_limit), gap(allowed_rate()));
}

void QueuePair::pace(const Packet& packet) {
  last_bytes_ = packet.wire_bytes();
  const Time gap = gap_after(last_bytes_);
  // A packet that waited for the wire does not slow the next, but idle time earns no burst.
  last_send_ = nic_.now() - next_send_ < gap ? next_send_ : nic_.now();
  next_send_ = last_send_ + gap;
  if (dcqcn_) dcqcn_->on_sent(last_bytes_);
}

}  // namespace weft
