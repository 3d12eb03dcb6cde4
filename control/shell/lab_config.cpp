// A lab's switch as the shell sees it. The lab file's settings give a first configuration. Commands change
// that, and only the settings whose meaning they change are written back, so the rest stay as the file has
// them.

#include <fmt/format.h>

#include "control/lab/document.hpp"
#include "control/lab/settings.hpp"
#include "control/shell/meaning.hpp"
#include "control/shell/session.hpp"

namespace weft::shell {
namespace {

std::string members(PrioritySet set) {
  std::vector<int> all;
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (contains(set, priority)) all.push_back(priority);
  }
  return fmt::format("{}", fmt::join(all, ","));
}

std::string threshold(Bytes size) {
  return size % 1000 == 0 ? fmt::format("{} kbytes", size / 1000) : fmt::format("{} bytes", size);
}

std::string queuing_policy(const SwitchConfig& config) {
  std::string text;
  for (int queue = priority_count - 1; queue >= 0; --queue) {
    text += queue > 0 ? fmt::format(" class type queuing c-out-8q-q{}\n", queue)
                      : " class type queuing c-out-8q-q-default\n";
    if (contains(config.scheduling.strict, queue)) {
      text += fmt::format("  priority level {}\n", std::min(7, priority_count - queue));
    } else if (config.scheduling.weights[queue] > 1) {
      text += fmt::format("  bandwidth remaining percent {}\n", config.scheduling.weights[queue]);
    }
    const RedProfile& red = config.ecn.covers(queue) ? config.ecn : config.wred;
    if (!red.covers(queue)) continue;
    text += fmt::format(
        "  random-detect minimum-threshold {} maximum-threshold {} drop-probability {:.6g} weight 0{}\n",
        threshold(red.ramp(queue).min), threshold(red.ramp(queue).max),
        std::round(1e6 * red.ramp(queue).probability) / 1e4, &red == &config.ecn ? " ecn" : "");
  }
  return text;
}

std::string system_text(const SwitchConfig& config) {
  std::string text;
  for (std::size_t dscp = 0; dscp < config.classifier.by_dscp.size(); ++dscp) {
    if (config.classifier.by_dscp[dscp] != dscp / 8)
      text += fmt::format("qos map dscp {} to traffic-class {}\n", dscp, config.classifier.by_dscp[dscp]);
  }
  for (Priority pcp = 0; pcp < priority_count; ++pcp) {
    if (config.classifier.by_pcp[pcp] != pcp)
      text += fmt::format("qos map cos {} to traffic-class {}\n", pcp, config.classifier.by_pcp[pcp]);
  }
  text += "policy-map type queuing lab-queuing\n" + queuing_policy(config);
  if (config.pause.enabled && config.pause.priorities != 0) {
    const AdmissionConfig& room = config.admission;
    const std::string sizes = room.xoff && room.headroom && *room.xoff + *room.headroom < 2'000'000'000
                                  ? fmt::format(" buffer-size {} pause-threshold {} resume-threshold {}",
                                                *room.xoff + *room.headroom, *room.xoff,
                                                room.xon.value_or(std::max<Bytes>(0, *room.xoff - 3072)))
                                  : "";
    text += fmt::format(
        "policy-map type network-qos lab-lossless\n class type network-qos c-8q-nq{}\n  pause{} pfc-cos {}\n",
        std::countr_zero(config.pause.priorities), sizes, members(config.pause.priorities));
    text += "system qos\n service-policy type network-qos lab-lossless\n";
  }
  return text + "system qos\n service-policy type queuing output lab-queuing\n";
}

std::string port_text(const SwitchConfig& port, const SwitchConfig& usual, const std::string& name,
                      std::size_t index) {
  const bool own_queuing = queuing_policy(port) != queuing_policy(usual);
  std::string text =
      own_queuing ? fmt::format("policy-map type queuing lab-queuing-{}\n{}", index + 1, queuing_policy(port))
                  : "";
  text += fmt::format("interface {}\n priority-flow-control mode {}\n", name,
                      !port.pause.enabled && !port.refused ? "off"
                      : port.negotiates                    ? "auto"
                                                           : "on");
  if (own_queuing) text += fmt::format(" service-policy type queuing output lab-queuing-{}\n", index + 1);
  for (Priority priority = 0; priority < priority_count && port.pause.enabled; ++priority) {
    if (const bool own = contains(port.pause.priorities, priority);
        own != (usual.pause.enabled && contains(usual.pause.priorities, priority)))
      text += fmt::format(" priority-flow-control priority {} {}\n", priority, own ? "no-drop" : "drop");
  }
  if (const WatchdogConfig& watchdog = port.pause.watchdog; watchdog.enabled) {
    text += fmt::format(
        " priority-flow-control pause watchdog\n priority-flow-control pause watchdog port timer timeout "
        "{:.6f} recovery-time {:.6f}\n",
        to_us(watchdog.detect) / 1e6, to_us(watchdog.restore) / 1e6);
    if (watchdog.action == WatchdogAction::alert)
      text += " priority-flow-control pause watchdog port action notify-only\n";
    if (watchdog.action == WatchdogAction::forward)
      text = "priority-flow-control pause watchdog action no-drop\n" + text;
  }
  if (port.classifier.trust == Trust::pcp || port.classifier.trust == Trust::none)
    text += port.classifier.trust == Trust::pcp ? " qos trust cos\n" : " no qos trust\n";
  return text + (port.lldp ? "" : " no lldp transmit\n") + (port.shutdown ? " shutdown\n" : "");
}

}  // namespace

Words interfaces_of(const Topology& topology, NodeId node) {
  Words names;
  for (const PortSpec& port : topology.nodes()[node].ports) names.push_back(interface_name(port.name));
  return names;
}

Line describe_switch(const Lab& lab, NodeId node) {
  const Words names = interfaces_of(lab.topology, node);
  std::string text = system_text(lab.switch_config(node));
  for (const PortId port : lab.topology.ports(node))
    text += port_text(lab.settings_at(port), lab.switch_config(node), names[port.port], port.port);
  Line config;
  load_config(config, names, text, "the lab");
  return config;
}

void configure_switch(Lab& lab, NodeId node, const Value& commands) {
  const Words names = interfaces_of(lab.topology, node);
  DeviceConfig& device = lab.devices[node];
  device.start = device.running = describe_switch(lab, node);
  for (const std::string& note : load_config(device.running, names, commands.as_text(), commands.place))
    lab.notes.push_back(note);
  for (const PortId port : lab.topology.ports(node)) {
    const Value before = settings_of(device.start, names[port.port], lab.topology.link_at(port).rate);
    Value after = commands.here(
        [&] { return settings_of(device.running, names[port.port], lab.topology.link_at(port).rate); });
    // Thresholds that a command gave go back to automatic when it is taken away.
    if (before.at("pfc").find("xoff") != nullptr && after.at("pfc").kind == Value::Kind::map &&
        after.at("pfc").find("xoff") == nullptr) {
      for (const std::string key : {"xoff", "xon", "headroom"})
        set_at_path(after, "pfc." + key, Value::scalar("auto"));
    }
    std::erase_if(after.items,
                  [&before](const Value& item) { return to_yaml(item) == to_yaml(before.at(item.key)); });
    if (!after.items.empty()) lab.port_exceptions[port] = switch_schema().read(&after, lab.settings_at(port));
  }
}

}  // namespace weft::shell
