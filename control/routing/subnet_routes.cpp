#include "control/routing/subnet_routes.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace weft {
namespace {

using Index = std::uint32_t;
using Ports = std::vector<std::uint8_t>;
constexpr Index far = UINT32_MAX / 2;

class SubnetRouter {
 public:
  SubnetRouter(const SubnetGraph& graph, RoutingEngine engine)
      : nodes_(graph.nodes),
        engine_(engine),
        trunks_(nodes_.size()),
        adapters_(nodes_.size()),
        height_(nodes_.size()),
        ways_(nodes_.size()),
        routes_(nodes_.size()),
        load_(nodes_.size()),
        descents_(nodes_.size()) {
    for (Index node = 0; node < nodes_.size(); ++node) {
      if (!nodes_[node].is_switch) continue;
      switches_.push_back(node);
      routes_[node].ports.assign(nodes_.size(), SwitchRoutes::unreachable);
      descents_[node] = load_[node] = std::vector<Index>(nodes_[node].links.size());
      for (std::size_t port = 0; port < nodes_[node].links.size(); ++port) {
        if (const auto& end = nodes_[node].links[port])
          (nodes_[end->node].is_switch ? trunks_ : adapters_)[node].push_back(port);
      }
    }
  }

  std::vector<SwitchRoutes> run(bool adaptive) {
    if (engine_ != RoutingEngine::minhop && !switches_.empty()) choose_roots();
    std::vector<std::map<Ports, std::uint16_t>> known_groups(nodes_.size());
    for (const Index target : switches_) {
      find_ways(target);
      for (const Index node : switches_)
        routes_[node].ports[target] = node == target        ? 0
                                      : ways_[node].empty() ? SwitchRoutes::unreachable
                                                            : ways_[node].front();
      for (const std::uint8_t port : adapters_[target]) route_adapter(target, port);
      for (const Index node : adaptive ? switches_ : std::vector<Index>{}) {
        SwitchRoutes& own = routes_[node];
        own.group_of.resize(nodes_.size());
        if (ways_[node].size() < 2 || adapters_[target].empty()) continue;
        const auto [group, is_new] = known_groups[node].try_emplace(ways_[node], own.groups.size());
        if (is_new) own.groups.push_back(ways_[node]);
        for (const std::uint8_t port : adapters_[target]) own.group_of[peer(target, port)] = group->second;
      }
    }
    return std::move(routes_);
  }

 private:
  Index peer(Index node, std::uint8_t port) const { return nodes_[node].links[port]->node; }
  bool above(Index a, Index b) const { return height_[a] < height_[b]; }

  /// Hops from the nearest of some switches, over the steps that are allowed.
  template <typename Allowed>
  std::vector<Index> distances(std::vector<Index> order, Allowed allowed) const {
    std::vector<Index> distance(nodes_.size(), far);
    for (const Index start : order) distance[start] = 0;
    for (std::size_t i = 0; i < order.size(); ++i) {
      for (const std::uint8_t port : trunks_[order[i]]) {
        const Index next = peer(order[i], port);
        if (distance[next] != far || !allowed(order[i], next)) continue;
        distance[next] = distance[order[i]] + 1;
        order.push_back(next);
      }
    }
    return distance;
  }
  std::vector<Index> distances(const std::vector<Index>& starts) const {
    return distances(starts, [](Index, Index) { return true; });
  }

  /// The hops within which nine tenths of the adapters lie. A spine may have an adapter of its own.
  Index reach(Index node) const {
    const std::vector<Index> distance = distances({node});
    std::map<Index, std::size_t> counts;
    std::size_t total = 0;
    for (const Index each : switches_) {
      counts[distance[each]] += adapters_[each].size();
      total += adapters_[each].size();
    }
    std::size_t within = 0;
    return std::find_if(counts.begin(), counts.end(),
                        [&](const auto& entry) { return 10 * (within += entry.second) >= 9 * total; })
        ->first;
  }

  void rank_from(const std::vector<Index>& roots) {
    const std::vector<Index> rank = distances(roots);
    top_down_ = switches_;
    std::stable_sort(top_down_.begin(), top_down_.end(),
                     [&rank](Index a, Index b) { return rank[a] < rank[b]; });
    for (Index place = 0; place < top_down_.size(); ++place) height_[top_down_[place]] = place;
  }

  // The most central switches are the roots. If that leaves two adapters without a way, as it can
  // after failures, one of them alone is.
  void choose_roots() {
    std::map<Index, std::vector<Index>> by_reach;
    for (const Index node : switches_) by_reach[reach(node)].push_back(node);
    const std::vector<Index>& roots = by_reach.begin()->second;
    rank_from(roots);
    for (const Index target : switches_) {
      if (adapters_[target].empty()) continue;
      find_legal_ways(target);
      const auto stranded = [&](Index node) {
        return node != target && !adapters_[node].empty() && ways_[node].empty();
      };
      if (std::any_of(switches_.begin(), switches_.end(), stranded)) return rank_from({roots.front()});
    }
  }

