#pragma once

#include <cstdint>
#include <string_view>

namespace weft {

/// The SplitMix64 finaliser: every input bit affects every output bit.
constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9ULL;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EBULL;
  return value ^ (value >> 31);
}

/// A named random stream. The standard distributions are avoided because their output differs
/// between library versions, and a seed must give the same results everywhere.
class Random {
 public:
  Random(std::uint64_t seed, std::string_view name) : state_(mix(seed + increment)) {
    for (const char letter : name) state_ = mix(state_ + static_cast<unsigned char>(letter));
  }

  std::uint64_t next() { return mix(state_ += increment); }
  /// Uniform in [0, 1).
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }
  /// Uniform in [0, bound).
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }

 private:
  static constexpr std::uint64_t increment = 0x9E3779B97F4A7C15ULL;
  std::uint64_t state_;
};

}  // namespace weft
