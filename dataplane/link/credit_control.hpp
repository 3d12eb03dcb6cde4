#pragma once

#include <array>

#include "dataplane/core/divisor.hpp"
#include "dataplane/events/clock.hpp"
#include "dataplane/link/config.hpp"
#include "dataplane/link/gates.hpp"
#include "dataplane/wire/frame.hpp"

namespace weft {

class Port;

/// Both directions of InfiniBand's flow control, for each data lane of a port. Ethernet can have it too, for
/// chosen priorities.
///
/// A sender counts the blocks that it has sent. A receiver advertises a limit: the blocks that it has
/// received, plus those that it has free. Both are totals of twelve bits, so a later flow-control
/// packet makes up for a lost one. Each also carries the sender's count, which the receiver takes
/// over, and that makes up for lost data.
///
/// Hardware repeats these packets for ever. Here they are repeated while the port sends, or waits.
class alignas(64) CreditControl : Pinned {
 public:
  CreditControl(Port& port, Clock& clock, bool infiniband);

  void configure(const LinkConfig& link);
  /// Forgets both counts, as a link does when it trains.
  void restart();
  /// Tells the peer of every lane's room.
  void advertise();

  // The sending side.
  /// How many packets of the largest size a lane has credit for.
  int packets_allowed(Priority lane) const { return available(lane) / largest_packet_; }
  void on_sent(const Frame& frame);
  /// To be called when the lanes that have a packet and no credit may have changed.
  void note_backlog(PrioritySet waiting) {
    if (waiting != waiting_) change_waiting(waiting);
  }
  PrioritySet waiting() const { return waiting_; }
  Time waited(Priority lane) const;

  // The receiving side.
  void on_received(const Frame& frame) { lanes_[frame.priority].received += blocks(frame.size); }
  /// The node keeps a packet, or lets it go. Returns false if the sender had no credit for it.
  bool admit(Priority lane, Bytes size);
  void release(Priority lane, Bytes size);
  /// Makes a flow-control packet due if the peer would gain enough by one.
  void review(Priority lane);
  int blocks(Bytes size) const { return static_cast<int>(unit_.round_up(size)); }
  int blocks_held(Priority lane) const { return lanes_[lane].held; }
  /// Whether the peer could send a packet if only these blocks were held.
  bool leaves_room(int held) const { return credits_ - held >= largest_packet_; }

  Frame take_frame();
  void receive(const Frame& frame);

  void list_hot_lines(PrioritySet lanes, CacheLines& lines) const;

 private:
  static constexpr int modulus = 4096;

  struct LaneState {
    unsigned sent = 0;
    unsigned limit = 0;
    unsigned received = 0;
    unsigned advertised = 0;
    int held = 0;
  };
  struct Wait {
    Time since{};
    Time before{};
  };

  int available(Priority lane) const;
  unsigned present_limit(Priority lane) const;
  void update(Priority lane);
  void change_waiting(PrioritySet waiting);
  Time repeat_period() const;
  void repeat();

  Port& port_;
  Divisor unit_;
  int credits_ = 0;
  int largest_packet_ = 0;  // in blocks
  PrioritySet waiting_ = 0;
  PrioritySet asking_ = 0;
  PrioritySet unreported_ = 0;  // data has been sent since the last flow-control packet
  std::array<LaneState, priority_count> lanes_{};
  Frame model_;
  MemberAlarm<CreditControl, &CreditControl::repeat> repeat_;
  Time patience_{};
  std::array<Wait, priority_count> waits_{};
};

}  // namespace weft
