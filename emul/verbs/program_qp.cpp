#include "emul/verbs/program_qp.hpp"

#include "emul/verbs/process.hpp"
#include "emul/verbs/qp_settings.hpp"
#include "emul/verbs/work_entries.hpp"

namespace weft {

ProgramQp::ProgramQp(Process& process, const std::shared_ptr<Context>& owner,
                     const ib_uverbs_create_qp& request)
    : Object{owner},
      events(owner->events, request.user_handle),
      process_(process),
      domain_(process.domains.at(request.pd_handle, owner)),
      send_completions_(process.completion_queues.at(request.send_cq_handle, owner)),
      receive_completions_(process.completion_queues.at(request.recv_cq_handle, owner)),
      shared_receives_(request.is_srq != 0 ? process.shared_receive_queues.at(request.srq_handle, owner)
                                           : nullptr),
      sends_(owner->rings, request.max_send_wr,
             send_entry_bytes(request.max_send_sge, request.max_inline_data)),
      receives_(owner->rings, request.max_recv_wr, receive_entry_bytes(request.max_recv_sge)),
      qp_(owner->device.nic(), owner->device.new_qp_number(process.slot()), service_for(request.qp_type),
          *this) {
  require(!shared_receives_ || shared_receives_->domain == domain_, EINVAL,
          "a queue pair and its shared receive queue must have one protection domain");
  qp_.set_label(process.name());
  sends_.require_doorbell();
  settings_->max_send_wr = sends_.capacity();
  settings_->max_recv_wr = receives_.capacity();
  settings_->max_inline_data =
      std::max<std::uint32_t>(request.max_inline_data, request.max_send_sge * sizeof(rxe_sge));
  settings_->max_send_sge = request.max_send_sge;
  settings_->max_recv_sge = request.max_recv_sge;
  settings_->sq_sig_all = request.sq_sig_all;
  settings_->path_mtu = owner->device.active_mtu();
}

ProgramQp::~ProgramQp() {
  for (const std::uint32_t group : groups_) context->device.set_membership(group, qp_.number(), false);
}

void ProgramQp::set_membership(std::uint32_t group, bool member) {
  require(qp_.service() == Service::ud && (member || groups_.erase(group) > 0), EINVAL,
          "only a UD queue pair can join a group, and it can leave only one that it has joined");
  require(groups_.size() < limits::groups, ENOMEM);
  if (member) groups_.insert(group);
  context->device.set_membership(group, qp_.number(), member);
}

void ProgramQp::describe(ib_uverbs_create_qp_resp& response, rxe_create_qp_resp& rings) const {
  response.qpn = qp_.number();
  response.max_send_wr = settings_->max_send_wr;
  response.max_recv_wr = settings_->max_recv_wr;
  response.max_send_sge = settings_->max_send_sge;
  response.max_recv_sge = settings_->max_recv_sge;
  response.max_inline_data = settings_->max_inline_data;
  sends_.describe(rings.sq_mi);
  receives_.describe(rings.rq_mi);
}

void ProgramQp::modify(const ib_uverbs_modify_qp& change) {
  const QpState next = checked_transition(qp_.service(), qp_.state(), change);
  const ib_uverbs_query_qp_resp changed =
      with_change(*settings_, change, context->device.port_attributes(), qp_.nic().config().adapter.reads);
  QpAttributes attributes = attributes_for(changed);
  attributes.path =
      (change.attr_mask & IBV_QP_AV) != 0 ? context->device.checked_path(change.dest) : qp_.attributes().path;
  require(!attributes.path.is_to_group(), EINVAL, "a connection cannot lead to a multicast group");
  qp_.configure(attributes);
  *settings_ = changed;
  if ((change.attr_mask & IBV_QP_RQ_PSN) != 0) qp_.responder().expect(Psn(change.rq_psn));
  if (next == QpState::reset) {
    sends_.clear();
    doorbells_.clear();
    unsignaled_ = 0;
    receives_.clear();
  }
  if (next != qp_.state()) qp_.set_state(next);
}

ib_uverbs_query_qp_resp ProgramQp::query() const {
  ib_uverbs_query_qp_resp answer = *settings_;
  answer.qp_state = answer.cur_qp_state = static_cast<std::uint8_t>(qp_.state());
  return answer;
}

void ProgramQp::send_posted() {
  constexpr int most_packets = 256;
  if (qp_.service() == Service::rc) return;
  qp_.requester().hurry();
  for (int sent = 0; sent < most_packets; ++sent) {
    const Frame frame = qp_.requester().next_frame();
    if (!frame) return;
    qp_.nic().tx().send(frame);
  }
}

void ProgramQp::resume_sends() {
  for (Doorbell& bell : doorbells_) bell.at = std::max(bell.at, qp_.nic().now());
  qp_.wake();
}

bool ProgramQp::ring(std::uint32_t posted) {
  const std::uint32_t added = sends_.announce(posted);
  if (added > 0) {
    doorbells_.push_back({std::max(qp_.nic().now(), next_doorbell_), added});
    next_doorbell_ = doorbells_.back().at + qp_.nic().config().adapter.doorbell_gap;
  }
  qp_.wake();
  return added > 0;
}

void ProgramQp::address_datagram(std::uint32_t handle_number, SendRequest& request) const {
  const AddressHandle* handle = process_.address_handles.find(handle_number - 1);
  if (handle != nullptr && handle->domain == domain_) {
    request.path = handle->path;
  } else if (request.error == Status::success) {
    request.error = Status::local_operation_error;
  }
  constexpr std::uint32_t use_own_key = 1U << 31;
  if ((request.remote_key & use_own_key) != 0) request.remote_key = settings_->qkey;
}

bool ProgramQp::next_send(SendRequest& request) {
  if (process_.host().sends_held()) return false;
  const std::span<const std::uint8_t> entry = sends_.fetch();
  if (entry.empty()) return false;
  request.posted_at = doorbells_.front().at;
  if (--doorbells_.front().entries == 0) doorbells_.pop_front();
  const std::uint32_t handle_number = read_send_entry(entry, qp_.service(), request);
  if (qp_.service() == Service::ud) address_datagram(handle_number, request);
  return true;
}

void ProgramQp::complete(CompletionQueue& queue, ib_uverbs_wc completion, bool solicited) {
  completion.qp_num = qp_.number();
  completion.port_num = 1;
  if (!queue.push(completion, solicited) && !failed()) {
    qp_.diagnose(
        fmt::format("a completion queue on {} overflowed its {} entries, since they were not polled in time",
                    qp_.nic().name(), queue.ring().capacity()));
    // The transport is in the middle of a step.
    if (!overflow_) overflow_ = std::make_unique<Timer>(qp_.nic().clock(), [this] { overflow(); });
    overflow_->arm(qp_.nic().now());
  }
  process_.link().note_news();
}

void ProgramQp::overflow() {
  if (failed() || qp_.state() == QpState::reset) return;
  on_event(QpEvent::fatal);
  qp_.fail(Status::local_operation_error);
}

void ProgramQp::send_done(const SendRequest& request, Status status) {
  if (status == Status::success && request.operation != Operation::read)
    process_.host().bytes_sent() += request.length;
  if (status == Status::success && !request.signaled && settings_->sq_sig_all == 0) {
    if (++unsignaled_ == sends_.capacity())
      qp_.diagnose(
          fmt::format("a send queue on {} is full of {} unsignaled requests, so posts fail with ENOMEM; "
                      "only a completion frees them",
                      qp_.nic().name(), unsignaled_));
    return;
  }
  for (++unsignaled_; unsignaled_ > 0; --unsignaled_) sends_.release();
  complete(*send_completions_, send_completion(request, status), false);
}

bool ProgramQp::next_receive(ReceiveRequest& request) {
  // A queue pair that fails flushes its own requests, and leaves shared ones to the others.
  return shared_receives_ ? !failed() && shared_receives_->take(request)
                          : take_receive_entry(receives_, request);
}

void ProgramQp::receive_done(const ReceiveRequest& request, const ReceiveResult& result) {
  complete(*receive_completions_, receive_completion(request, result), result.solicited);
}

void ProgramQp::memory_written() { process_.link().note_news(); }

void ProgramQp::on_event(QpEvent event) {
  if (event == QpEvent::last_request_reached && !shared_receives_) return;
  events.post(static_cast<std::uint32_t>(event));
}

bool ProgramQp::bind_window(const WindowBinding& binding) { return process_.keys.bind(key_user(), binding); }

bool ProgramQp::invalidate(std::uint32_t key) { return process_.keys.invalidate(key_user(), key); }

bool ProgramQp::permits(const Segment& segment, Access access) {
  return process_.keys.translate(key_user(), segment, access).has_value();
}

std::string ProgramQp::fault_in(const Segment& segment, Access access) {
  return process_.keys.fault_in(key_user(), segment, access);
}

std::optional<MemoryKeys::Place> ProgramQp::reach(const Segment& segment, Access access) {
  const std::optional<MemoryKeys::Place> place = process_.keys.translate(key_user(), segment, access);
  if (place && place->pages->has_moved(place->address))
    qp_.diagnose(
        fmt::format("{} unmapped memory of region {:#x} without deregistering it, so RDMA uses pages that "
                    "the program no longer sees",
                    qp_.nic().name(), segment.key));
  return place;
}

bool ProgramQp::load(const Segment& segment, Access access, std::uint8_t* into) {
  const std::optional<MemoryKeys::Place> place = reach(segment, access);
  if (place && access == Access::remote_read) process_.host().bytes_sent() += segment.length;
  return place && place->pages->read(process_.memory(), place->address, {into, segment.length});
}

bool ProgramQp::store(const Segment& segment, Access access, const std::uint8_t* from) {
  const std::optional<MemoryKeys::Place> place = reach(segment, access);
  return place && place->pages->write(process_.memory(), place->address, {from, segment.length});
}

}  // namespace weft
