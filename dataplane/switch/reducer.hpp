#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "dataplane/wire/packet.hpp"

namespace weft {

/// One switch's part in an aggregation tree.
struct ReductionEntry {
  std::optional<std::uint16_t> parent;  // the root has none
  std::vector<std::uint16_t> children;
  /// Hosts keep at most half as many chunks outstanding, so a slot is reused only once all have its result.
  std::uint32_t slots = 0;
};

/// Adds up the chunks that a tree's children send, passes each sum toward the root, and passes the total
/// back down. A packet's operand stands for its payload. Hosts repeat a chunk whose total is late, and a
/// repeat makes a switch send again whatever it had sent for that chunk.
class Reducer {
 public:
  /// Sends a packet like the given one, with this operand.
  using Send = std::function<void(std::uint16_t port, const Packet& like, std::uint64_t operand)>;

  explicit Reducer(Send send) : send_(std::move(send)) {}

  void install(std::uint32_t tree, const ReductionEntry& entry);
  /// Returns false if the packet belongs to no tree here.
  bool receive(std::uint16_t port, const Packet& packet);

 private:
  struct Slot {
    Psn chunk;
    std::vector<bool> seen;
    std::size_t missing = 0;
    std::uint64_t sum = 0;
    bool is_total = false;
  };
  struct Tree {
    ReductionEntry entry;
    std::vector<Slot> slots;
  };

  void finish(const Tree& tree, Slot& slot, const Packet& like);

  Send send_;
  std::map<std::uint32_t, Tree> trees_;
};

}  // namespace weft
