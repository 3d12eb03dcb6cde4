// The memory that a switch's next turn is likely to touch. None of this affects results.

#include <algorithm>

#include "dataplane/switch/switch.hpp"

namespace weft {

void Switch::list_hot_lines(CacheLines& lines) {
  // Of more than a few shortcuts for each port, a turn would use few.
  constexpr std::size_t most_per_port = 12;
  Node::list_hot_lines(lines);
  lines.add_range(&queues_, &buffer_);
  buffer_.list_hot_lines(lines);
  if (packets_looked_at_ < many_looks && shortcuts_.count() > 0 &&
      shortcuts_.count() <= most_per_port * port_count()) {
    list_shortcuts(lines);
  } else {
    list_ports(lines);
  }
  shortcuts_unlisted_ = 0;
  listed_fronts_ = lines.extend(most_fronts());
}

void Switch::list_ports(CacheLines& lines) {
  std::array<Count, priority_count> sent{};
  for (std::size_t i = 0; i < port_count(); ++i) {
    const Port& each = port(i);
    for_each_priority(ever_seen_,
                      [&](Priority priority) { sent[priority] += each.tally(priority).tx_packets; });
    each.list_hot_lines(lines);
    if (shortcuts_.count() == 0) each.list_counters(lines);
  }
  busiest_ = static_cast<Priority>(std::ranges::max_element(sent) - sent.begin());
  buffer_.list_accounts(busiest_, lines);
  lines.add(queues_[busiest_].get(), queues_of(busiest_).size_bytes());
}

// Only those that have been taken since the last time, with their ports and accounts.
void Switch::list_shortcuts(CacheLines& lines) {
  enum Part : std::uint8_t { line = 1, account = 2, waiting = 4 };
  std::vector<std::uint8_t> parts(port_count());
  std::array<Count, priority_count> taken{};
  shortcuts_.list_index(lines);
  for (Shortcut& way : shortcuts_.all()) {
    const auto arrived = static_cast<std::uint16_t>(way.arrived);
    if (std::exchange(way.arrived_at_listing, arrived) == arrived && arrived != 0) continue;
    lines.add(way);
    ++taken[way.priority];
    parts[way.ingress] |= line | account;
    parts[way.egress->index()] |= line | waiting;
  }
  busiest_ = static_cast<Priority>(std::ranges::max_element(taken) - taken.begin());
  for (std::size_t i = 0; i < port_count(); ++i) {
    if ((parts[i] & line) != 0) port(i).list_hot_lines(lines);
    if ((parts[i] & account) != 0) lines.add(buffer_.use(i, busiest_));
    if ((parts[i] & waiting) != 0) lines.add(queue(i, busiest_));
  }
}

// The ports that are due to be woken are those with a queue.
void Switch::list_fronts(std::span<const Event> due) {
  const void** place = listed_fronts_;
  const void** const end = place + most_fronts();
  for (const Event& event : due) {
    if (place != end && event.target->is_port())
      *place++ = queue(static_cast<const Port*>(event.target)->index(), busiest_).front_place();
  }
  std::fill(place, end, this);
}

}  // namespace weft
