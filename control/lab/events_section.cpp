#include <algorithm>

#include "control/lab/sections.hpp"

namespace weft {

std::vector<EventSpec> read_events(const Value& section, const Lab& lab) {
  std::vector<EventSpec> events;
  for (const Value& entry : section.as_list()) {
    entry.allow_keys({"at", "link_down", "link_up"});
    EventSpec event{.at = entry.at("at").as_time()};
    if (entry.items.size() != 2) entry.fail("an event has a time and one action, like {at: 1ms, link_down: [leaf1, spine1]}");
    const Value& action = entry.items[entry.items[0].key == "at" ? 1 : 0];
    event.kind = action.key == "link_down" ? EventSpec::Kind::link_down : EventSpec::Kind::link_up;
    event.links = read_links_between(action, lab.topology);
    events.push_back(std::move(event));
  }
  std::stable_sort(events.begin(), events.end(), [](const EventSpec& a, const EventSpec& b) { return a.at < b.at; });
  return events;
}

}  // namespace weft
