#include "control/analysis/dependencies.hpp"

#include <algorithm>
#include <unordered_set>

#include "control/analysis/subnet_tables.hpp"

namespace weft {
namespace {

/// What switches classify a frame by.
struct Marking {
  std::uint8_t dscp = 0;  // or InfiniBand's service level
  std::optional<Priority> pcp;

  auto operator<=>(const Marking&) const = default;
};

class Tracer {
 public:
  Tracer(const Lab& lab, const LinkStates& up)
      : lab_(lab), topology_(lab.topology), graph_(2 * topology_.links().size() * priority_count) {
    const BridgedLinks bridged = lab.bridged_links();
    usable_ = routable_links(topology_, bridged, up, span_bridges(topology_, bridged, up));
    tables_ = lab.infiniband ? predict_subnet_tables(lab, up)
                             : compute_routes(topology_, usable_, lab.static_routes);
  }

  Dependencies run(const std::vector<FlowSpec>& flows) {
    std::set<Marking> markings;
    for (NodeId host = 0; host < topology_.host_count(); ++host) {
      const NicConfig& nic = lab_.nic_config(host);
      markings.insert({lab_.infiniband ? nic.level : nic.dscp, nic.pcp});
    }
    for (const FlowSpec& flow : flows) {
      const NicConfig& nic = lab_.nic_config(flow.from);
      const Marking marking{lab_.infiniband ? flow.level.value_or(nic.level) : flow.dscp.value_or(nic.dscp),
                            nic.pcp};
      markings.insert(marking);
      follow_path(flow.from, flow.path, marking);
      follow_path(flow.to, flow.ack_path, marking);
    }
    for (const NodeId destination : distinct_destinations()) {
      for (const Marking marking : markings) follow_routes(destination, marking);
    }
    for (const std::vector<std::uint32_t>& cycle : disjoint_cycles(std::move(graph_), 1)) {
      for (const std::uint32_t vertex : cycle) {
        result_.cycle.push_back(
            {topology_.sender_of(vertex / priority_count), static_cast<Priority>(vertex % priority_count)});
      }
    }
    result_.steps += topology_.links().size() * (topology_.node_count() - topology_.host_count());
    if (lab_.infiniband)
      result_.steps +=
          16 * std::size_t{topology_.host_count()} * (topology_.node_count() - topology_.host_count());
    return result_;
  }

 private:
  /// Hosts on one switch are routed alike, unless a static route names them, or LIDs are spread over the
  /// paths.
  std::set<NodeId> distinct_destinations() const {
    std::set<NodeId> destinations;
    std::set<NodeId> switches;
    for (const StaticRoute& route : lab_.static_routes) destinations.insert(route.to);
    for (NodeId host = 0; host < topology_.host_count(); ++host) {
      const PortSpec& uplink = topology_.port({host, 0});
      if (usable_[uplink.link] && !destinations.contains(host) &&
          (lab_.infiniband || switches.insert(uplink.peer.node).second))
        destinations.insert(host);
    }
    return destinations;
  }

  Priority priority_at(PortId port, Marking marking) const {
    return lab_.settings_at(port).classifier.of(marking.dscp, marking.pcp);
  }

  /// Notes that a frame which came in at one port waits at another, and returns its new marking.
  Marking take_turn(PortId ingress, PortId egress, Marking marking) {
    ++result_.steps;
    if (lab_.infiniband) {
      const Priority lane = lab_.subnet.lanes[marking.dscp];
      add_edge({topology_.port(ingress).peer, lane}, {egress, lane});
      return marking;
    }
    const SwitchConfig& entry = lab_.settings_at(ingress);
    const Priority arriving = priority_at(ingress, marking);
    const std::optional<std::uint8_t> retag = retagged(entry, lab_.settings_at(egress), marking.dscp);
    marking.dscp = retag.value_or(marking.dscp);
    const Priority leaving = retag ? priority_at(egress, marking) : arriving;
    const PortId sender = topology_.port(ingress).peer;
    if (topology_.is_host(sender.node)) return marking;
    if (contains(topology_.link_at(ingress).cbfc, arriving)) add_edge({sender, arriving}, {egress, leaving});
    if (!contains(entry.pause.lossless(), arriving)) return marking;
    const PrioritySet stopped = (entry.pause.per_priority ? only(arriving) : all_priorities) &
                                lab_.settings_at(sender).pause.obeyed();
    for (Priority priority = 0; priority < priority_count; ++priority) {
      if (contains(stopped, priority)) add_edge({sender, priority}, {egress, leaving});
    }
    return marking;
  }

