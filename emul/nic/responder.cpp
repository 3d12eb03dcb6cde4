#include "emul/nic/responder.hpp"

#include <algorithm>

#include "emul/nic/nic.hpp"

namespace weft {

void Responder::receive(const Frame& frame) {
  switch (qp_.service()) {
    case Service::rc:
      return receive_reliable(frame);
    case Service::uc:
      return receive_unreliable(frame);
    default:
      return receive_datagram(frame);
  }
}

void Responder::receive_reliable(const Frame& frame) {
  if (refusal_ != Outcome::done) return;
  const std::int32_t ahead = frame.psn() - expected_;
  if (ahead > 0 && qp_.nic().config().recovery == Recovery::selective) return hold(frame, ahead);
  receive_in_turn(frame);
  while (early_ && !nak_sent_) {
    const Frame next = early_->take(executed_);
    if (!next) break;
    receive_in_turn(next);
    qp_.nic().packets().recycle(next);
  }
}

void Responder::receive_in_turn(const Frame& frame) {
  const std::int32_t ahead = frame.psn() - expected_;
  // Going back to 0 is the responder's doing: it keeps, and acknowledges, only whole messages.
  const bool restarts = qp_.nic().config().recovery == Recovery::go_back_0;
  if (ahead < 0 && restarts && in_progress_ != Family::unknown && frame.psn() - message_start_ >= 0) return;
  if (ahead < 0) return receive_duplicate(frame);
  if (ahead > 0) return refuse_gap();
  if (frame.info().has(OpcodeInfo::first)) message_start_ = frame.psn();
  const Outcome outcome = execute(frame);
  nak_sent_ = outcome != Outcome::done;
  if (outcome != Outcome::done) return reject(frame, outcome);
  const Family family = frame.info().family;
  const std::uint32_t numbers = family == Family::read ? qp_.packets_for(frame.packet->transport.length) : 1;
  expected_ = expected_ + numbers;
  executed_ += numbers;
  if (restarts && in_progress_ != Family::unknown) return;
  if (frame.info().is_data() && frame.asks_for_ack()) acknowledge(frame.psn());
}

Responder::Outcome Responder::execute(const Frame& frame) {
  const OpcodeInfo& info = frame.info();
  const bool last = info.has(OpcodeInfo::last);
  if (in_progress_ != (info.has(OpcodeInfo::first) ? Family::unknown : info.family))
    return Outcome::invalid_request;
  if (last ? frame.body_bytes > qp_.attributes().mtu : frame.body_bytes != qp_.attributes().mtu)
    return Outcome::wrong_size;
  if (info.has(OpcodeInfo::first)) received_ = 0;

  Outcome outcome = Outcome::done;
  switch (info.family) {
    case Family::send:
      outcome = execute_send(frame);
      break;
    case Family::write:
      outcome = execute_write(frame);
      break;
    case Family::read:
      ++qp_.nic().counters().rx_read_requests;
      ++message_number_;
      return execute_read(frame);
    default:
      ++qp_.nic().counters().rx_atomic_requests;
      ++message_number_;
      return info.has(OpcodeInfo::reth) ? execute_atomic_write(frame) : execute_atomic(frame);
  }
  if (outcome != Outcome::done) return outcome;
  in_progress_ = last ? Family::unknown : info.family;
  message_number_ += last ? 1 : 0;
  return outcome;
}

Responder::Outcome Responder::execute_write(const Frame& frame) {
  const TransportHeader& header = frame.packet->transport;
  const OpcodeInfo& info = frame.info();
  if (info.has(OpcodeInfo::first)) {
    target_ = {header.address, header.length, header.key};
    if (const Outcome outcome = check(target_, Access::remote_write); outcome != Outcome::done)
      return outcome;
  }
  const std::uint32_t left = target_.length - received_;
  if (info.has(OpcodeInfo::last) ? frame.body_bytes != left : frame.body_bytes >= left)
    return Outcome::invalid_request;
  if (info.has(OpcodeInfo::immediate) && !take_receive()) return Outcome::not_ready;
  const auto store = [this](std::uint64_t offset, std::uint32_t size, const std::uint8_t* from) {
    return qp_.user().store({target_.address + offset, size, target_.key}, Access::remote_write, from);
  };
  if (!incoming_.write(received_, *frame.packet, frame.body_bytes, info.has(OpcodeInfo::last), store))
    return Outcome::access_error;
  received_ += frame.body_bytes;
  if (info.has(OpcodeInfo::last)) {
    ++qp_.nic().counters().rx_write_requests;
    qp_.user().memory_written();
  }
  if (info.has(OpcodeInfo::immediate)) finish_receive({.length = received_, .by_write = true}, &frame);
  return Outcome::done;
}

void Responder::acknowledge(Psn psn, std::uint8_t code) {
  respond({.psn = psn, .syndrome = code, .message_number = message_number_});
}

void Responder::respond(Response response) {
  if (responses_.empty() && response.family != Family::read_response && response.ready_at <= qp_.nic().now())
    return qp_.nic().tx().send(build(response));
  responses_.push_back(response);
  qp_.wake();
}

Frame Responder::build(Response& response) {
  const std::uint32_t size = std::min(response.source.length, qp_.attributes().mtu);
  const bool last = size == response.source.length;
  Op op = response.family == Family::ack ? Op::acknowledge : Op::atomic_acknowledge;
  if (response.family == Family::read_response) {
    op = response.started ? (last ? Op::read_response_last : Op::read_response_middle)
                          : (last ? Op::read_response_only : Op::read_response_first);
  }
  Frame frame = qp_.make_frame(opcode(qp_.service(), op), size);
  frame.numbers = {
      .psn = response.psn.value(), .message_number = response.message_number, .syndrome = response.syndrome};
  if (response.family == Family::ack) qp_.echo_telemetry(frame);
  if (response.family != Family::ack && !fill(qp_.nic().packets().open_transport(frame), response)) {
    qp_.nic().consume(frame);
    return {};
  }
  response.started = true;
  response.psn = response.psn + 1;
  response.source.address += size;
  response.source.length -= size;
  return frame;
}

}  // namespace weft
