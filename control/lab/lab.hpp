#pragma once

#include <map>
#include <memory>
#include <set>

#include "control/jobs/job.hpp"
#include "control/lab/expression.hpp"
#include "control/lab/nic_config.hpp"
#include "control/lab/subnet_config.hpp"
#include "control/lab/traffic.hpp"
#include "control/lab/value.hpp"
#include "control/network/config.hpp"
#include "control/routing/bridges.hpp"
#include "control/routing/distances.hpp"
#include "control/routing/subnet_routes.hpp"
#include "control/shell/config_tree.hpp"
#include "control/topology/partition.hpp"
#include "dataplane/switch/config.hpp"
#include "dataplane/switch/load_balancer.hpp"

// A lab file, checked and with every name resolved. Defaults and help are in settings.cpp.

namespace weft {

struct Balancing;

struct RoutingConfig : BalanceConfig {
  const Balancing* balance = nullptr;
  bool weighted = false;
  bool has_own_addresses = false;
  const RoutingEngine* engine = nullptr;
  Time reconverge = {};
  std::vector<Value> static_entries;

  /// Whether one connection's packets may take several paths.
  bool spreads_packets() const { return make_balancer != nullptr; }
};

/// What `weft accept` asks of a fabric.
struct AcceptanceConfig {
  double bandwidth = 0;
  double latency = 0;
  double busbw = 0;
  double all_to_all = 0;
  double contention = 0;
  double paused = 0;
  Time path_spread{};
  Time recovery{};
  double storage_load = 0;
  Bytes size = 0;
  Time soak{};
};

struct ProgramSpec {
  std::string name;
  NodeId host = 0;
  std::string run;
  bool server = false;
  int expect_exit = 0;
};

struct EventSpec {
  enum class Kind : std::uint8_t { link_down, link_up, route, change, manager_down, manager_up };

  Time at{};
  Kind kind{};
  std::vector<std::uint32_t> links;
  std::vector<StaticRoute> routes;
  /// A change as the lab has it. SettingsInForce applies it.
  Value action;
  NodeId manager = 0;
};

/// A switch's configuration in the shell: as the lab's settings give it, and after its commands.
struct DeviceConfig {
  shell::Line start;
  shell::Line running;
};

/// What fails a run unless the lab allows it.
enum class Fault : std::uint8_t { deadlock, lossless_drops, unfinished_flows };

/// Whole packets: those that a lane's credits allow, and those that fill the link until a credit has come
/// back.
struct CreditCover {
  Bytes packets = 0;
  Bytes needed = 0;
};

struct Lab {
  std::string name;
  std::string fabric = "roce";
  bool infiniband = false;
  std::uint64_t seed = 0;
  std::optional<Time> duration;
  /// At real pace, seconds of the wall clock for one of fabric time.
  double slowdown = 1;
  /// How many times faster than this machine's the hosts' processors are. Without it, their work takes no
  /// time.
  std::optional<double> cpu_speed = 1;
  /// What the hosts' calendar shows when the lab starts. Without it, that is the machine's date.
  std::optional<std::chrono::sys_seconds> date;
  Topology topology;

  SwitchConfig switch_defaults;
  std::map<NodeId, SwitchConfig> switch_exceptions;
  std::map<PortId, SwitchConfig> port_exceptions;
  NicConfig nic_defaults;
  std::map<NodeId, NicConfig> nic_exceptions;

  /// Its switches forward by their own configurations, which are in `networks`.
  bool addressed = false;
  std::map<NodeId, NetworkConfig> networks;
  /// Of the NICs that `tenants` lists.
  std::map<NodeId, std::string> tenant_of;
  /// Only the switches that have commands; with own addresses, all.
  std::map<NodeId, DeviceConfig> devices;
  std::map<std::string, std::string> startup_files;
  /// What those commands left out.
  std::vector<std::string> notes;
  /// Lines of a configuration or an imported file that bear on loss, rate or routing and were not understood,
  /// each with its place and why. `weft check` fails while there are any.
  std::vector<std::string> unsettled;
  RoutingConfig routing;
  std::vector<StaticRoute> static_routes;
  SubnetConfig subnet;

  std::vector<FlowSpec> flows;
  std::vector<CollectiveSpec> collectives;
  GpuConfig gpus;
  std::vector<JobSpec> jobs;
  bool fast_forward = false;
  bool start_together = false;
  bool compute_together = false;
  std::vector<ProgramSpec> programs;
  std::vector<EventSpec> events;  // in order of time
  /// The topology, settings and static routes after all of them, if they change any.
  std::shared_ptr<const Lab> final_settings;

  std::set<Fault> allow;
  std::vector<Expectation> expect;
  /// For `weft compare`: each one's name, and its changes as "dotted.path=value".
  std::vector<std::pair<std::string, std::vector<std::string>>> variants;
  AcceptanceConfig acceptance;

  /// The file with the command line's changes and the defaults written in.
  Value document;

  const SwitchConfig& switch_config(NodeId node) const;
  const SwitchConfig& settings_at(PortId port) const;
  SwitchPortConfig port_config(PortId port) const;
  std::vector<SwitchPortConfig> port_configs(NodeId node) const;
  const NicConfig& nic_config(NodeId host) const;

  /// A NIC's addresses, with the usual one of a family that the lab gives it none of. The first is IPv4.
  std::vector<Prefix> addresses_of(NodeId nic) const;
  bool has_traffic() const { return !flows.empty() || !collectives.empty() || !jobs.empty(); }
  void clear_traffic() {
    flows.clear();
    collectives.clear();
    jobs.clear();
  }
  bool has_endpoint(Endpoint kind) const;
  /// What a NIC's RDMA packets hold beside their payload, at most, as an MTU counts it.
  Bytes rdma_header_bytes(NodeId nic) const;

  /// These are for a port of either kind. A NIC takes what it does not set from qos_source().
  PauseConfig pause_at(PortId port) const;
  Classifier classifier_at(PortId port) const;
  bool has_lldp(PortId port) const;
  IngressTiming ingress_at(PortId port) const;
  /// Why DCBX does not agree on PFC at a switch's port, or nothing.
  std::string dcbx_obstacle(PortId port) const;
  bool hears_dcbx(NodeId host) const;
  /// The settings of a NIC's switch port if it hears DCBX, and else the usual ones for RoCE.
  const SwitchConfig& qos_source(NodeId host) const;
  SchedulingConfig scheduling_at(NodeId host) const;
  /// Why PFC does not protect the RDMA that a NIC sends with this DSCP, where its switch has PFC; or nothing.
  std::string qos_mismatch(NodeId host, std::uint8_t dscp) const;
  LookAhead look_ahead() const;
  /// With the default switch and NIC throughout.
  Distances distances() const;
  /// With the link's own credit unit, or with this one.
  CreditCover credit_cover(std::uint32_t link, Bytes payload, Bytes unit = 0) const;
  BridgedLinks bridged_links() const;
  /// The links of which no end is shut down.
  LinkStates open_links() const;
  /// The static routes as InfiniBand port numbers, by switch and host.
  FixedPorts fixed_ports() const;
};

/// Those of all its collectives and jobs.
std::vector<const ReductionTree*> reduction_trees(const Lab& lab);

}  // namespace weft
