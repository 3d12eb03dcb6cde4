#include "emul/cli/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <vector>

namespace weft {

void use_huge_pages() {
  constexpr int reserve = 1 << 30;
  constexpr int largest_in_heap = 32 << 20;
  constexpr std::uintptr_t page = 4096;
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, largest_in_heap);
  mallopt(M_TRIM_THRESHOLD, INT32_MAX);
  // One allocation makes the heap grow by the reserve, which is address space and no memory.
  auto* start = static_cast<char*>(sbrk(0));
  mallopt(M_TOP_PAD, reserve);
  void* volatile block = std::malloc(largest_in_heap / 2);
  std::free(block);
  mallopt(M_TOP_PAD, 1 << 20);
  start += -reinterpret_cast<std::uintptr_t>(start) % page;
  if (auto* end = static_cast<char*>(sbrk(0)); end > start) madvise(start, end - start, MADV_HUGEPAGE);
}

void keep_until_exit(std::shared_ptr<const void> object) {
  static auto* const kept = new std::vector<std::shared_ptr<const void>>;
  kept->push_back(std::move(object));
}

}  // namespace weft
