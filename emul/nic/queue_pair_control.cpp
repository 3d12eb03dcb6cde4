// What a queue pair does for few frames, or between them: its states, its headers, and its answers to
// congestion.

#include "emul/nic/nic.hpp"

namespace weft {

QueuePair::QueuePair(Nic& nic, std::uint32_t number, Service service, QpUser& user)
    : Sender(nic), number_(number), service_(service), user_(user), requester_(*this), responder_(*this) {
  nic.queue_pairs().attach(*this);
}

QueuePair::~QueuePair() { nic().queue_pairs().detach(*this); }

void QueuePair::configure(const QpAttributes& attributes) {
  attributes_ = attributes;
  has_bytes_ = user_.has_bytes();
  generation_ = 0;
  if (attributes.path.address != Ipv4{}) nic().dscps_asked().set(attributes.path.traffic_class >> 2);
  set_rate_limit(attributes.rate_limit);
  source_port_ = source_port_for(attributes.path, attributes.remote_qp);
}

// RoCEv2 takes source ports from 0xC000 up, and keeps one for a connection so that it stays on one path.
std::uint16_t QueuePair::source_port_for(const Path& path, std::uint32_t remote_qp) const {
  const std::uint64_t entropy = path.flow_label != 0
                                    ? path.flow_label ^ path.flow_label >> 14
                                    : number_ + mix(nic().world().seed ^ mix(nic().number())) +
                                          (service_ == Service::ud ? remote_qp << 7 : 0);
  return static_cast<std::uint16_t>(0xC000 | (entropy & 0x3FFF));
}

void QueuePair::set_state(QpState state) {
  state_ = state;
  if (state == QpState::reset) {
    requester_.reset();
    responder_.reset();
    established_ = false;
    arrived_ = reported_ = 0;
    last_asking_.reset();
    forget_congestion();
  } else if (state == QpState::draining && requester_.idle()) {
    user_.on_event(QpEvent::drained);
  }
  wake();
  if (state == QpState::error) user_.on_event(QpEvent::last_request_reached);
}

QpBookmark QueuePair::bookmark() const {
  return {requester_.next_psn(), responder_.expected(), requester_.reported(), arrived_};
}

void QueuePair::resume(const QpBookmark& bookmark) {
  attributes_.send_psn = bookmark.next_to_send;
  responder_.expect(bookmark.expected);
  if (bookmark.reported != 0) requester_.count_reports_from(bookmark.reported);
  arrived_ = reported_ = bookmark.arrived;
  state_ = QpState::ready_to_receive;
}

void QueuePair::fail(Status cause, QpState state) {
  nic().queue_pairs().report_failure(*this, cause);
  set_state(state);
}

FlowKey QueuePair::flow_key() const { return {nic().address(), attributes_.path.address, source_port_}; }

Packet QueuePair::headers_for(const Path& path, std::uint32_t remote_qp) const {
  Packet packet{.kind = PacketKind::rdma};
  nic().encapsulation().write_headers(packet, path);
  packet.source_port = service_ == Service::ud ? source_port_for(path, remote_qp) : source_port_;
  packet.transport.partition_key = nic().encapsulation().partition_key(attributes_.partition_index);
  packet.transport.destination_qp = remote_qp;
  packet.transport.source_qp = number_;
  return packet;
}

void QueuePair::renew_model(std::uint8_t code, std::uint32_t body_bytes) {
  const Packet* headers = model_.packet;
  if (std::exchange(generation_, nic().generation()) != nic().generation()) {
    const Packet fresh = headers_for(attributes_.path, attributes_.remote_qp);
    // A program can make queue pairs without end.
    constexpr std::size_t most_kept = 1024;
    shares_packet_ = !attributes_.is_brief && (!has_bytes_ || nic().packets_kept() < most_kept);
    unshared_ = shares_packet_ ? nullptr : std::make_unique<Packet>(fresh);
    headers = unshared_ ? unshared_.get() : &nic().keep(fresh);
  }
  model_ = Frame::sharing(*headers, code, body_bytes);
}

Frame QueuePair::make_datagram(std::uint8_t code, std::uint32_t body_bytes, const Path& path,
                               std::uint32_t remote_qp) {
  const Packet headers = headers_for(path, remote_qp);
  Frame frame = nic().packets().make_like(Frame::sharing(headers, code, body_bytes));
  frame.ip_id = nic().take_ip_id();
  nic().packets().open(frame);
  return frame;
}

void QueuePair::answer_mark(const Frame& frame) {
  const Packet& packet = *frame.packet;
  if (!on_mark(frame) || packet.transport.destination_qp == group_qp) return;
  nic().send_cnp(nic().encapsulation().reply_path(packet),
                 service_ == Service::ud ? packet.transport.source_qp : attributes_.remote_qp, source_port_);
}

void QueuePair::keep_telemetry(const Frame& frame) {
  if (!echo_) echo_ = std::make_unique<Telemetry>();
  *echo_ = frame.packet->telemetry;
}

void QueuePair::add_echo(Frame& answer) {
  if (echo_->count == 0) return;
  answer.make_room_for_telemetry();
  nic().packets().open_transport(answer).telemetry = std::exchange(*echo_, {});
}

void QueuePair::report(const Frame& frame) {
  if (frame.asks_for_ack() && (!last_asking_ || frame.psn() - *last_asking_ > 0)) last_asking_ = frame.psn();
  if (!frame.is_trimmed()) {
    arrived_ += window_cost(frame.body_bytes);
    // One that an asking packet has passed is owed a report too.
    const bool asked = last_asking_ && frame.psn() - *last_asking_ <= 0;
    if (arrived_ - reported_ < nic().congestion_control().report_bytes(nic().config()) &&
        !frame.is_marked() && !asked)
      return;
  }
  reported_ = arrived_;
  Frame notice = make_frame(report_opcode, 0);
  notice.numbers = {.psn = frame.numbers.psn, .message_number = arrived_};
  notice.congestion = frame.is_trimmed()  ? TransportHeader::trimmed_flag
                      : frame.is_marked() ? TransportHeader::becn_flag
                                          : 0;
  nic().send_notice(notice);
}

}  // namespace weft
