#pragma once

#include "emul/engine/wires.hpp"
#include "emul/host/hosts.hpp"
#include "emul/lab/emulation.hpp"
#include "emul/report/json.hpp"

namespace weft {

/// Moves fabric time for a lab that the outside world takes part in.
class Pace : Pinned {
 public:
  virtual ~Pace() = default;

  /// Lets the programs, the kernels and the control socket have their say.
  void listen(WallClock::time_point now);
  /// Does a short stretch of work, not beyond `limit`, or sleeps for at most `longest_sleep`.
  virtual void step(Time limit, WallClock::duration longest_sleep) = 0;
  /// Whether time may jump while all threads wait. Otherwise a person may be watching, and it follows the
  /// wall clock.
  void allow_jumps(bool allowed) { may_jump_ = allowed; }
  /// For run.json.
  virtual Json report() const = 0;

 protected:
  /// A standalone switch has no hosts.
  Pace(Emulation& emulation, Hosts* hosts, Reactor& reactor)
      : emulation_(emulation),
        scheduler_(emulation.world().scheduler),
        supervisor_(hosts != nullptr ? &hosts->supervisor() : nullptr),
        hosts_(hosts),
        reactor_(reactor) {}

  /// Gives NICs their hosts' frames. Returns whether there were any.
  bool deliver_frames() { return hosts_ != nullptr && hosts_->deliver_frames(); }
  void sleep(WallClock::duration limit) {
    supervisor_ != nullptr ? supervisor_->sleep(limit) : reactor_.wait(limit);
  }

  Emulation& emulation_;
  Scheduler& scheduler_;
  bool may_jump_ = false;
  Supervisor* supervisor_;  // null without hosts

 private:
  Hosts* hosts_;
  Reactor& reactor_;
  WallClock::time_point next_poll_{};
};

}  // namespace weft
