#pragma once

#include <algorithm>
#include <vector>

#include "dataplane/link/node.hpp"
#include "dataplane/switch/shared_buffer.hpp"

namespace weft {

class EgressQueue;

/// All that a switch does with the packets that have one ticket and come in at one port, worked out once.
/// Both ports are plain, and pauses keep the packets lossless.
struct alignas(64) Shortcut {
  Ticket ticket = 0;
  Port* egress = nullptr;
  EgressQueue* queue = nullptr;
  SharedBuffer::Use* use = nullptr;
  /// What the ports' counters do not have yet.
  Count arrived = 0;
  Count sent = 0;
  std::uint32_t wire_ps = 0;
  std::uint32_t charge = 0;
  std::uint16_t frame_bytes = 0;
  std::uint16_t ingress = Packet::no_port;
  Priority priority = 0;
  PrioritySet priority_bit = 0;

  bool exists() const { return ingress != Packet::no_port; }
  /// With one hop less to live.
  Ticket onward() const { return ticket - 1; }

  /// Brings a packet that has taken it to where the ordinary way would have, as it waits for its egress port.
  Packet& write_into(Cargo cargo) const {
    Packet& packet = egress->node().packets().unfold(cargo);
    egress->address(packet, onward());
    packet.ingress = ingress;
    packet.ingress_priority = priority;
    packet.lossless = true;
    return packet;
  }
};

/// A switch's shortcuts. The table is at most a quarter full, so most are in the first slot that is tried.
class Shortcuts {
 public:
  /// Null if there is none.
  Shortcut* find(Ticket ticket, std::uint16_t ingress) {
    for (std::size_t slot = ticket >> hash_shift;; ++slot) {
      Shortcut& shortcut = slots_[slot & mask_];
      if (shortcut.ticket == ticket && shortcut.ingress == ingress) [[likely]]
        return &shortcut;
      if (!shortcut.exists()) return nullptr;
    }
  }

  std::size_t count() const { return count_; }
  bool is_full() const { return 4 * count() >= mask_; }

  /// For a full table that was asked for one more. Where flows outnumber the largest, clearing it each time
  /// would cost more than shortcuts save, and never clearing it would keep those of flows that have ended.
  bool is_worth_clearing() { return slots_.size() < most_slots || ++refused_ >= 32 * most_slots; }

  /// It must be new, and the table not full.
  void add(const Shortcut& shortcut) {
    std::size_t slot = shortcut.ticket >> hash_shift;
    while (slots_[slot & mask_].exists()) ++slot;
    slots_[slot & mask_] = shortcut;
    ++count_;
  }

  /// Forgets all. If it was full, it then has more room, up to a limit.
  void clear(std::size_t ports) {
    const std::size_t least = std::bit_ceil(std::clamp<std::size_t>(16 * ports, 4, most_slots / 4));
    slots_.assign(is_full() ? std::clamp(2 * slots_.size(), least, most_slots) : slots_.size(), {});
    mask_ = slots_.size() - 1;
    count_ = refused_ = 0;
  }

  template <typename Visit>
  void for_each(Visit visit) {
    for (Shortcut& shortcut : slots_) {
      if (shortcut.exists()) visit(shortcut);
    }
  }

 private:
  static constexpr int hash_shift = 52;
  static constexpr std::size_t most_slots = 2048;

  std::vector<Shortcut> slots_{1};
  std::size_t mask_ = 0;
  std::uint32_t count_ = 0;
  std::uint32_t refused_ = 0;
};

}  // namespace weft
