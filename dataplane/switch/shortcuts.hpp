#pragma once

#include <algorithm>
#include <span>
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
  std::uint16_t arrived_at_listing = 0;  // the low bits

  bool matches(Ticket its_ticket, std::uint16_t its_ingress) const {
    return ((ticket ^ its_ticket) | static_cast<std::uint16_t>(ingress ^ its_ingress)) == 0;
  }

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

/// A switch's shortcuts, side by side. Their index is at most a quarter full, so most are in the first slot
/// that is tried.
class Shortcuts {
 public:
  /// Null if there is none.
  Shortcut* find(Ticket ticket, std::uint16_t ingress) {
    const std::size_t slot = ticket >> hash_shift & mask_;
    Shortcut& first = all_[index_[slot]];
    if (first.matches(ticket, ingress)) [[likely]]
      return &first;
    return index_[slot] != 0 ? find_after(slot, ticket, ingress) : nullptr;
  }

  std::size_t count() const { return all_.size() - 1; }
  bool is_full() const { return count() == index_.size() / 4; }

  /// For a full table that was asked for one more. Where flows outnumber the largest, clearing it each time
  /// would cost more than shortcuts save, and never clearing it would keep those of flows that have ended.
  bool is_worth_clearing() { return index_.size() < most_slots || ++refused_ >= 32 * most_slots; }

  /// It must be new, and the table not full. The others stay where they are.
  void add(const Shortcut& shortcut) {
    std::size_t slot = shortcut.ticket >> hash_shift;
    while (index_[slot & mask_] != 0) ++slot;
    index_[slot & mask_] = static_cast<std::uint16_t>(all_.size());
    all_.push_back(shortcut);
  }

  /// Forgets all. If it was full, it then has more room, up to a limit.
  void clear(std::size_t ports) {
    const std::size_t least = std::bit_ceil(std::clamp<std::size_t>(16 * ports, 4, most_slots / 4));
    index_.assign(is_full() ? std::clamp(2 * index_.size(), least, most_slots) : index_.size(), 0);
    all_.resize(1);
    all_.reserve(index_.size() / 4 + 1);
    mask_ = index_.size() - 1;
    refused_ = 0;
  }

  std::span<Shortcut> all() { return std::span(all_).subspan(1); }

  void list_index(CacheLines& lines) const { lines.add(index_.data(), index_.size() * sizeof index_[0]); }

 private:
  static constexpr int hash_shift = 51;
  static constexpr std::size_t most_slots = 8192;

  [[gnu::noinline]] Shortcut* find_after(std::size_t slot, Ticket ticket, std::uint16_t ingress) {
    while (index_[++slot & mask_] != 0) {
      Shortcut& each = all_[index_[slot & mask_]];
      if (each.matches(ticket, ingress)) return &each;
    }
    return nullptr;
  }

  std::vector<Shortcut> all_ = std::vector<Shortcut>(1);  // the first matches nothing
  std::vector<std::uint16_t> index_{0};
  std::size_t mask_ = 0;
  std::uint32_t refused_ = 0;
};

}  // namespace weft