  void add_edge(Lane waiter, Lane awaited) {
    const auto vertex = [this](Lane lane) {
      return topology_.direction_of(lane.port) * priority_count + lane.priority;
    };
    std::vector<std::uint32_t>& edges = graph_[vertex(waiter)];
    if (std::find(edges.begin(), edges.end(), vertex(awaited)) == edges.end())
      edges.push_back(vertex(awaited));
  }

  void follow_path(NodeId source, const std::vector<PortId>& path, Marking marking) {
    if (!all_usable(topology_, path, usable_)) return;
    PortId ingress = topology_.port({source, 0}).peer;
    for (const PortId egress : path) {
      marking = take_turn(ingress, egress, marking);
      ingress = topology_.port(egress).peer;
    }
  }

  /// The ports by which a switch may send toward a host.
  std::vector<PortId> ways_out(NodeId node, NodeId destination) const {
    std::vector<PortId> ports;
    if (const Route* route = find_route(tables_[node], topology_.address(destination))) {
      for (const NextHop& hop : route->hops) ports.push_back({node, hop.port});
    }
    return ports;
  }

  void note_flooding(PortId ingress, PortId egress, Marking marking) {
    if (!lab_.settings_at(egress).bridged || lab_.switch_config(egress.node).flooding != Flooding::all)
      return;
    for (const PortId other : topology_.ports(egress.node)) {
      if (other != ingress && usable_[topology_.port(other).link]) take_turn(ingress, other, marking);
    }
  }

  void follow_routes(NodeId destination, Marking start) {
    std::vector<std::pair<PortId, Marking>> arrivals;
    std::unordered_set<std::uint64_t> seen;
    std::set<NodeId> entered;
    Digraph hops(topology_.node_count());
    for (NodeId host = 0; host < topology_.host_count(); ++host) {
      const PortId ingress = topology_.port({host, 0}).peer;
      if (host != destination && !topology_.is_host(ingress.node) && entered.insert(ingress.node).second)
        arrivals.emplace_back(ingress, start);
    }
    while (!arrivals.empty()) {
      const auto [ingress, marking] = arrivals.back();
      arrivals.pop_back();
      for (const PortId egress : ways_out(ingress.node, destination)) {
        const Marking next = take_turn(ingress, egress, marking);
        const PortId peer = topology_.port(egress).peer;
        if (topology_.is_host(peer.node)) {
          note_flooding(ingress, egress, marking);
        } else if (seen.insert(std::uint64_t{topology_.direction_of(egress)} << 8 | next.dscp).second) {
          arrivals.emplace_back(peer, next);
          hops[ingress.node].push_back(peer.node);
        }
      }
    }
    if (!result_.looping && !lab_.static_routes.empty() && !disjoint_cycles(std::move(hops), 1).empty())
      result_.looping = destination;
  }

  const Lab& lab_;
  const Topology& topology_;
  LinkStates usable_;
  RoutingTables tables_;
  Digraph graph_;  // of links' directions and priorities
  Dependencies result_;
};

}  // namespace

Dependencies find_dependencies(const Lab& settings, const std::vector<FlowSpec>& flows,
                               const LinkStates& up) {
  return Tracer(settings, up).run(flows);
}

}  // namespace weft
