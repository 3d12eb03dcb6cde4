#pragma once

#include <map>
#include <memory>
#include <set>

#include "control/lab/expression.hpp"
#include "control/lab/nic_config.hpp"
#include "control/lab/subnet_config.hpp"
#include "control/lab/value.hpp"
#include "control/routing/bridges.hpp"
#include "control/routing/subnet_routes.hpp"
#include "dataplane/switch/config.hpp"

// A lab file, checked and with every name resolved. Defaults and help are in settings.cpp.

namespace weft {

enum class Balance : std::uint8_t { ecmp, adaptive };

struct RoutingConfig {
  Balance balance = Balance::ecmp;
  RoutingEngine engine = RoutingEngine::updown;
  Time reconverge = {};
  std::vector<Value> static_entries;
};

struct FlowSpec {
  std::string name;
  NodeId from = 0;
  NodeId to = 0;
  std::optional<Bytes> size;
  std::optional<Bytes> message;
  Time start{};
  std::optional<Time> stop;
  std::optional<Rate> rate;
  std::optional<std::uint8_t> dscp;
  std::optional<std::uint8_t> level;
  std::uint8_t ttl = 0;
  bool datagrams = false;
  std::uint32_t qps = 1;
  /// Egress ports, switch by switch. Empty leaves it to the routes.
  std::vector<PortId> path;
  std::vector<PortId> ack_path;
};

struct ProgramSpec {
  std::string name;
  NodeId host = 0;
  std::string run;
  bool server = false;
  int expect_exit = 0;
};

struct Lab;

struct EventSpec {
  enum class Kind : std::uint8_t { link_down, link_up, change, manager_down, manager_up };

  Time at{};
  Kind kind{};
  std::vector<std::uint32_t> links;
  /// After a change: the topology, settings and static routes.
  std::shared_ptr<const Lab> settings;
  NodeId manager = 0;
};

/// What fails a run unless the lab allows it.
enum class Fault : std::uint8_t { deadlock, lossless_drops, unfinished_flows };

struct Lab {
  std::string name;
  bool infiniband = false;
  std::uint64_t seed = 0;
  std::optional<Time> duration;
  /// At real pace, seconds of the wall clock for one of fabric time.
  double slowdown = 1;
  Topology topology;

  SwitchConfig switch_defaults;
  std::map<NodeId, SwitchConfig> switch_exceptions;
  std::map<PortId, SwitchConfig> port_exceptions;
  NicConfig nic_defaults;
  std::map<NodeId, NicConfig> nic_exceptions;

  RoutingConfig routing;
  std::vector<StaticRoute> static_routes;
  SubnetConfig subnet;

  std::vector<FlowSpec> flows;
  bool start_together = false;
  std::vector<ProgramSpec> programs;
  std::vector<EventSpec> events;  // in order of time

  std::set<Fault> allow;
  std::vector<Expectation> expect;

  /// The file with the command line's changes and the defaults written in.
  Value document;

  const SwitchConfig& switch_config(NodeId node) const;
  const SwitchConfig& settings_at(PortId port) const;
  SwitchPortConfig port_config(PortId port) const;
  std::vector<SwitchPortConfig> port_configs(NodeId node) const;
  const NicConfig& nic_config(NodeId host) const;

  bool has_endpoint(Endpoint kind) const;

  /// These are for a port of either kind. A NIC takes what it does not set from its switch.
  PauseConfig pause_at(PortId port) const;
  Classifier classifier_at(PortId port) const;
  BridgedLinks bridged_links() const;
  /// The static routes as InfiniBand port numbers, by switch and host.
  FixedPorts fixed_ports() const;
};

}  // namespace weft
