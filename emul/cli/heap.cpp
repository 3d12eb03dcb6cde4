#include "emul/cli/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

namespace weft {
namespace {

constexpr std::uintptr_t page = 4096;
constexpr std::size_t in_small_pages = 64 << 20;

char* next_page(char* place) { return place + -reinterpret_cast<std::uintptr_t>(place) % page; }

}  // namespace

void use_huge_pages() {
  constexpr int reserve = 1 << 30;
  constexpr int largest_in_heap = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, largest_in_heap);
  mallopt(M_TRIM_THRESHOLD, INT32_MAX);
  // One allocation makes the heap grow by the reserve, which is address space and no memory.
  char* start = next_page(static_cast<char*>(sbrk(0))) + in_small_pages;
  mallopt(M_TOP_PAD, reserve);
  void* volatile block = std::malloc(largest_in_heap / 2);
  std::free(block);
  mallopt(M_TOP_PAD, 1 << 20);
  if (auto* end = static_cast<char*>(sbrk(0)); end > start) madvise(start, end - start, MADV_HUGEPAGE);
}

void prepare_heap(std::size_t bytes) {
  auto* end = static_cast<char*>(sbrk(0));
  char* start = next_page(end - mallinfo2().keepcost);
  end = std::min(end, start + std::min(bytes, in_small_pages));
  if (end > start) madvise(start, end - start, MADV_POPULATE_WRITE);
}

void keep_until_exit(std::shared_ptr<const void> object) {
  static auto* const kept = new std::vector<std::shared_ptr<const void>>;
  kept->push_back(std::move(object));
}

}  // namespace weft
