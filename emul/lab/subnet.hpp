#pragma once

#include <deque>

#include "sm/manager/manager.hpp"

namespace weft {

class Fabric;

/// The management of an InfiniBand lab: an agent on every node, and the built-in managers.
class Subnet : Pinned {
 public:
  explicit Subnet(Fabric& fabric);

  Agent& agent(NodeId node) { return agents_[node]; }

  /// Starts or ends the manager on a node, which must be one of the lab's `subnet.managers`.
  void set_manager(NodeId node, bool running);
  const std::map<NodeId, SubnetManager>& managers() const { return managers_; }
  /// To be called when the fabric's settings have changed.
  void update_policy();

  /// Whether there are managers, and all have done what they had to.
  bool settled() const;
  /// Whether all hosts whose links are up can send, by whatever manager's doing.
  bool hosts_active() const;

 private:
  Fabric& fabric_;
  std::deque<Agent> agents_;
  std::map<NodeId, SubnetManager> managers_;
};

}  // namespace weft
