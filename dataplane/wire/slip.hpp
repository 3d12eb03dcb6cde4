#pragma once

#include "dataplane/wire/packet.hpp"

namespace weft {

/// Stands in for a packet without bytes, which is its model in all but these fields. Most packets of built-in
/// traffic are like the one before, and a slip takes a tenth of the memory.
struct alignas(32) Slip {
  const Packet* model;           // it outlives the slip
  std::uint32_t destination_qp;  // the model's
  Psn psn;
  std::uint32_t message_number;
  std::uint16_t ip_id;
  std::uint8_t ack_flags;
  bool marked;

  void write_into(Packet& packet) const {
    packet = *model;
    packet.transport.psn = psn;
    packet.transport.message_number = message_number;
    packet.transport.ack_flags = ack_flags;
    packet.ip.id = ip_id;
    if (marked) packet.ip.mark();
  }
};

/// Stands in for a pause frame of the fabric's own, and fits where a pointer to one would.
struct PauseSignal {
  std::uint16_t quanta;    // for those that are held
  PrioritySet priorities;  // that it speaks of
  PrioritySet held;
  bool per_priority;

  PauseHeader header() const {
    PauseHeader frame{per_priority, priorities};
    for_each_priority(held, [&](Priority priority) { frame.quanta[per_priority ? priority : 0] = quanta; });
    return frame;
  }

  /// All but the source address, into a blank packet.
  void write_into(Packet& packet) const {
    packet.kind = PacketKind::pause;
    packet.ether_type = EtherType::mac_control;
    packet.destination_mac = Mac::pause;
    packet.set_frame_size();
    packet.pause = header();
  }
};

/// A packet, or what stands in for one. It is a slip only while it has a ticket, and a signal only on a wire.
class Cargo {
 public:
  Cargo() = default;
  explicit Cargo(Packet& packet) : place_(reinterpret_cast<char*>(&packet)) {}
  explicit Cargo(Slip& slip) : place_(reinterpret_cast<char*>(&slip) + slip_tag) {}
  explicit Cargo(PauseSignal signal)
      : place_(std::bit_cast<char*>(signal_tag | (signal.per_priority ? 4U : 0U) | signal.priorities << 8U |
                                    signal.held << 16U | std::uintptr_t{signal.quanta} << 24U)) {}

  /// As an event's data.
  static Cargo from(void* data) { return Cargo(static_cast<char*>(data)); }
  void* data() const { return place_; }

  bool is_packet() const { return (bits() & (slip_tag | signal_tag)) == 0; }
  bool is_slip() const { return (bits() & slip_tag) != 0; }
  bool is_signal() const { return (bits() & signal_tag) != 0; }
  Slip& slip() const { return *reinterpret_cast<Slip*>(place_ - slip_tag); }
  PauseSignal signal() const {
    return {static_cast<std::uint16_t>(bits() >> 24U), static_cast<PrioritySet>(bits() >> 8U),
            static_cast<PrioritySet>(bits() >> 16U), (bits() & 4U) != 0};
  }
  Packet& packet() const { return *reinterpret_cast<Packet*>(place_); }

  void mark() const {
    if (!is_slip()) return packet().ip.mark();
    slip().marked = true;
  }

 private:
  static constexpr std::uintptr_t slip_tag = 1;
  static constexpr std::uintptr_t signal_tag = 2;

  explicit Cargo(char* place) : place_(place) {}
  std::uintptr_t bits() const { return reinterpret_cast<std::uintptr_t>(place_); }

  char* place_ = nullptr;
};

}  // namespace weft
