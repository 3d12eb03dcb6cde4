// Most packets cross a switch by a shortcut. That gives the results of receive() and dequeue(), without a
// look at the packet.

#include <algorithm>

#include "dataplane/link/port_path.hpp"
#include "dataplane/switch/switch.hpp"

namespace weft {

// A shortcut's whole way is compiled into this, with all that is rare kept out of line.
[[gnu::flatten]] void Switch::take_turn(Sweeper& sweeper) {
  has_news_ = true;
  if (std::exchange(packets_looked_at_, 0) >= many_looks) {
    Port::run_turn<Fetching{.own_lines = 2, .packet_lines = 2}>(*this, sweeper);
  } else {
    Port::run_turn<Fetching{.own_lines = 2, .packet_lines = 0}>(*this, sweeper);
  }
  if (shortcuts_unlisted_ > shortcuts_.count() / 4) [[unlikely]]
    sweeper.list_again();
  if (listed_fronts_ != nullptr && sweeper.is_long_turn()) list_fronts(sweeper.added_left());
}

[[gnu::flatten]] void Switch::handle(Port& port, Packet* arrived) {
  has_news_ = true;
  port.handle(*this, arrived);
}

template <typename Step>
bool Switch::take_routine(Step step, Port& ingress, Cargo cargo, Ticket ticket) {
  Shortcut* const way = shortcuts_.find(ticket, ingress.index());
  if (way == nullptr) [[unlikely]]
    return false;
  ++way->arrived;
  SharedBuffer::Use& use = *way->use;
  Port& egress = *way->egress;
  if (!buffer_.fits(use, way->charge)) [[unlikely]] {
    const bool admitted = buffer_.charge_headroom(use, way->charge);
    hold(use);
    if (!admitted) [[unlikely]] {
      ingress.drop(PacketPtr(&packets().unfold(cargo)), DropReason::headroom);
      return true;
    }
  } else if ((egress.obstacles(way->priority_bit, step.now()) | use.obstacles()) == 0) {
    // It would leave the buffer in the instant that it entered it.
    send_by(step, *way, cargo, way->onward());
    return true;
  } else {
    buffer_.charge(use, way->charge);
  }
  way->queue->push(cargo, *way);
  egress.offer(step, *this, way->priority_bit);
  return true;
}

template <typename Step>
bool Switch::send_routine(Step step, Port& egress, PrioritySet ready) {
  if (ready != last_ready_) [[unlikely]] {
    if (!is_single(ready)) return false;
    last_ready_ = ready;
    last_queues_ = queues_[lowest_of(ready)].get();
  }
  const Priority priority = lowest_of(ready);
  EgressQueue& waiting = last_queues_[egress.index()];
  if (!waiting.starts_with_shortcut()) [[unlikely]] {
    send_without_shortcut(step, egress, priority);
    return true;
  }
  const auto [cargo, way] = waiting.pop_by_shortcut();
  withdraw_if_empty(egress, priority, waiting);
  Ticket onward = way->onward();
  if (waiting.bytes() > waiting.least_marked) [[unlikely]] {
    if ((onward & Packet::markable_bit) != 0 && picks_for_mark(egress, priority, waiting.bytes())) {
      cargo.mark();
      onward ^= Packet::markable_bit;
    }
  }
  release(*way->use, way->charge);
  send_by(step, *way, cargo, onward);
  return true;
}

template <typename Step>
[[gnu::flatten, gnu::noinline]] void Switch::send_without_shortcut(Step step, Port& egress,
                                                                   Priority priority) {
  Packet& packet = *dequeue(egress, priority).release();
  egress.launch(step, *this, Cargo(packet), egress.ticket_from(mac(), packet), packet.frame_bytes);
}

template <typename Step>
void Switch::send_by(Step step, Shortcut& way, Cargo cargo, Ticket onward) {
  ++way.sent;
  way.egress->send(step, *this, cargo, onward, Time(way.wire_ps));
}

void Switch::add_shortcut(Port& ingress, Port& egress, const Packet& packet) {
  // A long message has only one first packet and one last, and each has its own size.
  const OpcodeInfo& info = packet.transport.info();
  if (info.has(OpcodeInfo::first) != info.has(OpcodeInfo::last)) return;
  const Ticket onward = egress.ticket_from(mac(), packet);
  const Time on_wire = egress.time_on_wire(packet.wire_bytes());
  if (onward == 0 || !ingress.is_plain() || egress.is_too_large(packet) || on_wire.count() > UINT32_MAX ||
      shortcuts_.find(onward + 1, ingress.index()) != nullptr)
    return;
  if (shortcuts_.is_full()) {
    if (!shortcuts_.is_worth_clearing()) return;
    clear_shortcuts();
  }
  ++shortcuts_unlisted_;
  const Priority priority = packet.priority;
  shortcuts_.add({.ticket = onward + 1,
                  .egress = &egress,
                  .queue = &queue_of(egress, priority),
                  .use = &buffer_.use(ingress.index(), priority),
                  .wire_ps = static_cast<std::uint32_t>(on_wire.count()),
                  .charge = static_cast<std::uint32_t>(buffer_.charge_for(packet.frame_bytes)),
                  .frame_bytes = packet.frame_bytes,
                  .ingress = ingress.index(),
                  .priority = priority,
                  .priority_bit = only(priority)});
}

void Switch::forget_shortcuts() {
  if (shortcuts_.count() > 0) clear_shortcuts();
}

void Switch::clear_shortcuts() {
  count_shortcuts();
  for (Priority priority = 0; priority < priority_count; ++priority) {
    for (EgressQueue& waiting : queues_of(priority)) waiting.forget_shortcuts();
  }
  shortcuts_.clear(port_count());
}

void Switch::count_shortcuts() {
  for (Shortcut& way : shortcuts_.all()) {
    if (way.sent > 0) way.queue->peak = std::max<Bytes>(way.queue->peak, way.frame_bytes);
    count_frames_on_wires(way.sent - way.arrived);
    port(way.ingress).count_arrivals(way.priority, way.frame_bytes, std::exchange(way.arrived, 0));
    way.egress->count_departures(way.priority, way.frame_bytes, Packet::says_data(way.ticket),
                                 std::exchange(way.sent, 0));
  }
}

void Switch::update_counters() {
  if (!std::exchange(has_news_, false)) return;
  count_shortcuts();
  for_each_priority(ever_seen_, [this](Priority priority) {
    for (std::size_t i = 0; i < port_count(); ++i) {
      if (const Bytes peak = queue(i, priority).peak; peak > 0)
        port(i).tally(priority).peak_queue_bytes = peak;
      if (const Bytes peak = buffer_.peak_headroom(i, priority); peak > 0)
        port(i).tally(priority).peak_headroom_bytes = peak;
    }
  });
}

}  // namespace weft
