#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "emul/time/picoseconds.hpp"

// This header is also compiled into programs.

namespace weft {

/// Tells whether a thread is spinning, when pokes find it in code that could.
///
/// The code cannot show that: a search that wraps round a table has a path that changes nothing. But a thread
/// that comes back to one instruction with the same registers has seen memory as it is now, and waits for it
/// to change. Until then, it is taken to be doing what it last did there.
class SpinWatch {
 public:
  enum class Finding : std::uint8_t {
    work,
    suspected,
    spin,
    new_spin,  // in another loop than the last
  };

  struct Sighting {
    std::uintptr_t address;
    /// Stands for all of them.
    std::uint64_t registers;
    /// Since the last poke, if that was at the same address. A poke may come before the thread has run.
    bool has_run;
  };

  Finding see(const Sighting& sighting) {
    if (count_ > 0 && !are_near(sighting.address, latest_)) see_work();
    const bool has_run = std::exchange(latest_, sighting.address) != sighting.address || sighting.has_run;
    const std::span seen(seen_.data(), std::min(count_, seen_.size()));
    const auto earlier = std::ranges::find(seen, sighting.address, &Sighting::address);
    if (earlier != seen.end() && earlier->registers == sighting.registers)
      return has_run ? confirm(sighting) : presumed();
    if (earlier != seen.end()) see_work();
    seen_[count_++ % seen_.size()] = sighting;
    return presumed();
  }
  /// A poke has found it doing something else.
  void see_work() {
    if (count_ > 0 && !confirmed_) {
      int& trust = trust_in_latest();
      trust = trust > 1 ? trust - 1 : -1;
      if (trust < 0) owed_ += withheld_;
    }
    see_call();
  }
  /// That shows nothing, for a short spin ends in a call as a search does.
  void see_call() {
    count_ = 0;
    withheld_ = 0;
    confirmed_ = false;
  }

  /// This much processor time has gone uncharged on suspicion.
  void withhold(Picoseconds used) { withheld_ += used; }
  /// Of that, what has turned out to be work.
  Picoseconds take_owed() { return std::exchange(owed_, 0); }

 private:
  /// A loop that has spun may then be left this often before it is seen to, since other threads run too.
  static constexpr int most_trust = 4;
  static constexpr std::uintptr_t loop_bytes = 128;
  static constexpr std::uintptr_t block_bytes = 64;

  struct Block {
    std::uintptr_t number;
    int trust;  // negative where it has worked
  };

  static bool are_near(std::uintptr_t a, std::uintptr_t b) { return a - b + loop_bytes < 2 * loop_bytes; }
  int& trust_in_latest() {
    const std::uintptr_t number = latest_ / block_bytes;
    Block& block = blocks_[number % blocks_.size()];
    if (block.number != number) block = {number, 0};
    return block.trust;
  }
  Finding presumed() { return confirmed_ || trust_in_latest() >= 0 ? Finding::suspected : Finding::work; }
  /// The thread may rest now, and what it saw before that is no longer so.
  Finding confirm(const Sighting& sighting) {
    trust_in_latest() = most_trust;
    confirmed_ = true;
    seen_[0] = sighting;
    count_ = 1;
    return are_near(std::exchange(last_spin_, latest_), latest_) ? Finding::spin : Finding::new_spin;
  }

  std::array<Sighting, 24> seen_{};
  std::size_t count_ = 0;
  std::uintptr_t latest_ = 0;
  std::uintptr_t last_spin_ = 0;
  bool confirmed_ = false;
  Picoseconds withheld_ = 0;
  Picoseconds owed_ = 0;
  std::array<Block, 31> blocks_{};
};

}  // namespace weft
