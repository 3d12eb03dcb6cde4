// How a NIC's events are run quickly. None of this affects results. dataplane/switch/tuning.cpp says how.

#include "dataplane/link/port_path.hpp"
#include "emul/nic/nic.hpp"

namespace weft {

[[gnu::flatten]] void Nic::run_window(WindowScheduler& windows) {
  // Their headers are at hand only if they are of a few flows.
  for (const FrameEvent& event : windows.posted()) __builtin_prefetch(event.frame.packet);
  run_events_of<4>(*this, windows);
}

[[gnu::flatten]] void Nic::run_event(Port& port, Frame* arrived) { run_event_of(*this, port, arrived); }

[[gnu::flatten]] void Nic::start_sending(Port& port) { port.start_sending(*this); }

void Nic::list_hot_lines(CacheLines& lines) const {
  Node::list_hot_lines(lines);
  lines.add_range(&encapsulation_, &config_.congestion_control);
  lines.add(encapsulation_.get(), 1);
  lines.add(&classifier_, 1);
  port(0).list_hot_lines(lines);
  tx_.list_hot_lines(port(0).statistics().used(), lines);
  queue_pairs_.list_hot_lines(lines);
  host_.list_hot_lines(lines);
}

void HostInterface::list_hot_lines(CacheLines& lines) const {
  constexpr std::size_t most_claims = 4;
  if (claims_.empty() || claims_.size() > most_claims) return;
  lines.add(claims_);
  for (const auto& entry : claims_) {
    lines.add(entry);
    if (entry.second.list_hot_lines) entry.second.list_hot_lines(lines);
  }
}

void TxScheduler::list_hot_lines(PrioritySet priorities, CacheLines& lines) const {
  lines.add(this, 1);
  for_each_priority(priorities, [&](Priority priority) {
    lines.add(queues_[priority]);
    lines.add(queues_[priority].frames.front_place(), 1);
  });
}

void QpTable::list_hot_lines(CacheLines& lines) const {
  lines.add_range(this, &recent_ + 1);
  for (const QueuePair* qp : recent_) {
    if (qp != nullptr) qp->list_hot_lines(lines);
  }
}

void QueuePair::list_hot_lines(CacheLines& lines) const {
  lines.add(this, 1);
  lines.add_range(&number_, &attributes_.retry_limit);
  lines.add(model_.packet, 1);
  if (!requester_.idle()) requester_.list_hot_lines(lines);
  if (!responder_.has_received()) return;
  responder_.list_hot_lines(lines);
  lines.add(dynamic_cast<const void*>(&user_), 1);
  lines.add(&user_, 1);
}

}  // namespace weft
