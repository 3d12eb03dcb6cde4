#pragma once

#include <map>
#include <vector>

#include "control/topology/topology.hpp"

namespace weft {

/// What an empty fabric needs for a transfer, along the quickest of the shortest paths.
class Distances {
 public:
  Distances(const Topology& topology, Time switch_latency);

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

    static Cost of(const LinkConfig& link);
    Cost then(const Cost& next) const;
  };

  /// A link from one switch to another. Switches are counted from 0 here.
  struct Trunk {
    std::size_t peer;
    Cost cost;
  };

  /// By switch.
  const std::vector<Cost>& costs_from(NodeId start);

  const Topology& topology_;
  Time latency_;
  std::vector<std::vector<Trunk>> trunks_;
  std::map<NodeId, std::vector<Cost>> known_;
};

}  // namespace weft
