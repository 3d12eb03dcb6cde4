#include <fmt/core.h>

#include <algorithm>

#include "control/lab/sections.hpp"

namespace weft {
namespace {

/// Each holds the lab's settings as they are after it.
constexpr std::size_t max_changes = 10'000;

/// The member of a map, made if it is missing. Unlike a dotted path, the key may hold dots.
Value& member(Value& map, const std::string& key, const Value& cause) {
  map.kind = Value::Kind::map;
  Value* found = map.find(key);
  return found != nullptr ? *found : map.items.emplace_back(Value{.place = cause.place, .key = key});
}

void append(Value& list, const Value& item) {
  list.kind = Value::Kind::list;
  list.items.push_back(item);
}

void set_receive_rate(Value& document, const Value& hosts, const Value& rate, const Topology& topology) {
  for (const Value& host : hosts.as_one_or_more()) {
    read_host(host, topology);
    set_at_path(member(member(document, "nodes", host), host.text, host), "receive_rate", rate);
  }
}

/// Every change is a change to the lab's text, which is then read again.
void edit(Value& document, const Value& action, const Topology& topology) {
  if (action.key == "set") {
    for (const Value& setting : action.as_map()) {
      const std::string section = setting.key.substr(0, setting.key.find('.'));
      Value::scalar(section, setting.place).as_choice({"link", "switch", "nic", "nodes", "routing"});
      if (section == setting.key) setting.fail("name one setting, like switch.pfc.xoff");
      set_at_path(document, setting.key, setting);
    }
  } else if (action.key == "link") {
    append(member(document, "links", action), action);
  } else if (action.key == "route") {
    append(member(member(document, "routing", action), "static", action), action);
  } else if (action.key == "slow_nic") {
    action.allow_keys({"host", "rate"});
    set_receive_rate(document, action.at("host"), action.at("rate"), topology);
  } else {
    set_receive_rate(document, action,
                     Value::scalar(action.key == "pause_storm" ? "stalled" : "off", action.place), topology);
  }
}

void check_can_change(const Lab& before, const Lab& after, const Value& action) {
  const Topology& topology = before.topology;
  for (NodeId node = 0; node < topology.node_count(); ++node) {
    bool same = topology.is_host(node)
                    ? before.nic_config(node).mtu == after.nic_config(node).mtu &&
                          before.nic_config(node).device == after.nic_config(node).device
                    : before.switch_config(node).buffer.cell == after.switch_config(node).buffer.cell;
    for (const PortId port : topology.ports(node))
      same = same && topology.link_at(port).mtu == after.topology.link_at(port).mtu;
    if (!same) action.fail("MTUs, the cell size and device names cannot change while a lab runs");
  }
}

}  // namespace

std::vector<EventSpec> read_events(const Value& section, const Lab& lab) {
  std::vector<std::pair<Time, const Value*>> actions;
  for (const Value& entry : section.as_list()) {
    entry.allow_keys(
        {"at", "link_down", "link_up", "link", "route", "set", "slow_nic", "pause_storm", "restore_nic"});
    const Time at = entry.at("at").as_time();
    if (entry.items.size() != 2)
      entry.fail("an event has a time and one action, like {at: 1ms, link_down: [leaf1, spine1]}");
    actions.emplace_back(at, &entry.items[entry.items[0].key == "at" ? 1 : 0]);
  }
  std::stable_sort(actions.begin(), actions.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });

  Value document = lab.document;
  std::size_t changes = 0;
  std::vector<EventSpec> events;
  for (const auto& [at, action] : actions) {
    if (action->key == "link_down" || action->key == "link_up") {
      events.push_back({at, action->key == "link_up" ? EventSpec::Kind::link_up : EventSpec::Kind::link_down,
                        read_links_between(*action, lab.topology)});
      continue;
    }
    if (++changes > max_changes)
      action->fail(fmt::format("a lab can change its settings at most {} times", max_changes));
    edit(document, *action, lab.topology);
    auto after = std::make_shared<Lab>();
    read_fabric(document, *after);
    check_can_change(lab, *after, *action);
    events.push_back({at, EventSpec::Kind::change, {}, std::move(after)});
  }
  return events;
}

}  // namespace weft
