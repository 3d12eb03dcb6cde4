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

/// A packet, or a slip for one. It is a slip only while it has a ticket.
class Cargo {
 public:
  Cargo() = default;
  explicit Cargo(Packet& packet) : place_(reinterpret_cast<char*>(&packet)) {}
  explicit Cargo(Slip& slip) : place_(reinterpret_cast<char*>(&slip) + 1) {}

  /// As an event's data.
  static Cargo from(void* data) { return Cargo(static_cast<char*>(data)); }
  void* data() const { return place_; }

  bool is_slip() const { return reinterpret_cast<std::uintptr_t>(place_) % 2 != 0; }
  Slip& slip() const { return *reinterpret_cast<Slip*>(place_ - 1); }
  Packet& packet() const { return *reinterpret_cast<Packet*>(place_); }

  void mark() const {
    if (!is_slip()) return packet().ip.mark();
    slip().marked = true;
  }

 private:
  explicit Cargo(char* place) : place_(place) {}

  char* place_ = nullptr;
};

}  // namespace weft
