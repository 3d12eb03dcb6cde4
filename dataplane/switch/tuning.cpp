// How a switch's events are run quickly. None of this affects results.
//
// The build compiles this with switch.cpp and traffic_manager.cpp alone, so `flatten` makes one function of
// every frame's way, and leaves out what is rare.

#include "dataplane/link/port_path.hpp"
#include "dataplane/switch/switch.hpp"

namespace weft {
namespace {

/// Of more than a few flows for each port, one window would have few.
constexpr std::size_t most_flows_per_port = 24;

}  // namespace

[[gnu::flatten]] void Switch::run_window(WindowScheduler& windows) {
  if (cache_.count() > most_flows_per_port * port_count()) cache_.fetch_for(windows.posted());
  run_events_of<2>(*this, windows);
}

// Waiting for all of a window's entries at once takes little longer than waiting for one.
void FlowCache::fetch_for(std::span<const FrameEvent> events) const {
  const auto slot = [](const FrameEvent& event) {
    return slot_of({.packet = event.frame.packet, .port = event.target});
  };
  for (const FrameEvent& event : events) __builtin_prefetch(&index_[slot(event) & mask_]);
  for (const FrameEvent& event : events) {
    __builtin_prefetch(&entries_[index_[slot(event) & mask_]]);
    __builtin_prefetch(&entries_[index_[(slot(event) + 1) & mask_]]);
  }
}

[[gnu::flatten]] void Switch::run_event(Port& port, Frame* arrived) { run_event_of(*this, port, arrived); }

[[gnu::flatten]] void Switch::start_sending(Port& port) { port.start_sending(*this); }

void Switch::list_hot_lines(CacheLines& lines) const {
  Node::list_hot_lines(lines);
  lines.add_range(&cache_, &traffic_);
  if (cache_.count() <= most_flows_per_port * port_count()) cache_.list_hot_lines(lines);
  for (std::size_t i = 0; i < port_count(); ++i) port(i).list_hot_lines(lines);
  traffic_.list_hot_lines(lines);
}

void TrafficManager::list_hot_lines(CacheLines& lines) const {
  std::array<Count, priority_count> sent{};
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    for (Priority priority = 0; priority < priority_count; ++priority)
      sent[priority] += queues_[priority] ? switch_.port(port).statistics().of(priority).tx_packets : 0;
  }
  const auto busiest = static_cast<Priority>(std::ranges::max_element(sent) - sent.begin());
  lines.add_range(this, &turns_ + 1);
  lines.add(ports_.data(), ports_.size() * sizeof ports_[0]);
  lines.add(queues_[busiest].get(), ports_.size() * sizeof(EgressQueue));
  turns_.list_hot_lines(lines);
  buffer_.list_hot_lines(busiest, lines);
}

}  // namespace weft
