#include "emul/lab/emulation.hpp"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

/// What needs the whole fabric is done at multiples of this.
constexpr Time epoch = std::chrono::microseconds(4);

/// Traffic that delivers nothing for this many retransmission timeouts never will.
constexpr int timeouts_before_giving_up = 32;

}  // namespace

const char* to_string(Ending ending) {
  constexpr std::array names{"running", "finished", "duration", "stalled", "timeout", "interrupted", "stopped"};
  return names.at(static_cast<std::size_t>(ending));
}

Emulation::Emulation(const Lab& lab, BufferSource& buffers)
    : lab_(lab),
      world_(lab.seed, buffers),
      fabric_(lab, world_),
      clock_(world_.scheduler, lab.topology.node_count()),
      event_timer_(clock_, [this] { apply_due_events(); }),
      reroute_timer_(clock_, [this] { fabric_.reroute(); }) {
  for (const FlowSpec& spec : lab.flows) {
    flows_.emplace_back(spec, static_cast<std::uint32_t>(flows_.size()), fabric_.nic(spec.from), fabric_.nic(spec.to));
  }
}

void Emulation::begin() {
  origin_ = now();
  Time last_change = lab_.events.empty() ? Time{} : lab_.events.back().at + lab_.routing.reconverge;
  Time slowest_packet{};
  for (const LinkSpec& link : lab_.topology.links()) {
    slowest_packet = std::max(slowest_packet, link.config.delay + link.config.rate.time_for(link.config.mtu));
  }
  for (Flow& flow : flows_) {
    flow.schedule(now());
    const FlowSpec& spec = flow.spec();
    const NicConfig& nic = lab_.nic_config(spec.from);
    last_change = std::max(last_change, spec.stop.value_or(spec.start));
    patience_ = std::max({patience_, timeouts_before_giving_up * std::max(nic.ack_timeout, slowest_packet),
                          spec.rate ? 4 * spec.rate->time_for(nic.mtu) : Time{}});
  }
  if (!lab_.duration) next_stall_check_ = now() + last_change + patience_;
  apply_due_events();
  end_epoch();
}

void Emulation::apply_due_events() {
  for (; next_event_ < lab_.events.size(); ++next_event_) {
    const EventSpec& event = lab_.events[next_event_];
    if (origin() + event.at > now()) return event_timer_.arm(origin() + event.at);
    for (const std::uint32_t link : event.links) fabric_.set_link(link, event.kind == EventSpec::Kind::link_up);
    if (!reroute_timer_.armed()) reroute_timer_.arm(now() + lab_.routing.reconverge);
  }
}

bool Emulation::stalled() {
  if (now() < next_stall_check_) return false;
  next_stall_check_ = now() + patience_;
  Bytes delivered = 0;
  for (const Flow& flow : flows_) delivered += flow.bytes_delivered();
  return std::exchange(delivered_at_check_, delivered) == delivered;
}

void Emulation::end_epoch() {
  if (!begun() || traffic_ending_ != Ending::running) return;
  while (flows_completed_ < flows_.size() && flows_[flows_completed_].completed_at()) ++flows_completed_;
  if (flows_completed_ == flows_.size()) {
    traffic_ending_ = Ending::finished;
  } else if (stalled()) {
    traffic_ending_ = Ending::stalled;
  }
}

bool Emulation::run_due(Time limit, std::uint64_t budget) {
  Scheduler& scheduler = world_.scheduler;
  const std::uint64_t last = scheduler.events_run() + budget;
  const Ending before = traffic_ending_;
  while (scheduler.run_due(std::min(limit, epoch_end_), last - scheduler.events_run())) {
    const Time next = scheduler.next_time();
    if (next > epoch_end_) end_epoch();
    if (traffic_ending_ != before) return false;
    if (next > limit || next == never) return true;
    epoch_end_ = (next + epoch - Time(1)) / epoch * epoch;
  }
  return false;
}

Ending Emulation::run_freely(std::uint64_t budget) {
  if (!begun()) begin();
  if (traffic_ending_ != Ending::running || !run_due(deadline(), budget)) return traffic_ending_;
  if (deadline() == never) return Ending::stalled;
  world_.scheduler.run_until(deadline());
  return Ending::duration;
}

}  // namespace weft
