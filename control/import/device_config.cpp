#include <fmt/core.h>

#include "control/import/formats.hpp"
#include "control/lab/document.hpp"
#include "control/lab/text.hpp"
#include "control/shell/meaning.hpp"
#include "control/shell/session.hpp"
#include "control/topology/names.hpp"

namespace weft {
namespace {

using shell::Line;
using shell::Words;

/// A fragment without interfaces is meant for all of them. These are the lines that they would need.
std::string usual_interface_lines(const Line& config) {
  Words policies;
  for (const Line& line : config.children) {
    if (line.key.starts_with("policy-map type qos ")) policies.push_back(line.words.back());
  }
  return "priority-flow-control mode on\n" +
         (policies.size() == 1 ? "service-policy type qos input " + policies[0] + "\n" : "");
}

/// Ports get what most of them have, and the others are exceptions.
void write_settings(const Line& config, const Topology& topology, NodeId node, Imported& into) {
  const Words names = shell::interfaces_of(topology, node);
  std::vector<Value> ports;
  std::map<std::string, int> counts;
  for (const PortId port : topology.ports(node))
    ++counts[to_yaml(
        ports.emplace_back(shell::settings_of(config, names[port.port], topology.link_at(port).rate)))];
  if (ports.empty()) return;
  const Value usual =
      *std::ranges::max_element(ports, {}, [&counts](const Value& port) { return counts[to_yaml(port)]; });
  into.set_node(topology.name(node), usual);
  for (const PortId port : topology.ports(node)) {
    Value own = ports[port.port];
    std::erase_if(own.items,
                  [&usual](const Value& item) { return to_yaml(item) == to_yaml(usual.at(item.key)); });
    if (!own.items.empty()) into.set_node(topology.name(port), own);
  }
  // A NIC must tag its frames where the switch goes by CoS.
  for (const PortId port : topology.ports(node)) {
    const NodeId peer = topology.port(port).peer.node;
    const Value* lossless = ports[port.port].at("pfc").find("priorities");
    if (topology.is_host(peer) && ports[port.port].at("trust").is("pcp") && lossless != nullptr &&
        !lossless->items.empty())
      into.set_node(topology.name(peer),
                    parse_document("pcp: " + lossless->items[0].text, "the configuration"));
  }
}

}  // namespace

bool is_device_config(const std::string& text) {
  return std::ranges::any_of(lines_of(text), [](std::string line) {
    take_prompt(line);
    const std::string plain = lower_case(joined(words_of(line)));
    return std::ranges::any_of(std::array{"policy-map ", "class-map ", "interface eth", "qos profile ",
                                          "qos map ", "priority-flow-control "},
                               [&plain](const char* start) { return plain.starts_with(start); });
  });
}

void import_device_config(const ImportedFile& file, Imported& into) {
  Line config;
  const Words notes = shell::load_config(config, {}, file.text, file.name);
  into.notes.insert(into.notes.end(), notes.begin(), notes.end());
  const std::string name =
      config.find("hostname") != nullptr ? sanitised_name(config.find("hostname")->words.back()) : "";
  Words interfaces;
  for (const Line& line : config.children) {
    if (line.words[0] == "interface") interfaces.push_back(line.words[1]);
  }
  if (!into.has_topology()) make_single_switch(file, name.empty() ? "sw1" : name, interfaces, into);
  const Topology topology = lab_so_far(into).topology;
  if (!name.empty()) Value::scalar(name, file.name + ": hostname").here([&] { topology.find_switch(name); });
  if (name.empty() && topology.node_count() - topology.host_count() > 1)
    into.notes.push_back(file.name + ": it has no hostname, so every switch gets it");
  const std::string assumed = usual_interface_lines(config);
  if (interfaces.empty())
    into.notes.push_back(fmt::format("{}: it has no interface lines, so every port gets: {}", file.name,
                                     listing(lines_of(assumed))));

  std::set<std::string> missing;
  for (NodeId node = topology.host_count(); node < topology.node_count(); ++node) {
    if (!name.empty() && topology.name(node) != name) continue;
    const Words known = shell::interfaces_of(topology, node);
    Line own = config;
    for (Line& line : own.children) {
      try {
        if (line.words[0] == "interface")
          line.key = "interface " + shell::find_interfaces(line.words[1], known).at(0);
      } catch (const InputError&) {
        missing.insert(line.words[1]);
      }
    }
    for (std::size_t i = 0; interfaces.empty() && i < known.size(); ++i)
      shell::load_config(own, known, fmt::format("interface {}\n{}", known[i], assumed), file.name);
    Value::scalar({}, file.name).here([&] { write_settings(own, topology, node, into); });
  }
  if (!missing.empty())
    into.notes.push_back(fmt::format("{}: left out {}, which the topology does not have", file.name,
                                     listing({missing.begin(), missing.end()})));
}

}  // namespace weft
