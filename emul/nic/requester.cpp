#include "emul/nic/requester.hpp"

#include <algorithm>

#include "emul/nic/nic.hpp"

namespace weft {

Op Requester::request_op(Operation operation, bool first, bool last) {
  const auto pick = [first, last](Op start, Op middle, Op end, Op whole) {
    return last ? (first ? whole : end) : (first ? start : middle);
  };
  switch (operation) {
    case Operation::write:
      return pick(Op::write_first, Op::write_middle, Op::write_last, Op::write_only);
    case Operation::write_immediate:
      return pick(Op::write_first, Op::write_middle, Op::write_last_immediate, Op::write_only_immediate);
    case Operation::send_immediate:
      return pick(Op::send_first, Op::send_middle, Op::send_last_immediate, Op::send_only_immediate);
    case Operation::send_invalidate:
      return pick(Op::send_first, Op::send_middle, Op::send_last_invalidate, Op::send_only_invalidate);
    case Operation::read:
      return Op::read_request;
    case Operation::compare_swap:
      return Op::compare_swap;
    case Operation::atomic_write:
      return Op::atomic_write;
    case Operation::fetch_add:
      return Op::fetch_add;
    default:
      return pick(Op::send_first, Op::send_middle, Op::send_last, Op::send_only);
  }
}

CongestionController* Requester::controller() {
  using Signal = CongestionControl::Signal;
  const Signal signal = qp_.nic().congestion_control().signal;
  if (signal > Signal::cnp && qp_.controller() == nullptr && qp_.service() == Service::rc)
    qp_.start_controller(qp_.attributes().mtu);
  return qp_.controller();
}

Frame Requester::next_frame() {
  // A window that has shrunk lets one more packet by, to ask for the report that will open it.
  const CongestionController* control = controller();
  const bool closed = control != nullptr && !control->is_window_open();
  if (closed && asked_ >= next_) {
    ++qp_.nic().counters().tx_window_waits;
    return {};
  }
  if (!closed && !missing_.empty()) {
    if (const Frame repeat = next_repeat()) return repeat;
  }
  if (probe_ == unacknowledged_ && next_ > unacknowledged_) return {};
  if (sending_ == nullptr && !find_work()) return {};
  return next_of(*sending_);
}

Frame Requester::next_of(Work& work) {
  const bool may = may_send(work);
  const Frame frame = may ? build(work, next_) : Frame{};
  if (may && !frame) work.request.error = Status::local_protection_error;
  if (frame) {
    note_sent(work);
  } else if (cursor_ == 0 && work.request.error != Status::success) {
    fail(work.request.error);
  }
  return frame;
}

bool Requester::may_send(const Work& work) const {
  const SendRequest& request = work.request;
  if (request.error != Status::success || (request.fence && awaiting_data_ > 0)) return false;
  if (request.awaits_data() && awaiting_data_ >= std::max(1U, qp_.attributes().max_outstanding_reads))
    return false;
  return (request.awaits_data() ? work.end : next_ + 1) - unacknowledged_ <= max_outstanding;
}

Frame Requester::build(const Work& work, Sequence sequence) {
  const SendRequest& request = work.request;
  const std::uint32_t mtu = qp_.attributes().mtu;
  const std::uint32_t offset = work.offset_of(sequence, mtu);
  const bool last = sequence + 1 == work.end || request.awaits_data();
  const std::uint8_t code =
      opcode(qp_.service(), request_op(request.operation, sequence == work.first, last));
  const std::uint32_t size = request.operation == Operation::read || request.is_atomic()
                                 ? 0
                                 : std::min(mtu, request.length - offset);
  Frame frame = qp_.service() == Service::ud ? qp_.make_datagram(code, size, request.path, request.remote_qp)
                                             : qp_.make_frame(code, size);
  CongestionController* control = qp_.controller();
  if (control != nullptr) control->on_request(sequence, size);
  const bool must_ask =
      last || sequence < std::max(asked_, next_) ||
      (control != nullptr && (!control->is_window_open() || since_ack_request_ + 1 >= control->ack_every()));
  frame.numbers = {.psn = (qp_.attributes().send_psn + static_cast<std::int64_t>(sequence)).value(),
                   .ack_flags = qp_.service() == Service::rc ? ack_flags(must_ask) : 0U};
  if (control != nullptr && qp_.nic().congestion_control().signal == CongestionControl::Signal::telemetry)
    frame.make_room_for_telemetry();
  const bool has_more = qp_.has_bytes() || request.solicited || frame.info().header_bytes > base_header_bytes;
  if (has_more && !fill(qp_.nic().packets().open_transport(frame), work, sequence))
    qp_.nic().consume(std::exchange(frame, {}));
  return frame;
}

std::uint8_t Requester::ack_flags(bool must_ask) {
  if (!must_ask && ++since_ack_request_ < qp_.nic().config().ack_every) return 0;
  since_ack_request_ = 0;
  return TransportHeader::ack_request_flag;
}

void Requester::note_sent(const Work& work) {
  if (next_ < highest_) ++qp_.nic().counters().retransmits;
  next_ = work.request.awaits_data() ? work.end : next_ + 1;
  highest_ = std::max(highest_, next_);
  if (next_ == work.end) {
    ++cursor_;
    sending_ = nullptr;
    awaiting_data_ += work.request.awaits_data() ? 1 : 0;
  }
  if (qp_.service() != Service::rc) return advance(next_);
  if (since_ack_request_ != 0) return;
  asked_ = next_;
  if (!timeout_.armed()) restart_timeout();
}

Psn Requester::next_psn() const { return qp_.attributes().send_psn + static_cast<std::int64_t>(next_); }

std::int32_t Requester::distance_to(Psn psn) const {
  return psn - (qp_.attributes().send_psn + static_cast<std::int64_t>(unacknowledged_));
}

void Requester::receive(const Frame& frame) {
  if (!receive_in_turn(frame)) return receive_early(frame);
  if (early_) take_early();
}

bool Requester::receive_in_turn(const Frame& frame) {
  const std::int32_t ahead = distance_to(frame.psn());
  const Sequence sequence = unacknowledged_ + ahead;
  if (ahead < 0 || sequence >= highest_) {
    explain_stale(frame);
    return true;
  }
  if (frame.has_telemetry() && qp_.controller() != nullptr)
    qp_.controller()->on_telemetry(sequence, frame.packet->telemetry);
  if (frame.info().family != Family::ack) return receive_data(sequence, frame);
  const std::uint8_t code = frame.numbers.syndrome;
  if ((code & syndrome::kind_mask) == 0) return acknowledge(sequence + 1);
  if (code != syndrome::missing) return receive_nak(sequence, code);
  receive_missing(sequence);
  return true;
}

// Acknowledges everything before `end`. A read or atomic is acknowledged only by its own response,
// so passing one means that the response was lost.
bool Requester::acknowledge(Sequence end) {
  while (unacknowledged_ < end) {
    if (work_.front().request.awaits_data()) return false;
    advance(std::min(end, work_.front().end));
  }
  return true;
}

void Requester::advance(Sequence end) {
  unacknowledged_ = end;
  next_ = std::max(next_, end);
  retries_ = rnr_retries_ = 0;
  recovering_ = false;
  restart_timeout();
  if (CongestionController* control = qp_.controller()) control->on_acknowledged(end, end == next_);
  if (end == work_.front().end) retire(Status::success);
  qp_.wake();
}

Time Requester::now() const { return qp_.nic().now(); }

Time Requester::patience() const {
  const Time timeout = qp_.attributes().ack_timeout;
  return timeout != never ? timeout + lateness_ : never;
}

void Requester::restart_timeout() {
  timeout_.arm(unacknowledged_ < asked_ && patience() != never ? now() + patience() : never);
}

}  // namespace weft
