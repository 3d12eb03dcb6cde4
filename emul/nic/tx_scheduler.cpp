#include "emul/nic/tx_scheduler.hpp"

#include "dataplane/link/port_path.hpp"
#include "emul/nic/nic.hpp"

namespace weft {

TxScheduler::TxScheduler(Nic& nic)
    : nic_(nic), bus_wait_(nic.clock(), [this] {
        for (Priority priority = 0; priority <= loopback; ++priority) {
          if (queues_[priority].first != nullptr) offer(priority);
        }
      }) {}

void TxScheduler::wait_for_bus() {
  if (!bus_wait_.armed()) ++nic_.counters().tx_bus_waits;
  bus_wait_.arm(nic_.bus().out_free_at());
}

void TxScheduler::Queue::push(Sender& sender) {
  sender.next_ready_ = nullptr;
  (first == nullptr ? first : last->next_ready_) = &sender;
  last = &sender;
}

Priority TxScheduler::queue_for(const Frame& frame) const {
  return frame.packet->destination_mac == nic_.mac() ? loopback : frame.priority;
}

void TxScheduler::offer(Priority priority) {
  priority != loopback ? nic_.port(0).offer_soon(nic_, priority) : nic_.offer_to_loopback();
}

void TxScheduler::send(const Frame& frame, Priority queue) {
  if (links_.empty() || queue == loopback) return send_here(frame, queue);
  const std::uint64_t hash = mix(number(frame.packet->ip.destination) ^ frame.packet->source_port);
  links_[hash % links_.size()]->tx().send_here(frame, queue);
}

void TxScheduler::send_here(const Frame& frame, Priority queue) {
  queues_[queue].frames.push(frame);
  offer(queue);
}

void TxScheduler::send_if_room(const Frame& frame) {
  constexpr Bytes most_bytes = 4 << 20;
  queues_[frame.priority].frames.bytes() < most_bytes ? send(frame)
                                                      : nic_.port(0).drop(frame, DropReason::host_queue_full);
}

// As on a ConnectX, queue pairs take a bond's links in turn.
void TxScheduler::add(Sender& sender, Priority priority) {
  if (links_.empty() || priority == loopback) return add_here(sender, priority);
  if (!sender.place_) sender.place_ = senders_placed_++;
  links_[*sender.place_ % links_.size()]->tx().add_here(sender, priority);
}

void TxScheduler::spread_over(const std::vector<Nic*>& links) {
  std::vector<Nic*> before = std::exchange(links_, links);
  if (before.empty()) before.push_back(&nic_);
  for (Nic* link : before) {
    for (Priority priority = 0; priority < priority_count; ++priority) {
      for (Sender* next = std::exchange(link->tx().queues_[priority].first, nullptr); next != nullptr;)
        add(*std::exchange(next, next->next_ready_), priority);
    }
  }
}

void TxScheduler::add_here(Sender& sender, Priority priority) {
  queues_[priority].push(sender);
  offer(priority);
}

void TxScheduler::remove(const Sender& sender) {
  for (Nic* link : links_) {
    if (link != &nic_) link->tx().remove(sender);
  }
  for (Queue& queue : queues_) {
    for (Sender* next = std::exchange(queue.first, nullptr); next != nullptr;) {
      if (Sender* each = std::exchange(next, next->next_ready_); each != &sender) queue.push(*each);
    }
  }
}

Frame TxScheduler::dequeue(Port& port, Priority priority) {
  const Priority own = port.index() == 0 ? priority : loopback;
  Queue& queue = queues_[own];
  while (queue.frames.empty() && queue.first != nullptr) {
    if (nic_.now() < nic_.bus().out_free_at()) {
      wait_for_bus();
      port.withdraw(priority);
      return {};
    }
    Sender& sender = queue.pop();
    const Frame frame = sender.take_frame();
    if (!frame) continue;
    nic_.bus().note_sent(frame, nic_.now());
    if (service_of(frame.opcode) != Service::ud) {
      queue.push(sender);
      return frame;
    }
    if (sort_datagram(sender, frame, own)) return frame;
  }
  const Frame frame = queue.frames.empty() ? Frame{} : queue.frames.pop();
  if (queue.frames.empty() && queue.first == nullptr) port.withdraw(priority);
  return frame;
}

// Each datagram has its own destination and class. One that belongs in another queue moves there, and its
// queue pair with it.
bool TxScheduler::sort_datagram(Sender& sender, const Frame& frame, Priority waited_on) {
  if (nic_.queue_pairs().groups().contains(frame.packet->destination())) {
    Frame copy = nic_.packets().copy(frame);
    nic_.packets().open(copy).destination_mac = nic_.mac();
    send(copy);
  }
  add(sender, queue_for(frame));
  if (queue_for(frame) == waited_on) return true;
  send(frame);
  return false;
}

std::vector<const Sender*> TxScheduler::waiting_on(Priority priority) const {
  std::vector<const Sender*> senders;
  for (const Sender* each = queues_[priority].first; each != nullptr; each = each->next_ready_)
    senders.push_back(each);
  return senders;
}

Bytes TxScheduler::bytes_held() const {
  Bytes held = 0;
  for (const Queue& queue : queues_) held += queue.frames.bytes();
  return held;
}

Count TxScheduler::frames_held() const {
  Count held = 0;
  for (const Queue& queue : queues_) held += queue.frames.count();
  return held;
}

}  // namespace weft
