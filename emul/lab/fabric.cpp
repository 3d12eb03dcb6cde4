#include "emul/lab/fabric.hpp"

#include "control/routing/groups.hpp"

namespace weft {

Fabric::Fabric(const Lab& lab, Timekeeper& time)
    : settings_(lab), time_(time), up_(lab.topology.links().size(), true), routed_up_(up_) {
  const LinkStates open = settings().open_links();
  std::future<Forwarding> plan;
  if (!lab.infiniband && !lab.addressed)
    plan = std::async(time.launch_policy(), [&] { return plan_forwarding(open); });
  make_nodes();
  apply_shutdowns(open);
  if (lab.infiniband) {
    subnet_ = std::make_unique<Subnet>(*this);
    return;
  }
  if (lab.addressed) {
    network_ = std::make_unique<Network>(*this);
    return;
  }
  write_tables(plan.get());
  introduce_hosts();
  for (const LinkSpec& link : topology().links()) {
    for (const PortId end : link.ends) {
      if (link.config.cbfc != 0) port(end).flow_control().credits()->advertise();
    }
  }
}

void Fabric::make_nodes() {
  const Lab& lab = settings();
  const Topology& graph = topology();
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    World& world = time_.world_of(id);
    NodeIdentity identity{graph.name(id), id, graph.mac(id), graph.address(id)};
    if (graph.is_host(id)) {
      nodes_.push_back(std::make_unique<Nic>(world, std::move(identity), graph.link_at({id, 0})));
      nodes_.back()->port(0).cable().set_ingress(lab.ingress_at({id, 0}));
    } else {
      nodes_.push_back(
          std::make_unique<Switch>(world, std::move(identity), lab.switch_config(id), lab.port_configs(id)));
    }
  }
  for (const LinkSpec& link : graph.links()) Port::connect(port(link.ends[0]), port(link.ends[1]));
  time_.join(nodes_);
  time_.set_look_ahead(settings().look_ahead());
  for (NodeId host = 0; host < graph.host_count(); ++host) configure_nic(host);
  const std::vector<int> tiers = tiers_of(graph);
  for (NodeId id = graph.host_count(); id < graph.node_count(); ++id) {
    switch_at(id).set_balancing(lab.routing);
    for (const PortId own : graph.ports(id)) {
      const NodeId peer = graph.port(own).peer.node;
      switch_at(id).traffic().turns().set_rising(own.port,
                                                 std::pair(tiers[peer], peer) >= std::pair(tiers[id], id));
    }
  }
  for (const ReductionTree* tree : reduction_trees(lab)) {
    for (const auto& [id, entry] : tree->entries) switch_at(id).reducer().install(tree->number, entry);
  }
}

void Fabric::apply(const EventSpec& event) {
  settings_.apply(event);
  has_changed_ = true;
  if (event.kind == EventSpec::Kind::change) return configure();
  if (subnet_) return subnet_->update_policy();
  if (!aliases_.empty()) return write_tables();
  for (const StaticRoute& route : event.routes) write_route(route);
}

void Fabric::apply(const Edit& edit, std::span<const EventSpec> to_come) {
  settings_.apply(edit, to_come);
  has_changed_ = true;
  configure();
}

void Fabric::write_route(const StaticRoute& route) {
  Switch& node = switch_at(route.at);
  node.ip().set_routes(
      with_route(node.ip().routes().routes(), topology(), usable_, route, settings().routing.weighted));
}

void Fabric::configure() {
  time_.set_look_ahead(settings().look_ahead());
  for (NodeId host = 0; host < topology().host_count(); ++host) configure_nic(host);
  for (NodeId id = topology().host_count(); id < topology().node_count(); ++id) configure_switch(id);
  apply_shutdowns(settings().open_links());
  if (network_) network_->configure();
  subnet_ ? subnet_->update_policy() : write_tables();
}

void Fabric::apply_shutdowns(const LinkStates& open) {
  for (std::uint32_t link = 0; link < open.size(); ++link) {
    const bool shut = !open[link];
    if (shut ? !shut_.insert(link).second : shut_.erase(link) == 0) continue;
    set_link(link, !shut);
    routed_up_[link] = !shut;
  }
}

