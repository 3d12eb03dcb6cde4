#pragma once

#include "sm/agent/agent.hpp"
#include "sm/manager/administration.hpp"

namespace weft {

/// A subnet manager. It works through management packets alone.
///
/// It discovers the subnet, and asks the other managers that it finds who they are. Of them all, the
/// one with the highest priority, and then the lowest GUID, is the master and configures. The others
/// stand by, and ask after it.
class SubnetManager : Pinned {
 public:
  /// Numbered as in SMInfo.
  enum class State : std::uint8_t { not_active, discovering, standby, master };

  SubnetManager(Agent& agent, std::uint8_t priority, Policy policy);
  ~SubnetManager();

  void set_policy(Policy policy);

  State state() const { return state_; }
  std::uint8_t priority() const { return priority_; }
  /// Sweeps that ended with the whole subnet configured.
  Count sweeps() const { return sweeps_; }
  /// Whether it has found its role, and has no sweep under way or due.
  bool settled() const { return state_ != State::discovering && !busy_ && !sweep_due_.armed(); }

 private:
  void serve(const Mad& request, const MadAddress& from);
  SmpData own_info() const;
  bool outranks_us(const SmpData& other) const;
  void sweep_after(Time delay);
  void sweep();
  void elect();
  void stand_by(Guid other);
  void configure(std::size_t step);
  void finish_sweep();
  void on_tick();

  Agent& agent_;
  Guid guid_;
  std::uint8_t priority_;
  Policy policy_;
  State state_ = State::discovering;
  bool busy_ = false;
  bool sweep_again_ = false;
  Count sweeps_ = 0;
  std::uint32_t activity_ = 0;
  FoundSubnet discovered_;  // by the sweep under way
  FoundSubnet configured_;
  std::map<Guid, SmpData> managers_;
  DirectedPath watched_;
  Batch batch_;
  Configurator configurator_;
  std::optional<Administration> administration_;
  MadClient client_;
  Timer sweep_due_;
  Timer tick_;
};

}  // namespace weft
