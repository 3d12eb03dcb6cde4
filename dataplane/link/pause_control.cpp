#include "dataplane/link/pause_control.hpp"

#include <algorithm>

#include "dataplane/link/node.hpp"

namespace weft {

PauseControl::PauseControl(Port& port)
    : port_(port),
      expiry_(port.node().clock(), [this] { update_paused(); }),
      refresh_(port.node().clock(), [this] {
        port_.node().review_pauses(port_);
        announce(holding_);
      }) {}

void PauseControl::configure(const PauseConfig& config) {
  config_ = config;
  if (!config.enabled || !config.watchdog.enabled) {
    watchdog_.reset();
  } else if (watchdog_) {
    watchdog_->configure(config.watchdog);
  } else {
    watchdog_ = std::make_unique<Watchdog>(port_, config.watchdog);
  }
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (!contains(config_.lossless(), priority)) release(priority);
  }
  update_paused();
}

Time PauseControl::time_of(std::uint16_t quanta) const {
  constexpr Bytes quantum_bytes = 64;
  return quanta == 0 ? Time{}
                     : std::max(config_.least_time, port_.link().rate.time_for(quantum_bytes * quanta));
}

void PauseControl::announce(PrioritySet priorities) {
  due_ |= priorities;
  port_.note_pauses();
  port_.poke();
}

[[gnu::noinline]] Time PauseControl::hold(Priority priority) {
  if (!contains(holding_, priority)) {
    holding_ |= only(priority);
    held_since_[priority] = port_.node().now();
    ++port_.node().world().pauses_begun;
    ++port_.tally(priority).pauses;
    announce(only(priority));
  } else if (port_.node().now() - last_frame_ > port_.reaction_time()) {
    announce(only(priority));  // the peer should have stopped by now, so the frame may be lost
  }
  return last_frame_ + port_.reaction_time();
}

[[gnu::noinline]] void PauseControl::release(Priority priority) {
  if (!contains(holding_, priority)) return;
  holding_ = without(holding_, only(priority));
  if (config_.per_priority || holding_ == 0) announce(only(priority));
}

void PauseControl::write_frame(Packet& packet) {
  packet.kind = PacketKind::pause;
  packet.ether_type = EtherType::mac_control;
  packet.destination_mac = Mac::pause;
  packet.source_mac = port_.node().mac();
  packet.set_frame_size();
  PauseHeader& frame = packet.pause;
  frame.per_priority = config_.per_priority;
  frame.priorities = due_ | holding_;
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (contains(frame.priorities, priority)) ++port_.tally(priority).pause_frames_sent;
    if (contains(holding_, priority)) frame.quanta[frame.per_priority ? priority : 0] = config_.quanta;
  }
  due_ = 0;
  port_.note_pauses();
  last_frame_ = port_.node().now();
  refresh_.arm(holding_ != 0 ? last_frame_ + time_of(config_.quanta) / 2 : never);
}

void PauseControl::receive(const PauseHeader& frame) {
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (frame.per_priority && !contains(frame.priorities, priority)) continue;
    ++port_.tally(priority).pause_frames_received;
    if (frame.per_priority == config_.per_priority) {
      paused_until_[priority] = port_.node().now() + time_of(frame.quanta[frame.per_priority ? priority : 0]);
    }
  }
  update_paused();
}

void PauseControl::update_paused() {
  const Time now = port_.node().now();
  const PrioritySet before = paused_;
  Time next_expiry = never;
  asked_ = 0;
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (paused_until_[priority] <= now || !contains(config_.obeyed(), priority)) continue;
    asked_ |= only(priority);
    next_expiry = std::min(next_expiry, paused_until_[priority]);
  }
  expiry_.arm(next_expiry);
  if (watchdog_) watchdog_->review();
  dropping_ = watchdog_ ? watchdog_->dropping() : 0;
  paused_ = without(asked_, overruled());
  port_.note_pauses();
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (contains(without(paused_, before), priority)) paused_since_[priority] = now;
    if (contains(without(before, paused_), priority))
      paused_total_[priority] += now - paused_since_[priority];
  }
  if (without(before, paused_) != 0) port_.poke();
}

Time PauseControl::paused_time(Priority priority) const {
  const Time present = contains(paused_, priority) ? port_.node().now() - paused_since_[priority] : Time{};
  return paused_total_[priority] + present;
}

void PauseControl::restart() {
  paused_until_.fill(Time{});
  update_paused();
  announce(holding_);
}

}  // namespace weft
