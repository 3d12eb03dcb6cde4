#pragma once

#include <optional>
#include <unordered_map>

#include "dataplane/core/units.hpp"
#include "dataplane/wire/address.hpp"

namespace weft {

/// Where a bridge last heard each station. An entry ages out unless the station is heard again.
class MacTable {
 public:
  struct Entry {
    std::uint16_t port;
    Time heard;
  };

  /// A full table learns no more, as in hardware.
  static constexpr std::size_t capacity = 1 << 17;

  void set_ageing(Time ageing) { ageing_ = ageing; }

  void learn(Mac mac, std::uint16_t port, Time now) {
    if (is_group(mac)) return;
    if (entries_.size() == capacity && now >= next_sweep_) {
      next_sweep_ = now + ageing_ / 8;
      std::erase_if(entries_, [&](const auto& entry) { return !is_fresh(entry.second, now); });
    }
    if (entries_.size() < capacity || entries_.contains(mac)) entries_[mac] = {port, now};
  }

  std::optional<std::uint16_t> find(Mac mac, Time now) const {
    const auto found = entries_.find(mac);
    return found != entries_.end() && is_fresh(found->second, now) ? std::optional(found->second.port)
                                                                   : std::nullopt;
  }

  void forget_port(std::uint16_t port) {
    std::erase_if(entries_, [port](const auto& entry) { return entry.second.port == port; });
  }
  void clear() { entries_.clear(); }

  /// Aged ones too; find() tells.
  const std::unordered_map<Mac, Entry>& entries() const { return entries_; }

 private:
  bool is_fresh(const Entry& entry, Time now) const { return now - entry.heard < ageing_; }

  Time ageing_{};
  Time next_sweep_{};
  std::unordered_map<Mac, Entry> entries_;
};

}  // namespace weft
