#include "control/routing/routes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace weft {
namespace {

constexpr int unreachable = -1;

/// Builds the tables one destination at a time, in address order, so that neighbouring
/// destinations with the same next hops become one route.
class Router {
 public:
  Router(const Topology& topology, const LinkStates& up, const std::vector<StaticRoute>& statics,
         bool weighted)
      : topology_(topology),
        up_(up),
        weighted_(weighted),
        tables_(topology.node_count()),
        toward_(topology.node_count()) {
    for (const StaticRoute& route : statics) {
      statics_.erase({route.to, route.at});
      for (const PortId port : route.ports) {
        if (up[topology.port(port).link]) statics_[{route.to, port.node}].push_back(next_hop(topology, port));
      }
    }
  }

  RoutingTables run() {
    for (NodeId host = 0; host < topology_.host_count(); ++host) route_to_host(host);
    for (NodeId target = topology_.host_count(); target < topology_.node_count(); ++target) {
      aim_at(target);
      for (NodeId node = topology_.host_count(); node < topology_.node_count(); ++node)
        add(node, target, toward_[node]);
    }
    return std::move(tables_);
  }

 private:
  void route_to_host(NodeId host) {
    const PortSpec& uplink = topology_.port({host, 0});
    const bool attached = up_[uplink.link] && !topology_.is_host(uplink.peer.node);
    if (attached) aim_at(uplink.peer.node);
    for (NodeId node = topology_.host_count(); node < topology_.node_count(); ++node) {
      if (const auto fixed = statics_.find({host, node}); fixed != statics_.end()) {
        add(node, host, fixed->second);
      } else if (attached && node == uplink.peer.node) {
        add(node, host, {next_hop(topology_, uplink.peer)});
      } else if (attached) {
        add(node, host, toward_[node]);
      }
    }
  }

  /// Finds every switch's next hops toward one switch, breadth first.
  void aim_at(NodeId target) {
    if (target_ == target) return;
    target_ = target;
    for (NodeId node = topology_.host_count(); node < topology_.node_count(); ++node) toward_[node].clear();
    std::vector<int> distance(topology_.node_count(), unreachable);
    distance[target] = 0;
    std::vector<NodeId> order{target};
    for (std::size_t i = 0; i < order.size(); ++i) {
      const NodeId node = order[i];
      const std::vector<PortSpec>& ports = topology_.nodes()[node].ports;
      for (std::size_t port = 0; port < ports.size(); ++port) {
        const NodeId peer = ports[port].peer.node;
        if (topology_.is_host(peer) || !up_[ports[port].link]) continue;
        if (distance[peer] == unreachable) {
          distance[peer] = distance[node] + 1;
          order.push_back(peer);
        } else if (distance[peer] < distance[node]) {
          toward_[node].push_back(next_hop(topology_, {node, static_cast<std::uint16_t>(port)}));
        }
      }
    }
    if (weighted_) weigh(order);
  }

  /// A switch's capacity toward the target is shared among the links that feed it, by their rates.
  /// `order` starts with the target, and goes outward.
  void weigh(const std::vector<NodeId>& order) {
    constexpr double top_weight = 240;
    const auto rate = [this](NodeId node, const NextHop& hop) {
      return topology_.link_at({node, hop.port}).rate.gbps();
    };
    const auto peer = [this](NodeId node, const NextHop& hop) {
      return topology_.port({node, hop.port}).peer.node;
    };
    std::vector<double> fed(topology_.node_count());
    std::vector<double> capacity(topology_.node_count());
    for (const NodeId node : order) {
      for (const NextHop& hop : toward_[node]) fed[peer(node, hop)] += rate(node, hop);
    }
    capacity[order.front()] = fed[order.front()];
    for (const NodeId node : order) {
      const auto share = [&](const NextHop& hop) {
        return rate(node, hop) * std::min(1.0, capacity[peer(node, hop)] / fed[peer(node, hop)]);
      };
      double most = 0;
      for (const NextHop& hop : toward_[node]) {
        capacity[node] += share(hop);
        most = std::max(most, share(hop));
      }
      for (NextHop& hop : toward_[node])
        hop.weight = static_cast<std::uint16_t>(std::max(1L, std::lround(top_weight * share(hop) / most)));
    }
  }

  void add(NodeId node, NodeId destination, const std::vector<NextHop>& hops) {
    if (hops.empty()) return;
    std::vector<Route>& table = tables_[node];
    const Ipv4 address = topology_.address(destination);
    if (!table.empty() && number(table.back().last) + 1 == number(address) && table.back().hops == hops) {
      table.back().last = address;
    } else {
      std::uint32_t total = 0;
      for (const NextHop& hop : hops) total += hop.weight;
      const bool equal =
          std::ranges::all_of(hops, [&](const NextHop& hop) { return hop.weight == hops[0].weight; });
      table.push_back({address, address, hops, equal ? 0 : total});
    }
  }

  const Topology& topology_;
  const LinkStates& up_;
  bool weighted_;
  std::map<std::pair<NodeId, NodeId>, std::vector<NextHop>> statics_;  // by destination, then switch
  RoutingTables tables_;
  std::optional<NodeId> target_;
  std::vector<std::vector<NextHop>> toward_;
};

}  // namespace

bool all_usable(const Topology& topology, const std::vector<PortId>& path, const LinkStates& up) {
  return std::all_of(path.begin(), path.end(), [&](PortId port) { return up[topology.port(port).link]; });
}

NextHop next_hop(const Topology& topology, PortId port) {
  return {port.port, topology.mac(topology.port(port).peer.node)};
}

RoutingTables compute_routes(const Topology& topology, const LinkStates& up,
                             const std::vector<StaticRoute>& statics, bool weighted) {
  return Router(topology, up, statics, weighted).run();
}

}  // namespace weft
