#include "control/lab/lab.hpp"

#include "control/congestion/congestion_control.hpp"

namespace weft {
namespace {

template <typename Key, typename Config>
const Config& exception_or(const std::map<Key, Config>& exceptions, const Key& key, const Config& usual) {
  const auto found = exceptions.find(key);
  return found != exceptions.end() ? found->second : usual;
}

}  // namespace

const SwitchConfig& Lab::switch_config(NodeId node) const {
  return exception_or(switch_exceptions, node, switch_defaults);
}

const SwitchConfig& Lab::settings_at(PortId port) const {
  return exception_or(port_exceptions, port, switch_config(port.node));
}

SwitchPortConfig Lab::port_config(PortId port) const {
  SwitchPortConfig config{topology.link_at(port), settings_at(port),
                          !topology.is_host(topology.port(port).peer.node),
                          ingress_at(topology.port(port).peer).reaction};
  config.link.mtu = std::min(config.link.mtu, config.settings.mtu);
  return config;
}

std::vector<Prefix> Lab::addresses_of(NodeId nic) const {
  std::vector<Prefix> addresses = nic_config(nic).attachment.addresses;
  const auto is_first = [this, nic](const Prefix& each) {
    return each.address == mapped_address(topology.address(nic));
  };
  std::stable_partition(addresses.begin(), addresses.end(), is_first);
  if (addresses.empty() || !is_first(addresses[0]))
    addresses.insert(addresses.begin(), {mapped_address(topology.address(nic)), Topology::prefix_length});
  if (std::ranges::all_of(addresses, is_v4, &Prefix::address))
    addresses.push_back({IpAddress{topology.address(nic), IpForm::unique_local}.gid(), 64});
  return addresses;
}

bool Lab::has_endpoint(Endpoint kind) const {
  for (NodeId host = 0; host < topology.host_count(); ++host) {
    if (nic_config(host).endpoint == kind) return true;
  }
  return false;
}

// That of a write with immediate data.
Bytes Lab::rdma_header_bytes(NodeId nic) const {
  const NicConfig& config = nic_config(nic);
  return (config.roce_v1 && !infiniband ? global_header_bytes : ipv4_header_bytes + udp_header_bytes) +
         opcode_table[opcode(Service::rc, Op::write_only_immediate)].header_bytes +
         config.congestion_control->header_bytes() + icrc_bytes;
}

IngressTiming Lab::ingress_at(PortId port) const {
  return topology.is_host(port.node) ? nic_config(port.node).ingress() : settings_at(port).ingress;
}

LookAhead Lab::look_ahead() const {
  const std::vector<std::uint8_t> sides = sides_of(topology);
  LookAhead found;
  for (const LinkSpec& link : topology.links()) {
    for (const PortId end : link.ends) {
      Time& least = found.toward[sides[end.node]];
      least = std::min(least, link.config.delay + ingress_at(end).reaction);
    }
  }
  return found;
}

Distances Lab::distances() const {
  const auto hop_from = [this](PortId port) {
    const LinkConfig& link = topology.link_at(port);
    const IngressTiming far =
        topology.is_host(topology.port(port).peer.node) ? nic_defaults.ingress() : switch_defaults.ingress;
    return Distances::Hop{link.rate.ps_per_byte(), link.delay + far.latency, far.cut_through};
  };
  return {topology, hop_from, Distances::Paths::shortest};
}

// A credit is away from when its packet starts to leave, until that has arrived, left the next buffer, and
// been reported.
CreditCover Lab::credit_cover(std::uint32_t link, Bytes payload, Bytes unit) const {
  const auto& [ends, config] = topology.links()[link];
  const Bytes packet = payload + 28;
  if (unit == 0) unit = config.credit_unit;
  const Time away = 2 * config.delay + ingress_at(ends[0]).latency + ingress_at(ends[1]).latency;
  return {config.credits / ((packet + unit - 1) / unit), config.rate.bytes_in(away) / packet + 2};
}

bool Lab::has_lldp(PortId port) const {
  return topology.is_host(port.node) ? nic_config(port.node).lldp : settings_at(port).lldp;
}

FixedPorts Lab::fixed_ports() const {
  FixedPorts fixed;
  for (const StaticRoute& route : static_routes) {
    fixed.erase({route.at, route.to});
    if (!route.ports.empty())
      fixed[{route.at, route.to}] = subnet.identities[route.at].port_numbers[route.ports.front().port];
  }
  return fixed;
}

LinkStates Lab::open_links() const {
  const auto is_shut = [this](PortId end) {
    return topology.is_host(end.node) ? nic_config(end.node).shutdown : settings_at(end).shutdown;
  };
  LinkStates open;
  for (const LinkSpec& link : topology.links())
    open.push_back(!is_shut(link.ends[0]) && !is_shut(link.ends[1]));
  return open;
}

BridgedLinks Lab::bridged_links() const {
  BridgedLinks bridged;
  for (const LinkSpec& link : topology.links()) {
    const auto& [a, b] = link.ends;
    const bool a_host = topology.is_host(a.node);
    const bool b_host = topology.is_host(b.node);
    bridged.push_back(!(a_host && b_host) && (a_host || settings_at(a).bridged) &&
                      (b_host || settings_at(b).bridged));
  }
  return bridged;
}

std::vector<SwitchPortConfig> Lab::port_configs(NodeId node) const {
  std::vector<SwitchPortConfig> configs;
  configs.reserve(topology.nodes()[node].ports.size());
  for (const PortId port : topology.ports(node)) configs.push_back(port_config(port));
  return configs;
}

std::vector<const ReductionTree*> reduction_trees(const Lab& lab) {
  std::vector<const ReductionTree*> trees;
  for (const CollectiveSpec& collective : lab.collectives) {
    for (const PhaseSpec& phase : collective.phases) {
      if (phase.tree) trees.push_back(&*phase.tree);
    }
  }
  for (const JobSpec& job : lab.jobs) {
    for (const auto& [group, rails] : job.trees) {
      for (const ReductionTree& tree : rails) trees.push_back(&tree);
    }
  }
  return trees;
}

const NicConfig& Lab::nic_config(NodeId host) const {
  return exception_or(nic_exceptions, host, nic_defaults);
}

}  // namespace weft