void Fabric::make_real(PortId port, const RealWire& wire) {
  real_wires_[port] = wire;
  configure_switch(port.node);
}

void Fabric::configure_switch(NodeId id) {
  const SwitchConfig& config = settings().switch_config(id);
  std::vector<SwitchPortConfig> ports = settings().port_configs(id);
  for (const auto& [port, wire] : real_wires_) {
    if (port.node == id) fit_to_wire(ports[port.port], wire, config.buffer.cell);
  }
  switch_at(id).configure(config, ports);
  switch_at(id).set_balancing(settings().routing);
}

void Fabric::configure_nic(NodeId host) {
  const PortId own{host, 0};
  nic(host).configure(settings().nic_config(host), topology().link_at(own), settings().classifier_at(own),
                      settings().pause_at(own), settings().scheduling_at(host));
}

void Fabric::set_link(std::uint32_t link, bool up) {
  up = up && !shut_.contains(link);
  up_[link] = up;
  has_changed_ = true;
  for (const PortId end : topology().links()[link].ends) {
    port(end).set_up(up);
    if (!up && !topology().is_host(end.node) && !settings().infiniband && !settings().addressed)
      switch_at(end.node).ip().macs().forget_port(end.port);
  }
}

void Fabric::reroute() {
  routed_up_ = up_;
  if (!subnet_) write_tables();
}

void Fabric::pin(const FlowKey& flow, const std::vector<PortId>& path) {
  if (path.empty()) return;
  pins_.emplace_back(flow, path);
  write_pin(flow, path);
}

void Fabric::write_pin(const FlowKey& flow, const std::vector<PortId>& path) {
  const bool usable = all_usable(topology(), path, usable_);
  for (const PortId hop : path)
    switch_at(hop.node).ip().pin(flow, usable ? std::optional(next_hop(topology(), hop)) : std::nullopt);
}

Fabric::Forwarding Fabric::plan_forwarding(const LinkStates& up) const {
  const BridgedLinks bridged = settings().bridged_links();
  Forwarding plan{.forest = span_bridges(topology(), bridged, up)};
  plan.usable = routable_links(topology(), bridged, up, plan.forest);
  // Partitions carry only built-in traffic, and most routes would be to switches, where it never goes.
  plan.tables = compute_routes(topology(), plan.usable, settings().static_routes, settings().routing.weighted,
                               time_.is_partitioned() ? Destinations::hosts : Destinations::all);
  return plan;
}

RoutingTables Fabric::all_routes() const {
  if (time_.is_partitioned())
    return compute_routes(topology(), usable_, settings().static_routes, settings().routing.weighted);
  RoutingTables tables(topology().node_count());
  for (NodeId id = topology().host_count(); id < topology().node_count(); ++id)
    tables[id] = switch_at(id).ip().routes().routes();
  return tables;
}

void Fabric::write_tables(Forwarding plan) {
  if (plan.forest != forest_) {
    forest_ = std::move(plan.forest);
    write_bridges();
  }
  usable_ = std::move(plan.usable);
  RoutingTables& tables = plan.tables;
  for (NodeId id = topology().host_count(); id < topology().node_count(); ++id) {
    for (const auto& [alias, host] : aliases_) route_like(tables[id], alias, topology().address(host));
    if (switch_at(id).ip().routes().routes() != tables[id])
      switch_at(id).ip().set_routes(std::move(tables[id]));
  }
  for (const auto& [flow, path] : pins_) write_pin(flow, path);
  write_groups();
}

std::vector<Ipv4> Fabric::set_aliases(NodeId host, const std::set<Ipv4>& aliases) {
  const std::map<Ipv4, NodeId> before = aliases_;
  std::erase_if(aliases_, [host](const auto& entry) { return entry.second == host; });
  std::set<Ipv4> own;
  std::vector<Ipv4> taken;
  for (const Ipv4 alias : aliases) {
    if (alias == topology().address(host)) continue;
    if (!network_ && host_at(alias).value_or(host) != host) {
      taken.push_back(alias);
    } else {
      aliases_[alias] = host;
      own.insert(alias);
    }
  }
  nic(host).set_aliases(std::move(own));
  if (aliases_ != before && !subnet_ && !network_) write_tables();
  return taken;
}

