#pragma once

#include "control/routing/subnet_routes.hpp"
#include "sm/manager/batch.hpp"

namespace weft {

using Guid = std::uint64_t;

/// A node as its agent has described it.
struct FoundNode {
  struct Port {
    SmpData info{};
    Guid peer = 0;
    std::uint8_t peer_port = 0;
  };

  DirectedPath path;
  SmpData info{};
  SmpData description{};
  SmpData switch_info{};
  std::vector<Port> ports;  // by number

  bool is_switch() const { return node_info::type.get(info) == node_info::switch_; }
  /// The port that has the node's LID.
  std::uint8_t own_port() const {
    return is_switch() ? 0 : static_cast<std::uint8_t>(node_info::local_port.get(info));
  }
  const SmpData& own_info() const { return ports[own_port()].info; }
  Lid lid() const { return static_cast<Lid>(port_info::lid.get(own_info())); }
  Gid gid() const { return {port_info::gid_prefix.get(own_info()), node_info::port_guid.get(info)}; }
};

using FoundSubnet = std::map<Guid, FoundNode>;

/// Walks the subnet breadth first with directed-route packets, and clears the switches' flags of
/// changed ports. `found` is whole when the batch is.
void discover(Batch& batch, FoundSubnet& found);

/// Its nodes are in the order of `found`.
SubnetGraph graph_of(const FoundSubnet& found);
std::map<Guid, std::uint32_t> places_in(const FoundSubnet& found);

}  // namespace weft
