#include <fmt/core.h>

#include <algorithm>

#include "control/lab/loader.hpp"
#include "control/lab/sections.hpp"
#include "control/topology/names.hpp"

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

void edit_settings(Value& document, const Value& changes) {
  for (const Value& setting : changes.as_map()) {
    const std::string section = setting.key.substr(0, setting.key.find('.'));
    Value::scalar(section, setting.place).as_choice({"link", "switch", "nic", "nodes", "routing", "subnet"});
    if (section == setting.key) setting.fail("name one setting, like switch.pfc.xoff");
    set_at_path(document, setting.key, setting);
  }
}

/// Every change is a change to the lab's text, which is then read again.
void edit(Value& document, const Value& action, const Topology& topology) {
  if (action.key == "set") {
    edit_settings(document, action);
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

NodeId read_manager(const Value& name, const Lab& lab) {
  const NodeId node = name.here([&] { return lab.topology.find(name.as_text()); });
  std::vector<std::string> names;
  for (const NodeId manager : lab.subnet.managers) names.push_back(lab.topology.name(manager));
  if (std::count(names.begin(), names.end(), name.text) == 0)
    name.fail("this node runs no subnet manager; those that do: " + listing(names));
  return node;
}

/// The settings that a changed document gives.
Lab read_changed(Value document, const Lab& before, const Value& action) {
  Lab after;
  read_fabric(document, after);
  const auto fixed_part = [](const Lab& lab, NodeId node) {
    const NicConfig& nic = lab.nic_config(node);
    std::vector<std::tuple<Bytes, bool, Bytes, PrioritySet>> links;
    for (const PortId port : lab.topology.ports(node))
      links.emplace_back(lab.topology.link_at(port).mtu, lab.topology.link_at(port).on_veth,
                         lab.topology.link_at(port).credit_unit, lab.topology.link_at(port).cbfc);
    return std::tuple(nic.mtu, nic.device, nic.endpoint, nic.interface, lab.switch_config(node).buffer.cell,
                      links);
  };
  for (NodeId node = 0; node < before.topology.node_count(); ++node) {
    if (fixed_part(before, node) != fixed_part(after, node))
      action.fail(
          "MTUs, the cell size, credit units, cbfc, wires, endpoints and device names cannot change while a "
          "lab "
          "runs");
  }
  const auto same_identity = [](const SubnetIdentity& a, const SubnetIdentity& b) {
    return a.guid == b.guid && a.description == b.description && a.port_count == b.port_count;
  };
  if (before.subnet.managers != after.subnet.managers ||
      !std::ranges::equal(before.subnet.identities, after.subnet.identities, same_identity))
    action.fail(
        "subnet.managers and subnet.nodes cannot change while a lab runs; see the manager_down event");
  after.document = std::move(document);
  return after;
}

}  // namespace

Lab change_settings(const Lab& settings, const Edit& edit) {
  Value document = settings.document;
  edit(document);
  return read_changed(document, settings, {.place = "set"});
}

Edit settings_edit(const std::vector<std::string>& overrides) {
  Value action{.kind = Value::Kind::map, .place = "set"};
  for (const std::string& assignment : overrides)
    action.items.push_back(parse_assignment(assignment, assignment));
  return [action](Value& document) { edit_settings(document, action); };
}

Edit commands_edit(const std::string& node, const std::string& commands) {
  return [node, text = Value::scalar(commands, "the configuration")](Value& document) {
    set_at_path(member(member(document, "nodes", text), node, text), "commands", text);
  };
}

std::vector<EventSpec> read_events(const Value& section, const Lab& lab) {
  std::vector<std::pair<Time, const Value*>> actions;
  for (const Value& entry : section.as_list()) {
    entry.allow_keys({"at", "link_down", "link_up", "link", "route", "set", "slow_nic", "pause_storm",
                      "restore_nic", "manager_down", "manager_up"});
    const Time at = entry.at("at").as_time();
    if (entry.items.size() != 2)
      entry.fail("an event has a time and one action, like {at: 1ms, link_down: [leaf1, spine1]}");
    actions.emplace_back(at, &entry.items[entry.items[0].key == "at" ? 1 : 0]);
  }
  std::stable_sort(actions.begin(), actions.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });

  // Each change keeps a copy, so it leaves out what no change reads.
  Value document = lab.document;
  std::erase_if(document.items,
                [](const Value& item) { return item.key == "traffic" || item.key == "events"; });
  std::size_t changes = 0;
  std::vector<EventSpec> events;
  for (const auto& [at, action] : actions) {
    if (action->key == "link_down" || action->key == "link_up") {
      events.push_back({at, action->key == "link_up" ? EventSpec::Kind::link_up : EventSpec::Kind::link_down,
                        read_links_between(*action, lab.topology)});
      continue;
    }
    if (action->key.starts_with("manager_")) {
      events.push_back(
          {.at = at,
           .kind = action->key == "manager_up" ? EventSpec::Kind::manager_up : EventSpec::Kind::manager_down,
           .manager = read_manager(*action, lab)});
      continue;
    }
    if (++changes > max_changes)
      action->fail(fmt::format("a lab can change its settings at most {} times", max_changes));
    edit(document, *action, lab.topology);
    events.push_back(
        {at, EventSpec::Kind::change, {}, std::make_shared<Lab>(read_changed(document, lab, *action))});
  }
  return events;
}

}  // namespace weft
