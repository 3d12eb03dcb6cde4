#include "dataplane/port/interface.hpp"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <rte_dev.h>
#include <rte_ethdev.h>
#include <sys/socket.h>

#include <filesystem>

#include "dataplane/core/error.hpp"
#include "dataplane/port/descriptor.hpp"
#include "dataplane/wire/codec.hpp"

namespace weft {
namespace {

constexpr std::uint16_t burst = 32;
constexpr unsigned ring_frames = 512;
/// What a packet socket's ring puts in front of each frame, rounded up.
constexpr std::size_t ring_header_bytes = 128;

void hand_over(rte_mbuf* mbuf, PacketPool& packets, const Interface::Receiver& receiver) {
  PacketPtr packet = packets.make();
  packet->buffer = mbuf;
  const std::optional<DropReason> fault =
      decode({rte_pktmbuf_mtod(mbuf, std::uint8_t*), mbuf->data_len}, *packet);
  receiver(std::move(packet), fault);
}

/// The af_packet driver keeps its socket to itself, but an idle lab must sleep on it.
int find_packet_socket(const std::string& name) {
  const auto index = static_cast<int>(if_nametoindex(name.c_str()));
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int fd = std::stoi(entry.path().filename());
    sockaddr_ll address{};
    socklen_t size = sizeof address;
    if (getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
        address.sll_family == AF_PACKET && address.sll_ifindex == index) {
      return fd;
    }
  }
  throw MachineError("DPDK opened no packet socket on " + name);
}

class EthdevInterface final : public Interface {
 public:
  EthdevInterface(Dpdk& dpdk, const std::string& name, std::size_t slot_bytes, rte_mempool* pool)
      : dpdk_(dpdk) {
    const std::string device = "net_af_packet_" + name;
    const std::string arguments = device + ",iface=" + name + ",framesz=" + std::to_string(slot_bytes) +
                                  ",blocksz=" + std::to_string(slot_bytes * frames_per_block) +
                                  ",framecnt=" + std::to_string(ring_frames);
    const rte_eth_conf configuration{};
    if (rte_dev_probe(arguments.c_str()) != 0 || rte_eth_dev_get_port_by_name(device.c_str(), &id_) != 0 ||
        rte_eth_dev_configure(id_, 1, 1, &configuration) != 0 ||
        rte_eth_rx_queue_setup(id_, 0, ring_frames, SOCKET_ID_ANY, nullptr, pool) != 0 ||
        rte_eth_tx_queue_setup(id_, 0, ring_frames, SOCKET_ID_ANY, nullptr) != 0 ||
        rte_eth_dev_start(id_) != 0) {
      throw MachineError("DPDK cannot open " + name +
                         " as an af_packet port; is its driver (librte-net-af-packet) installed?");
    }
    descriptor_ = find_packet_socket(name);
  }
  ~EthdevInterface() override {
    rte_eth_dev_stop(id_);
    rte_eth_dev_close(id_);
  }

  std::size_t receive(PacketPool& packets, const Receiver& receiver) override {
    std::array<rte_mbuf*, burst> mbufs{};
    const std::uint16_t count = rte_eth_rx_burst(id_, 0, mbufs.data(), burst);
    for (std::uint16_t i = 0; i < count; ++i) hand_over(mbufs[i], packets, receiver);
    return count;
  }

  bool send(const Packet& packet) override {
    const auto size = static_cast<std::uint16_t>(encoded_size(packet));
    rte_mbuf* mbuf = dpdk_.allocate(size);
    encode(packet, reinterpret_cast<std::uint8_t*>(rte_pktmbuf_append(mbuf, size)));
    if (rte_eth_tx_burst(id_, 0, &mbuf, 1) == 1) return true;
    rte_pktmbuf_free(mbuf);
    return false;
  }

  int descriptor() const override { return descriptor_; }

  /// With slots that are multiples of 256 bytes, this makes a block a whole number of pages.
  static constexpr std::size_t frames_per_block = 16;

 private:
  Dpdk& dpdk_;
  std::uint16_t id_ = 0;
  int descriptor_ = -1;
};

class SocketInterface final : public Interface {
 public:
  SocketInterface(Dpdk& dpdk, const std::string& name, std::size_t frame_bytes)
      : dpdk_(dpdk),
        socket_(
            checked(socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "open a packet socket")),
        frame_(frame_bytes) {
    const int on = 1;
    const auto buffer_bytes = static_cast<int>(ring_frames * frame_bytes);
    setsockopt(socket_.get(), SOL_PACKET, PACKET_QDISC_BYPASS, &on, sizeof on);
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof buffer_bytes);
    sockaddr_ll address{};
    address.sll_family = AF_PACKET;
    address.sll_protocol = htons(ETH_P_ALL);
    address.sll_ifindex = static_cast<int>(if_nametoindex(name.c_str()));
    checked(bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address),
            "bind a packet socket to " + name);
  }

  std::size_t receive(PacketPool& packets, const Receiver& receiver) override {
    std::size_t count = 0;
    for (; count < burst; ++count) {
      rte_mbuf* mbuf = dpdk_.allocate(frame_.size());
      const ssize_t size = recv(socket_.get(), rte_pktmbuf_mtod(mbuf, void*), frame_.size(), 0);
      if (size < 0) {
        rte_pktmbuf_free(mbuf);
        break;
      }
      rte_pktmbuf_append(mbuf, static_cast<std::uint16_t>(size));
      hand_over(mbuf, packets, receiver);
    }
    return count;
  }

  bool send(const Packet& packet) override {
    encode(packet, frame_.data());
    return ::send(socket_.get(), frame_.data(), encoded_size(packet), 0) >= 0;
  }

  int descriptor() const override { return socket_.get(); }

 private:
  Dpdk& dpdk_;
  Descriptor socket_;
  std::vector<std::uint8_t> frame_;
};

}  // namespace

Count Interface::take_overruns() const {
  tpacket_stats statistics{};
  socklen_t size = sizeof statistics;
  return getsockopt(descriptor(), SOL_PACKET, PACKET_STATISTICS, &statistics, &size) == 0
             ? statistics.tp_drops
             : 0;
}

std::unique_ptr<Interface> InterfaceOpener::open(const std::string& name) {
  if (rte_eth_dev_count_total() == RTE_MAX_ETHPORTS)
    return std::make_unique<SocketInterface>(dpdk_, name, frame_bytes_);
  const std::size_t slot_bytes = (frame_bytes_ + ring_header_bytes + 255) / 256 * 256;
  // An empty pool only leaves frames waiting in the kernel's ring.
  constexpr unsigned receive_mbufs = 8191;
  if (pool_ == nullptr) pool_ = dpdk_.make_pool(receive_mbufs, slot_bytes);
  return std::make_unique<EthdevInterface>(dpdk_, name, slot_bytes, pool_);
}

}  // namespace weft
