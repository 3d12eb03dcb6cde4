#pragma once

#include <array>

#include "dataplane/core/clock.hpp"
#include "dataplane/wire/packet.hpp"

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
class CreditControl : Pinned {
 public:
  explicit CreditControl(Port& port);

  /// Forgets both counts, as a link does when it trains.
  void restart();
  /// Tells the peer of every lane's room.
  void advertise();

  // The sending side.
  /// The lanes without credit for a packet of the largest size.
  PrioritySet starved() const { return starved_; }
  /// How many such packets a lane has credit for.
  int packets_allowed(Priority lane) const { return available(lane) / largest_packet(); }
  void on_sent(const Packet& packet);
  /// To be called when the port's backlog has changed.
  void note_backlog();
  /// The lanes that have a packet and no credit.
  PrioritySet waiting() const { return waiting_; }
  Time waited(Priority lane) const;

  // The receiving side.
  void on_received(const Packet& packet) { lanes_[packet.priority].received += blocks(packet.frame_bytes); }
  /// The node keeps a packet, or lets it go. Returns false if the sender had no credit for it.
  bool admit(Priority lane, Bytes size);
  void release(Priority lane, Bytes size);
  /// Makes a flow-control packet due if the peer would gain enough by one.
  void review(Priority lane);
  int blocks(Bytes size) const;
  int blocks_held(Priority lane) const { return lanes_[lane].held; }
  /// Whether the peer could send a packet if only these blocks were held.
  bool leaves_room(int held) const;

  bool packet_due() const { return due_ != 0; }
  void write_packet(Packet& packet);
  void receive(const Packet& packet);

 private:
  static constexpr int modulus = 4096;

  struct LaneState {
    unsigned sent = 0;
    unsigned limit = 0;
    unsigned received = 0;
    unsigned advertised = 0;
    int held = 0;
    Time waiting_since{};
    Time waited{};
  };

  int largest_packet() const;
  int available(Priority lane) const;
  unsigned present_limit(Priority lane) const;
  void update(Priority lane);
  Time repeat_period() const;
  void repeat();

  Port& port_;
  PrioritySet starved_ = 0;
  PrioritySet waiting_ = 0;
  PrioritySet due_ = 0;
  PrioritySet asking_ = 0;
  PrioritySet unreported_ = 0;  // data has been sent since the last flow-control packet
  Time patience_{};
  std::array<LaneState, priority_count> lanes_{};
  Timer repeat_;
};

}  // namespace weft
