#include "dataplane/switch/reducer.hpp"

#include <algorithm>

namespace weft {

void Reducer::install(std::uint32_t tree, const ReductionEntry& entry) {
  trees_[tree] = {entry, std::vector<Slot>(entry.slots)};
}

bool Reducer::receive(std::uint16_t port, const Packet& packet) {
  const auto found = trees_.find(packet.transport.destination_qp);
  if (found == trees_.end()) return false;
  Tree& tree = found->second;
  const std::vector<std::uint16_t>& children = tree.entry.children;
  const Psn chunk = packet.transport.psn;
  Slot& slot = tree.slots[chunk.value() % tree.slots.size()];
  if (slot.seen.empty() || chunk - slot.chunk > 0)
    slot = {chunk, std::vector<bool>(children.size()), children.size()};
  if (chunk != slot.chunk) return true;

  if (port == tree.entry.parent) {
    slot.sum = packet.transport.operand;
    if (!slot.is_total) finish(tree, slot, packet);
    return true;
  }
  const std::size_t child = std::find(children.begin(), children.end(), port) - children.begin();
  if (child == children.size()) return false;
  if (!slot.seen[child]) {
    slot.seen[child] = true;
    --slot.missing;
    slot.sum += packet.transport.operand;
  }
  if (slot.is_total) {
    send_(port, packet, slot.sum);
  } else if (slot.missing == 0) {
    tree.entry.parent ? send_(*tree.entry.parent, packet, slot.sum) : finish(tree, slot, packet);
  }
  return true;
}

void Reducer::finish(const Tree& tree, Slot& slot, const Packet& like) {
  slot.is_total = true;
  for (const std::uint16_t child : tree.entry.children) send_(child, like, slot.sum);
}

}  // namespace weft
