#include "dataplane/port/interface.hpp"

#include <rte_mbuf.h>

#include <cstring>
#include <utility>

#include "dataplane/wire/codec.hpp"

namespace weft {
namespace {

/// Drivers deliver frames without padding, so the least size is that of an IP header's.
constexpr Bytes shortest_frame = ethernet_header_bytes + ipv4_header_bytes;

}  // namespace

Interface::~Interface() { discard(); }

std::size_t Interface::receive(PacketPool& packets, const Receiver& receiver) {
  std::array<rte_mbuf*, burst> mbufs;
  const std::size_t count = fetch(mbufs);
  for (rte_mbuf* mbuf : std::span(mbufs).first(count)) {
    const Bytes size = mbuf->pkt_len;
    PacketPtr packet = packets.make();
    if (size < shortest_frame || size + fcs_bytes > max_frame_bytes(mtu_) || mbuf->nb_segs > 1) {
      rte_pktmbuf_free(mbuf);
      receiver(std::move(packet), size < shortest_frame ? DropReason::runt : DropReason::oversized);
      continue;
    }
    // Long queues must not use up the pool that the driver receives into.
    if (packets.in_use() > Dpdk::receive_mbufs / 2) {
      rte_mbuf* copy = dpdk_.allocate(size);
      std::memcpy(rte_pktmbuf_append(copy, size), rte_pktmbuf_mtod(mbuf, void*), size);
      rte_pktmbuf_free(std::exchange(mbuf, copy));
    }
    packet->buffer = mbuf;
    const std::optional<DropReason> fault =
        decode({rte_pktmbuf_mtod(mbuf, std::uint8_t*), mbuf->data_len}, *packet);
    if (!fault) finish_offloaded_checksum(*packet);
    receiver(std::move(packet), fault);
  }
  return count;
}

void Interface::queue(Packet& packet) {
  if (packet.frame != nullptr) {
    refresh_frame(packet, packet.frame);
    auto* own = static_cast<rte_mbuf*>(std::exchange(packet.buffer, nullptr));
    own->ol_flags = 0;
    packet.frame = packet.body = nullptr;
    return waiting_.push_back(own);
  }
  const auto size = static_cast<std::uint16_t>(encoded_size(packet));
  encode(packet, reinterpret_cast<std::uint8_t*>(
                     rte_pktmbuf_append(waiting_.emplace_back(dpdk_.allocate(size)), size)));
}

bool Interface::flush() {
  if (!waiting_.empty())
    waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(transmit(waiting_)));
  return waiting_.empty();
}

std::size_t Interface::discard() {
  for (rte_mbuf* mbuf : waiting_) rte_pktmbuf_free(mbuf);
  const std::size_t count = waiting_.size();
  waiting_.clear();
  return count;
}

bool Interface::send(Packet& packet) {
  queue(packet);
  return flush() || discard() == 0;
}

}  // namespace weft
