#pragma once

#include <bit>
#include <vector>

#include "dataplane/switch/forwarder.hpp"

namespace weft {

/// Remembers a Forwarder's decisions, for frames with a shared packet's headers. Its key is exact: that
/// packet, and those of the frame's own fields that a decision may depend on. A new generation of the switch
/// voids all.
class FlowCache {
 public:
  struct Key {
    const Packet* packet = nullptr;
    std::uint16_t ingress = 0;
    std::uint8_t hops_left = 0;
    std::uint8_t service_and_priority = 0;
    /// The ingress port again, as an event names it. With the packet, it picks the slot.
    const EventTarget* port = nullptr;

    static Key of(const Port& ingress, const Frame& frame) {
      return {frame.packet, frame.ingress, frame.hops_left,
              static_cast<std::uint8_t>(static_cast<std::uint8_t>(service_of(frame.opcode)) | frame.priority),
              &ingress};
    }
    std::uint32_t fields() const {
      return ingress | hops_left << 16 | std::uint32_t{service_and_priority} << 24;
    }
  };

  static constexpr std::size_t most_entries = 4096;

  /// Null if there is none.
  const Decision* find(Key key, std::uint64_t generation) const {
    if (generation != generation_) return nullptr;
    for (std::size_t slot = slot_of(key);; ++slot) {
      const std::uint16_t place = index_[slot & mask_];
      if (entries_[place].packet == key.packet && entries_[place].fields == key.fields())
        return &entries_[place];
      if (place == 0) return nullptr;
    }
  }

  /// The key must be new. A full cache may decline.
  void remember(Key key, std::uint64_t generation, const Decision& decision);

  std::size_t count() const { return entries_.size() - 1; }
  void list_hot_lines(CacheLines& lines) const;
  void fetch_for(std::span<const FrameEvent> events) const;

 private:
  struct alignas(32) Entry : Decision {
    std::uint32_t fields = 0;
    const Packet* packet = nullptr;
  };
  static_assert(sizeof(Entry) == 32);

  static std::size_t slot_of(Key key) {
    return (std::bit_cast<std::uintptr_t>(key.packet) + (std::bit_cast<std::uintptr_t>(key.port) >> 6)) *
               0x9E3779B97F4A7C15ULL >>
           48;
  }
  void clear(std::size_t slots);

  std::uint64_t generation_ = 0;
  std::size_t mask_ = 0;
  /// It is at most a quarter full, so most keys are in the first slot that is tried.
  std::vector<std::uint16_t> index_{0};
  std::vector<Entry> entries_ = std::vector<Entry>(1);  // the first matches nothing
  std::uint32_t declined_ = 0;
};

}  // namespace weft
