#pragma once

#include <map>
#include <vector>

#include "control/topology/topology.hpp"

namespace weft {

/// What an empty fabric needs for a transfer, along the quickest of the shortest paths.
class Distances {
 public:
  explicit Distances(const Topology& topology, Time switch_latency)
      : topology_(topology), latency_(switch_latency) {}

  /// From the first byte to the last acknowledgement. `overhead` is a packet's, on the wire. It is `never`
  /// where there is no path.
  Time transfer_time(NodeId from, NodeId to, Bytes size, Bytes mtu, Bytes overhead);
  /// The longest round trip of one packet from the first host.
  Time longest_round_trip(Bytes mtu);

 private:
  struct Cost {
    int links = -1;
    Time delay{};
    double ps_per_byte = 0;  // of all links together,
    double slowest = 0;      // and of the slowest

    Cost then(const LinkConfig& link) const;
  };

  /// By switch.
  const std::vector<Cost>& costs_from(NodeId start);

  const Topology& topology_;
  Time latency_;
  std::map<NodeId, std::vector<Cost>> known_;
};

}  // namespace weft
