#pragma once

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "dataplane/core/cache_lines.hpp"
#include "dataplane/wire/packet.hpp"

namespace weft {

class Port;

/// Remembers where a switch has sent flows whose packets all go one way, so that it decides once for each.
/// Flows that share a slot push each other out.
class FlowCache {
 public:
  /// All of a packet that such a decision reads.
  struct Key {
    std::uint64_t addresses = 0;
    std::uint64_t rest = UINT64_MAX;

    static Key of(const Packet& packet, std::uint16_t ingress) {
      return {number(packet.ip.source) | std::uint64_t{number(packet.ip.destination)} << 32,
              (packet.source_port | std::uint32_t{packet.destination_port} << 16) |
                  static_cast<std::uint64_t>(packet.ip.protocol) << 32 |
                  std::uint64_t{packet.priority} << 40 | std::uint64_t{ingress} << 48};
    }
    bool operator==(const Key&) const = default;
  };
  struct alignas(32) Decision {
    Key key;
    Port* egress = nullptr;
    Mac next_hop{};
  };

  explicit FlowCache(std::size_t ports)
      : slots_(std::bit_ceil(std::clamp<std::size_t>(32 * ports, 2, 1024))),
        shift_(64 - std::countr_zero(slots_.size())) {}

  /// Null if it is not known.
  const Decision* find(Key key) const {
    const Decision& decision = slots_[place_of(key)];
    return decision.key == key ? &decision : nullptr;
  }
  void remember(const Decision& decision) {
    slots_[place_of(decision.key)] = decision;
    empty_ = false;
  }
  void clear() {
    if (!std::exchange(empty_, true)) std::ranges::fill(slots_, Decision{});
  }

  /// Lists nothing once the flows are so many that a turn sees few of them.
  void list_hot_lines(CacheLines& lines) const {
    const auto used = [](const Decision& decision) { return decision.egress != nullptr; };
    if (empty_ || std::ranges::count_if(slots_, used) > std::ssize(slots_) / 4) return;
    for (const Decision& decision : slots_) {
      if (used(decision)) lines.add(decision);
    }
  }

 private:
  std::size_t place_of(Key key) const {
    constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;
    return (key.addresses * golden + key.rest) * golden >> shift_;
  }

  std::vector<Decision> slots_;
  int shift_;
  bool empty_ = true;
};

}  // namespace weft
