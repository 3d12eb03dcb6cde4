// A doorbell tells the engine when a queue pair's work was posted, and how far the send ring was then filled.

#include <sys/mman.h>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"

namespace weft::preload {
namespace {

/// Every post comes by the same call in the provider.
constexpr std::uintptr_t after_posting = 2;

/// Of one ring. A lab has many hosts' rings in one machine, and few programs go round a larger one.
constexpr long most_populated = 1 << 20;

/// Where the provider has mapped a ring. Reading it there saves a system call, for which the fabric would
/// wait.
struct MappedRing {
  std::atomic<std::uint64_t> key;
  std::atomic<long> address;
};
std::array<MappedRing, 4093> mapped_rings;
constexpr std::uint64_t changing = UINT64_MAX;

std::uint64_t key_of(int file, std::uint64_t offset) {
  return offset / page_bytes * channel::max_files + file + 1;
}

bool read_ring(int descriptor, int file, std::uint64_t offset, std::uint32_t& value) {
  const std::uint64_t key = key_of(file, offset);
  const MappedRing& ring = mapped_rings[key % mapped_rings.size()];
  const long address = ring.key == key ? ring.address.load() : 0;
  if (address == 0 || ring.key != key)
    return kernel(SYS_pread64, descriptor, &value, sizeof value, offset) >= 0;
  value = *as_pointer<std::atomic<std::uint32_t>>(address + static_cast<long>(offset % page_bytes));
  return true;
}

}  // namespace

bool note_ring(const Call& call, long address) {
  struct stat status {};
  if (page->file_extent == 0 || (call.words[3] & MAP_ANONYMOUS) != 0 ||
      kernel(SYS_fstat, call.descriptor(4), &status) != 0 || device_file(status) < 0)
    return false;
  // An adapter's rings are in memory from the start, so a post never waits for a page.
  kernel(SYS_madvise, address, std::min(call.words[1], most_populated), MADV_POPULATE_WRITE);
  const std::uint64_t key = key_of(device_file(status), call.words[5]);
  MappedRing& ring = mapped_rings[key % mapped_rings.size()];
  if (ring.key.exchange(changing) == changing) return true;
  ring.address = address;
  ring.key = key;
  return true;
}

int ring_doorbell(Thread& thread, int descriptor, int file, std::uint32_t queue_pair) {
  const std::uint64_t producer =
      queue_pair < channel::max_queue_pairs ? page->producers[queue_pair].load() : 0;
  std::uint32_t posted = 0;
  if (producer == 0 || !read_ring(descriptor, file, producer, posted)) return EINVAL;
  thread.use_device(after_posting);
  thread.ring(queue_pair, posted);
  return 0;
}

}  // namespace weft::preload