std::optional<NodeId> Fabric::host_at(Ipv4 address) const {
  const auto alias = aliases_.find(address);
  return alias != aliases_.end() ? alias->second : topology().host_at(address);
}

void Fabric::write_groups() {
  if (subnet_ || network_) return;
  GroupMembers members;
  for (NodeId host = 0; host < topology().host_count(); ++host) {
    for (const auto& [group, queue_pairs] : nic(host).queue_pairs().groups()) members[group].push_back(host);
  }
  std::vector<GroupTable> tables = compute_groups(topology(), usable_, members);
  for (NodeId id = topology().host_count(); id < topology().node_count(); ++id)
    switch_at(id).groups() = std::move(tables[id]);
}

void Fabric::write_bridges() {
  const Topology& graph = topology();
  std::map<NodeId, std::shared_ptr<std::unordered_map<Ipv4, Mac>>> domains;
  for (NodeId host = 0; host < graph.host_count(); ++host) {
    if (forest_.root[host] == host) continue;
    auto& members = domains[forest_.root[host]];
    if (!members) members = std::make_shared<std::unordered_map<Ipv4, Mac>>();
    members->emplace(graph.address(host), graph.mac(host));
  }
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const auto domain = domains.find(forest_.root[id]);
    const Neighbours neighbours = domain != domains.end() ? domain->second : nullptr;
    if (graph.is_host(id)) {
      nic(id).set_next_hops(graph.mac(graph.port({id, 0}).peer.node), neighbours);
      continue;
    }
    switch_at(id).ip().set_neighbours(neighbours);
    switch_at(id).ip().macs().clear();  // as a spanning tree's topology change does
    for (const PortId each : graph.ports(id))
      switch_at(id).ip().set_blocked(each.port, forest_.blocked[graph.port(each).link]);
  }
}

// A real host has sent an ARP request before its first RDMA packet. Built-in traffic sends none, so
// the bridges start as if each host had.
void Fabric::introduce_hosts() {
  const Topology& graph = topology();
  const BridgedLinks bridged = settings().bridged_links();
  for (NodeId host = 0; host < graph.host_count(); ++host) {
    if (forest_.root[host] == host) continue;
    std::vector<PortId> arrivals{graph.port({host, 0}).peer};
    while (!arrivals.empty()) {
      const PortId ingress = arrivals.back();
      arrivals.pop_back();
      switch_at(ingress.node).ip().macs().learn(graph.mac(host), ingress.port, time_.now());
      for (const PortSpec& next : graph.nodes()[ingress.node].ports) {
        if (bridged[next.link] && !forest_.blocked[next.link] && next.link != graph.port(ingress).link &&
            !graph.is_host(next.peer.node))
          arrivals.push_back(next.peer);
      }
    }
  }
}

PacketLedger Fabric::ledger() const {
  PacketLedger ledger;
  for (const std::unique_ptr<Node>& each : nodes_) {
    if (!time_.runs(each->number())) continue;
    ledger.delivered += each->packets_consumed();
    ledger.held += each->packets_held() + each->frames_on_cables();
    for (std::size_t i = 0; i < each->port_count(); ++i) {
      ledger.dropped += each->port(i).statistics().totals().drops.total();
      ledger.made +=
          each->port(i).statistics().totals().drops[DropReason::missed];  // they never had a descriptor
      ledger.held += each->port(i).frames_kept();
    }
  }
  for (Count* count : {&ledger.made, &ledger.delivered, &ledger.dropped, &ledger.held})
    *count = time_.ranks().sum(static_cast<std::int64_t>(*count));
  ledger.made += time_.total([](const World& world) { return world.packets.made(); });
  return ledger;
}

}  // namespace weft
