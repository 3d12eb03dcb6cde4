#include "control/routing/distances.hpp"

#include <algorithm>

namespace weft {

Distances::Distances(const Topology& topology, Time switch_latency)
    : topology_(topology), latency_(switch_latency), trunks_(topology.node_count() - topology.host_count()) {
  const NodeId first = topology.host_count();
  for (NodeId node = first; node < topology.node_count(); ++node) {
    for (const PortSpec& port : topology.nodes()[node].ports) {
      if (!topology.is_host(port.peer.node))
        trunks_[node - first].push_back(
            {port.peer.node - first, Cost::of(topology.links()[port.link].config)});
    }
  }
}

Distances::Cost Distances::Cost::of(const LinkConfig& link) {
  return {1, link.delay, link.rate.ps_per_byte(), link.rate.ps_per_byte()};
}

Distances::Cost Distances::Cost::then(const Cost& next) const {
  return {links + next.links, delay + next.delay, ps_per_byte + next.ps_per_byte,
          std::max(slowest, next.slowest)};
}

const std::vector<Distances::Cost>& Distances::costs_from(NodeId start) {
  constexpr std::size_t most_kept = 4;
  if (const auto found = known_.find(start); found != known_.end()) return found->second;
  const NodeId first = topology_.host_count();
  if (known_.size() > most_kept && known_.size() * (topology_.node_count() - first) > 1'000'000)
    known_.clear();
  std::vector<Cost>& costs = known_[start];
  costs.resize(topology_.node_count() - first);
  costs[start - first].links = 0;
  std::vector<std::size_t> order{start - first};
  for (std::size_t i = 0; i < order.size(); ++i) {
    const Cost own = costs[order[i]];
    for (const Trunk& trunk : trunks_[order[i]]) {
      Cost& known = costs[trunk.peer];
      if (known.links >= 0 && known.links <= own.links) continue;
      const Cost cost = own.then(trunk.cost);
      if (known.links < 0) order.push_back(trunk.peer);
      if (known.links < 0 || std::pair(cost.slowest, cost.delay) < std::pair(known.slowest, known.delay))
        known = cost;
    }
  }
  return costs;
}

Time Distances::transfer_time(NodeId from, NodeId to, Bytes size, Bytes mtu, Bytes overhead) {
  const NodeId near = topology_.port({from, 0}).peer.node;
  const NodeId far = topology_.port({to, 0}).peer.node;
  Cost cost{.links = 0};
  if (near != to) {
    if (topology_.is_host(near) || topology_.is_host(far)) return never;
    cost = costs_from(near)[far - topology_.host_count()];
    if (cost.links < 0) return never;
    cost = cost.then(Cost::of(topology_.link_at({to, 0})));
  }
  cost = cost.then(Cost::of(topology_.link_at({from, 0})));
  const auto all = static_cast<double>(size + overhead * std::max(Bytes{1}, (size + mtu - 1) / mtu));
  const auto packet = static_cast<double>(std::min(size, mtu) + overhead);
  const double sending = all * cost.slowest + packet * (cost.ps_per_byte - cost.slowest) +
                         static_cast<double>(overhead) * cost.ps_per_byte;
  return 2 * (cost.delay + (cost.links - 1) * latency_) + Time(static_cast<std::int64_t>(sending));
}

Time Distances::longest_round_trip(Bytes mtu) {
  constexpr Bytes overhead = 82;
  Time longest = std::chrono::nanoseconds(100);
  for (NodeId host = 1; host < topology_.host_count(); ++host) {
    if (const Time trip = transfer_time(0, host, mtu, mtu, overhead); trip != never)
      longest = std::max(longest, trip);
  }
  return longest;
}

}  // namespace weft
