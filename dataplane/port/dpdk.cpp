#include "dataplane/port/dpdk.hpp"

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_mbuf.h>
#include <rte_version.h>
#include <sched.h>

#include <algorithm>
#include <filesystem>

#include "dataplane/core/error.hpp"

namespace weft {
namespace {

/// Address space set aside for mbufs. Only what is used is backed by memory.
constexpr const char* heap_megabytes = "4096";

[[noreturn]] void fail(const std::string& action) {
  throw MachineError("DPDK cannot " + action + ": " + rte_strerror(rte_errno));
}

/// DPDK makes a folder for itself even when it writes no files, and under /var/run if it takes
/// itself for root. This lends it one while it starts.
class ScratchFolder : Pinned {
 public:
  ScratchFolder() {
    if (const char* value = std::getenv(variable)) before_ = value;
    if (mkdtemp(path_.data()) == nullptr) throw_errno("make a folder in /tmp");
    setenv(variable, path_.c_str(), 1);
  }
  ~ScratchFolder() {
    before_.empty() ? unsetenv(variable) : setenv(variable, before_.c_str(), 1);
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

 private:
  static constexpr const char* variable = "RUNTIME_DIRECTORY";
  std::string path_ = "/tmp/weft-dpdk-XXXXXX";
  std::string before_;
};

}  // namespace

Dpdk::Dpdk(const std::vector<std::string>& eal_arguments) {
  const ScratchFolder scratch;
  cpu_set_t allowed;
  checked(sched_getaffinity(0, sizeof allowed, &allowed), "read the CPU affinity");
  std::vector<std::string> words{"weft",
                                 "--no-huge",
                                 "--no-pci",
                                 "--no-shconf",
                                 "--no-telemetry",
                                 "--iova-mode=va",
                                 "--log-level=*:error",
                                 "-m",
                                 heap_megabytes,
                                 "--lcores=0@" + std::to_string(sched_getcpu())};
  if (!eal_arguments.empty()) {
    words = {"weft", "--in-memory", "--no-telemetry"};
    words.insert(words.end(), eal_arguments.begin(), eal_arguments.end());
    if (std::find(words.begin(), words.end(), "--no-huge") != words.end()) words[1] = "--no-shconf";
  }
  std::vector<char*> arguments;
  arguments.reserve(words.size());
  for (std::string& word : words) arguments.push_back(word.data());
  if (rte_eal_init(static_cast<int>(arguments.size()), arguments.data()) < 0) fail("start");
  // DPDK pins its thread to one core, which the lab's programs would inherit.
  if (eal_arguments.empty())
    checked(sched_setaffinity(0, sizeof allowed, &allowed), "restore the CPU affinity");
}

rte_mempool* Dpdk::make_pool(unsigned count, std::size_t size) {
  const std::string name = "weft" + std::to_string(pools_made_++);
  const unsigned cache = std::min(count / 4, unsigned{RTE_MEMPOOL_CACHE_MAX_SIZE});
  rte_mempool* pool = rte_pktmbuf_pool_create(
      name.c_str(), count, cache, 0, static_cast<std::uint16_t>(size + RTE_PKTMBUF_HEADROOM), SOCKET_ID_ANY);
  if (pool == nullptr) fail("find memory for more queued packets");
  return pool;
}

rte_mbuf* Dpdk::allocate(std::size_t size) {
  SizeClass& fitting = *std::find_if(classes_.begin(), classes_.end() - 1,
                                     [size](const SizeClass& c) { return c.size >= size; });
  for (rte_mempool* pool : fitting.pools) {
    if (rte_mbuf* mbuf = rte_pktmbuf_alloc(pool)) return mbuf;
  }
  const unsigned count = (512U << std::min<std::size_t>(fitting.pools.size(), 6)) - 1;
  return rte_pktmbuf_alloc(fitting.pools.emplace_back(make_pool(count, fitting.size)));
}

void Dpdk::attach(Packet& packet) {
  rte_mbuf* mbuf = allocate(packet.body_bytes);
  rte_pktmbuf_append(mbuf, packet.body_bytes);
  packet.buffer = mbuf;
  packet.body = rte_pktmbuf_mtod(mbuf, std::uint8_t*);
}

void Dpdk::release(void* buffer) { rte_pktmbuf_free(static_cast<rte_mbuf*>(buffer)); }

std::string Dpdk::version() { return rte_version(); }

}  // namespace weft
