#pragma once

#include <array>
#include <string>
#include <vector>

#include "dataplane/wire/packet_pool.hpp"

struct rte_mbuf;
struct rte_mempool;

namespace weft {

/// DPDK's environment, started without hugepages, devices or files, and the mbufs that hold
/// packets' bodies. A process can have one, once.
///
/// Mbufs come in a few sizes, from mempools that are added as they are needed, so that memory
/// follows what is queued.
class Dpdk final : public BufferSource {
 public:
  /// The size of a pool that drivers receive into.
  static constexpr unsigned receive_mbufs = 8191;

  /// With arguments, DPDK gets those instead, and may use hugepages and PCI devices.
  explicit Dpdk(const std::vector<std::string>& eal_arguments = {});

  void attach(Packet& packet) override;
  void release(void* buffer) override;

  /// An empty mbuf with room for `size` bytes.
  rte_mbuf* allocate(std::size_t size);
  /// A new mempool, such as a driver receives into.
  rte_mempool* make_pool(unsigned count, std::size_t size);

  static std::string version();

 private:
  struct SizeClass {
    std::size_t size;
    std::vector<rte_mempool*> pools;
  };

  std::array<SizeClass, 4> classes_{{{256, {}}, {1536, {}}, {4352, {}}, {16384, {}}}};
  unsigned pools_made_ = 0;
};

}  // namespace weft
