#pragma once

#include "emul/engine/wires.hpp"
#include "emul/host/hosts.hpp"
#include "emul/lab/emulation.hpp"
#include "emul/report/json.hpp"
#include "emul/verbs/presence.hpp"

namespace weft {

/// Moves fabric time for a lab that the outside world takes part in.
class Pace : Pinned {
 public:
  virtual ~Pace() = default;

  /// Lets the programs, the kernels and the control socket have their say.
  void listen();
  /// Does a short stretch of work, not beyond `limit`, or sleeps for at most `longest_sleep`.
  virtual void step(Time limit, WallClock::duration longest_sleep) = 0;
  /// For run.json.
  virtual Json report() const = 0;

 protected:
  /// A standalone switch has no hosts.
  Pace(Emulation& emulation, Hosts* hosts, Reactor& reactor)
      : emulation_(emulation), scheduler_(emulation.world().scheduler), hosts_(hosts), reactor_(reactor) {}

  /// Asks every one, since asking also brings each up to date.
  template <typename Predicate>
  bool any_process(Predicate predicate) {
    return std::count_if(processes_.begin(), processes_.end(),
                         [&](Presence* process) { return predicate(*process); }) > 0;
  }
  /// Shows programs the time, and gives NICs their hosts' frames. Returns whether there were any.
  bool update_hosts();
  /// No longer than programs' clocks may stand still.
  void sleep(WallClock::duration limit);

  Emulation& emulation_;
  Scheduler& scheduler_;

 private:
  Hosts* hosts_;
  Reactor& reactor_;
  std::vector<Presence*> processes_;
  WallClock::time_point next_poll_{};
};

}  // namespace weft
