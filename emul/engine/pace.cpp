#include "emul/engine/pace.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

/// Hosts' frames come through the reactor. Without hosts it has only signals and the control socket.
constexpr auto poll_interval = 100us;
constexpr auto poll_interval_without_hosts = 2ms;

}  // namespace

void Pace::listen(WallClock::time_point now) {
  if (now >= next_poll_) {
    next_poll_ = now + (hosts_ != nullptr ? poll_interval : poll_interval_without_hosts);
    reactor_.poll();
  }
  if (supervisor_ != nullptr) supervisor_->serve(now);
}

}  // namespace weft
