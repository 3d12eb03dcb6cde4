#pragma once

#include "control/lab/lab.hpp"
#include "dataplane/switch/switch.hpp"
#include "emul/nic/nic.hpp"

namespace weft {

/// Where every packet that was ever made has got to.
struct PacketLedger {
  Count made = 0;
  Count delivered = 0;
  Count dropped = 0;
  Count held = 0;  // in queues and on wires

  bool balances() const { return made == delivered + dropped + held; }
};

/// A lab's switches and NICs, wired, configured and routed.
class Fabric : Pinned {
 public:
  Fabric(const Lab& lab, World& world);

  const Topology& topology() const { return lab_->topology; }
  Node& node(NodeId id) const { return *nodes_[id]; }
  Nic& nic(NodeId host) const { return static_cast<Nic&>(node(host)); }
  Switch& switch_at(NodeId id) const { return static_cast<Switch&>(node(id)); }
  Port& port(PortId id) const { return node(id.node).port(id.port); }

  /// The routes stay as they are until reroute().
  void set_link(std::uint32_t link, bool up);
  void reroute();

  PacketLedger ledger() const;

 private:
  void configure_nic(NodeId host);

  const Lab* lab_;
  World& world_;
  std::vector<std::unique_ptr<Node>> nodes_;
  LinkStates up_;
};

}  // namespace weft
