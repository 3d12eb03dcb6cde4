// Sends, writes and reads in both directions at awkward sizes, and compares every byte, including
// those on either side that must not change.
//
//   compare_bytes [SERVER]

#include <algorithm>
#include <cstdint>

#include "peer.hpp"

namespace {

constexpr std::size_t margin = 61;
constexpr std::size_t largest = 1 << 20;
constexpr std::uint8_t untouched = 0xEE;

std::uint8_t pattern(std::size_t index, std::uint32_t round) {
  return static_cast<std::uint8_t>(((index + round) * 2654435761U >> 13) + round);
}

void transfer(Adapter& adapter, ibv_qp* qp, const Adapter::Address& peer, const Line& line,
              ibv_wr_opcode opcode, std::uint32_t size, bool active) {
  static std::uint32_t round = 0;
  ++round;
  const bool source = active != (opcode == IBV_WR_RDMA_READ);
  const bool receives = !active && opcode == IBV_WR_SEND;
  std::fill(adapter.memory.begin(), adapter.memory.end(), source ? 0 : untouched);
  for (std::size_t i = 0; source && i < size; ++i) adapter.memory[margin + i] = pattern(i, round);
  if (receives) Adapter::post_receive(qp, adapter.piece(margin, largest));
  line.meet();
  if (active) Adapter::post(qp, opcode, adapter.piece(margin, size), peer.memory + margin, peer.key);
  if (active) adapter.next_success();
  if (receives) insist(adapter.next_success().byte_len == size, "the received length");
  line.meet();
  for (std::size_t i = 0; !source && i < adapter.memory.size(); ++i) {
    if (adapter.memory[i] == (i >= margin && i < margin + size ? pattern(i - margin, round) : untouched))
      continue;
    insist(false, "byte " + std::to_string(i) + " of opcode " + std::to_string(opcode) + " at size " +
                      std::to_string(size));
  }
}

}  // namespace

int main(int count, char** words) {
  const bool client = count > 1;
  Adapter adapter(largest + 2 * margin);
  const Line line(client ? words[1] : nullptr, "18600");
  ibv_qp* qp = adapter.make_qp();
  const Adapter::Address peer = line.swap(adapter.address_of(qp));
  adapter.port.active_mtu = std::min(adapter.port.active_mtu, line.swap(adapter.port.active_mtu));
  adapter.connect(qp, peer);
  const std::uint32_t mtu = 128U << adapter.port.active_mtu;
  int transfers = 0;
  for (const std::uint32_t size : {0U, 1U, mtu - 1, mtu, mtu + 1, std::uint32_t{largest}}) {
    for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
      for (const bool client_is_active : {true, false}) {
        transfer(adapter, qp, peer, line, opcode, size, client_is_active == client);
        ++transfers;
      }
    }
  }
  std::printf("%d transfers matched\n", transfers);
}
