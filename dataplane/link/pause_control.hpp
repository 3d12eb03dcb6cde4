#pragma once

#include "dataplane/core/clock.hpp"
#include "dataplane/link/config.hpp"
#include "dataplane/wire/packet.hpp"

namespace weft {

class Port;

/// Both directions of a port's pause protocol, IEEE 802.1Qbb or 802.3x.
///
/// A pause frame names a time in quanta of 512 bit times, replaces any earlier one, and resumes
/// with a time of zero. The frame already on the wire finishes. While a port holds its peer, it
/// repeats the frame when half the time has passed.
class PauseControl : Pinned {
 public:
  explicit PauseControl(Port& port);

  void configure(const PauseConfig& config);
  const PauseConfig& config() const { return config_; }

  /// Asks the peer to stop sending a priority, until release().
  void hold(Priority priority);
  void release(Priority priority);
  PrioritySet holding() const { return holding_; }

  bool frame_due() const { return due_ != 0; }
  /// Fills in the frame that is due, with the state as it is now.
  void write_frame(Packet& packet);

  void receive(const PauseHeader& frame);
  /// The priorities that the peer has stopped.
  PrioritySet paused() const { return paused_; }
  /// How long a priority has been stopped, in all.
  Time paused_time(Priority priority) const;

  /// Forgets the peer's requests and repeats ours, as after a link comes up.
  void restart();

 private:
  Time time_of(std::uint16_t quanta) const;
  void announce(PrioritySet priorities);
  void update_paused();

  PrioritySet paused_ = 0;
  PrioritySet holding_ = 0;
  PrioritySet due_ = 0;
  PauseConfig config_;
  Port& port_;
  Time last_frame_{};
  std::array<Time, priority_count> paused_until_{};
  std::array<Time, priority_count> paused_since_{};
  std::array<Time, priority_count> paused_total_{};
  Timer expiry_;
  Timer refresh_;
};

}  // namespace weft
