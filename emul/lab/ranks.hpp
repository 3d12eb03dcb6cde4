#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dataplane/core/pinned.hpp"

namespace weft {

/// The processes that share a run. All of them must make the same calls in the same order.
/// This class itself is a process that works alone.
class Ranks : Pinned {
 public:
  using Parcel = std::vector<std::uint8_t>;
  enum class Combination : std::uint8_t { sum, least };

  virtual ~Ranks() = default;
  static Ranks& alone() {
    static Ranks ranks;
    return ranks;
  }

  virtual unsigned own() const { return 0; }
  virtual unsigned count() const { return 1; }
  /// Replaces each value with its combination over the ranks.
  virtual void combine(std::span<std::int64_t> /*values*/, Combination /*how*/) {}
  /// Takes a parcel for each rank, and gives the one from each.
  virtual std::vector<Parcel> exchange(std::vector<Parcel> parcels) { return parcels; }

  std::int64_t sum(std::int64_t value) {
    combine({&value, 1}, Combination::sum);
    return value;
  }
  std::int64_t least(std::int64_t value) {
    combine({&value, 1}, Combination::least);
    return value;
  }
  std::int64_t greatest(std::int64_t value) { return -least(-value); }
  bool all(bool holds) { return least(holds ? 1 : 0) != 0; }
};

}  // namespace weft
