#pragma once

#include <algorithm>
#include <vector>

#include "dataplane/core/cache_lines.hpp"
#include "dataplane/switch/egress_queue.hpp"
#include "dataplane/switch/shared_buffer.hpp"

namespace weft {

class Port;

/// Where a routine packet goes through a switch, in the form that is quickest to follow.
struct Way {
  Port* egress = nullptr;
  EgressQueue* queue = nullptr;
  SharedBuffer::Use* use = nullptr;
  std::uint32_t account = 0;  // the place of `use`
  Priority priority = 0;
  PrioritySet priority_bit = 0;
};

/// Remembers where a switch has sent flows whose packets all go one way, so that it decides once for each.
/// It is at most a quarter full, so most flows are in the first slot that is tried. At its largest it starts
/// afresh instead of growing.
class FlowCache {
 public:
  struct alignas(64) Decision {
    std::uint64_t label = UINT64_MAX;  // no packet's
    std::uint64_t addresses = 0;
    const Port* ingress = nullptr;
    Mac next_hop{};
    Way way;
  };

  /// Null if it is not known.
  const Decision* find(const Packet& packet, const Port& ingress) const {
    for (std::size_t slot = packet.flow_hash();; ++slot) {
      const Decision& decision = slots_[slot & mask_];
      if (decision.label == packet.label && decision.addresses == packet.ip.addresses() &&
          decision.ingress == &ingress) [[likely]]
        return &decision;
      if (decision.ingress == nullptr) return nullptr;
    }
  }

  /// It outdates what find() has returned.
  void remember(const Packet& packet, const Port& ingress, const Way& way) {
    if (find(packet, ingress) != nullptr) return;
    if (4 * count_ > mask_) make_room();
    add({packet.label, packet.ip.addresses(), &ingress, packet.destination_mac, way});
  }

  void clear() { *this = {}; }

  /// Lists nothing once the flows are so many that a turn sees few of them.
  void list_hot_lines(std::size_t ports, CacheLines& lines) const {
    if (count_ > 12 * ports) return;
    for (const Decision& decision : slots_) {
      if (decision.ingress != nullptr) lines.add(decision);
    }
  }

 private:
  void add(const Decision& decision) {
    std::size_t slot = decision.label >> Packet::hash_shift;
    while (slots_[slot & mask_].ingress != nullptr) ++slot;
    slots_[slot & mask_] = decision;
    ++count_;
  }

  void make_room() {
    constexpr std::size_t most_slots = 2048;
    const std::vector<Decision> old =
        std::exchange(slots_, std::vector<Decision>(std::min(most_slots, 2 * slots_.size())));
    mask_ = slots_.size() - 1;
    count_ = 0;
    if (old.size() == most_slots) return;
    for (const Decision& decision : old) {
      if (decision.ingress != nullptr) add(decision);
    }
  }

  std::vector<Decision> slots_{16};
  std::size_t mask_ = slots_.size() - 1;
  std::size_t count_ = 0;
};

}  // namespace weft
