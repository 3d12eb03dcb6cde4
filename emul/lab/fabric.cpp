#include "emul/lab/fabric.hpp"

namespace weft {

Fabric::Fabric(const Lab& lab, World& world) : lab_(&lab), world_(world), up_(lab.topology.links().size(), true) {
  const Topology& graph = topology();
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    NodeIdentity identity{graph.name(id), id, graph.mac(id), graph.address(id)};
    if (graph.is_host(id)) {
      nodes_.push_back(std::make_unique<Nic>(world, std::move(identity), lab.nic_config(id), graph.link_at({id, 0})));
    } else {
      nodes_.push_back(std::make_unique<Switch>(world, std::move(identity), lab.switch_config(id), lab.port_configs(id)));
    }
  }
  for (const LinkSpec& link : graph.links()) Port::connect(port(link.ends[0]), port(link.ends[1]));
  for (NodeId host = 0; host < graph.host_count(); ++host) configure_nic(host);
  reroute();
}

void Fabric::configure_nic(NodeId host) {
  const PortId peer = topology().port({host, 0}).peer;
  nic(host).configure(lab_->nic_config(host), topology().link_at({host, 0}), lab_->port_config(peer).settings);
  nic(host).set_gateway(topology().mac(peer.node));
}

void Fabric::set_link(std::uint32_t link, bool up) {
  up_[link] = up;
  for (const PortId end : topology().links()[link].ends) port(end).set_up(up);
}

void Fabric::reroute() {
  RoutingTables tables = compute_routes(topology(), up_, lab_->static_routes);
  for (NodeId id = topology().host_count(); id < topology().node_count(); ++id) {
    if (RouteTable& table = switch_at(id).routes(); table.routes() != tables[id]) table.replace(std::move(tables[id]));
  }
}

PacketLedger Fabric::ledger() const {
  PacketLedger ledger{.made = world_.packets.made()};
  for (const std::unique_ptr<Node>& each : nodes_) {
    ledger.delivered += each->packets_consumed();
    ledger.held += each->packets_held();
    for (std::size_t i = 0; i < each->port_count(); ++i) {
      ledger.dropped += each->port(i).counters().drops.total();
      ledger.held += each->port(i).frames_on_wire();
    }
  }
  return ledger;
}

}  // namespace weft