  // A table cannot tell where a packet came from, so a switch that can descend to the target must.
  void find_legal_ways(Index target) {
    const std::vector<Index> descent =
        distances({target}, [this](Index from, Index to) { return above(to, from); });
    std::vector<Index> distance = descent;
    for (const Index node : top_down_) {
      const bool descends = descent[node] != far;
      ways_[node].clear();
      for (const std::uint8_t port : trunks_[node]) {
        const Index next = peer(node, port);
        const Index hops = (descends ? descent : distance)[next] + 1;
        if (above(next, node) == descends || hops > distance[node]) continue;
        if (std::exchange(distance[node], hops) > hops) ways_[node].clear();
        ways_[node].push_back(port);
      }
    }
  }

  // One root has no legal way to another. Only management goes there, and it takes the shortest.
  void find_ways(Index target) {
    if (engine_ != RoutingEngine::minhop) find_legal_ways(target);
    const std::vector<Index> distance = distances({target});
    for (const Index node : switches_) {
      if (engine_ != RoutingEngine::minhop && !ways_[node].empty()) continue;
      ways_[node].clear();
      for (const std::uint8_t port : trunks_[node]) {
        if (distance[peer(node, port)] < distance[node]) ways_[node].push_back(port);
      }
    }
  }

  static std::uint8_t take_least_used(const Ports& ports, std::vector<Index>& use) {
    const std::uint8_t port =
        *std::min_element(ports.begin(), ports.end(), [&use](auto a, auto b) { return use[a] < use[b]; });
    ++use[port];
    return port;
  }

  /// Climbs from an adapter's switch by the links that the fewest others come down. Marks the switches
  /// passed.
  void lay_descent(Index node, Index adapter, std::vector<bool>& leads_there) {
    for (;;) {
      Ports up;
      for (const std::uint8_t port : trunks_[node]) {
        const auto [parent, back] = *nodes_[node].links[port];
        if (above(parent, node) && std::count(ways_[parent].begin(), ways_[parent].end(), back) > 0)
          up.push_back(port);
      }
      if (up.empty()) return;
      const auto [parent, back] = *nodes_[node].links[take_least_used(up, descents_[node])];
      routes_[parent].ports[adapter] = back;
      leads_there[node = parent] = true;
    }
  }

  void route_adapter(Index target, std::uint8_t last_port) {
    const Index adapter = peer(target, last_port);
    routes_[target].ports[adapter] = last_port;
    std::vector<bool> leads_there(engine_ == RoutingEngine::ftree ? nodes_.size() : 0);
    if (engine_ == RoutingEngine::ftree) lay_descent(target, adapter, leads_there);
    Ports preferred;
    for (const Index node : engine_ == RoutingEngine::ftree ? top_down_ : switches_) {
      if (ways_[node].empty() || routes_[node].ports[adapter] != SwitchRoutes::unreachable) continue;
      preferred.clear();
      if (engine_ == RoutingEngine::ftree) {
        std::copy_if(ways_[node].begin(), ways_[node].end(), std::back_inserter(preferred),
                     [&](std::uint8_t port) {
                       return leads_there[peer(node, port)] && above(peer(node, port), node);
                     });
        leads_there[node] = !preferred.empty();
      }
      routes_[node].ports[adapter] =
          take_least_used(preferred.empty() ? ways_[node] : preferred, load_[node]);
    }
  }

  const std::vector<SubnetGraph::Node>& nodes_;
  RoutingEngine engine_;
  std::vector<Index> switches_;
  std::vector<Index> top_down_;
  // These are by node.
  std::vector<Ports> trunks_;
  std::vector<Ports> adapters_;
  std::vector<Index> height_;  // the place in `top_down_`
  std::vector<Ports> ways_;    // toward the present target
  std::vector<SwitchRoutes> routes_;
  std::vector<std::vector<Index>> load_;  // the adapters routed out of each port
  std::vector<std::vector<Index>> descents_;
};

}  // namespace

std::vector<SwitchRoutes> route_subnet(const SubnetGraph& graph, RoutingEngine engine, bool adaptive,
                                       const FixedPorts& fixed) {
  std::vector<SwitchRoutes> routes = SubnetRouter(graph, engine).run(adaptive);
  for (const auto& [where, port] : fixed) {
    const auto [node, destination] = where;
    if (port >= graph.nodes[node].links.size() || !graph.nodes[node].links[port]) continue;
    routes[node].ports[destination] = port;
    if (adaptive) routes[node].group_of[destination] = 0;
  }
  return routes;
}

std::vector<Ports> route_group(const SubnetGraph& graph, const std::vector<Index>& members) {
  std::vector<Ports> ports(graph.nodes.size());
  std::vector<std::size_t> beneath(graph.nodes.size());
  std::vector<bool> seen(graph.nodes.size());
  for (const Index member : members) beneath[member] = 1;
  // Each node of the tree, with its port toward the root.
  std::vector<SubnetGraph::End> order{{}};
  seen[0] = true;
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (const auto& end : graph.nodes[order[i].node].links) {
      if (!end || seen[end->node]) continue;
      seen[end->node] = true;
      order.push_back(*end);
    }
  }
  for (std::size_t i = order.size() - 1; i > 0; --i) {
    const auto [node, up] = order[i];
    const auto [parent, down] = *graph.nodes[node].links[up];
    if (beneath[node] > 0) ports[parent].push_back(down);
    if (beneath[node] < members.size()) ports[node].push_back(up);
    beneath[parent] += beneath[node];
  }
  return ports;
}

}  // namespace weft
