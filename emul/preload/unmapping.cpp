// Calls that take pages from a process. A region keeps those that it registered, so they are first moved to a
// shelter, and the engine is told where.

#include <sys/mman.h>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"

namespace weft::preload {
namespace {

using channel::Move;
using channel::Pages;
using Kind = channel::Request::Kind;

std::atomic<std::uint64_t> bytes_sheltered;

/// Far from where the kernel puts mappings, since a program may count on a hole that it has made there.
std::uint64_t place_for_shelter(std::uint64_t size) {
  constexpr std::uint64_t first = 0x3000'0000'0000;
  constexpr std::uint64_t room = 0x1000'0000'0000;
  return first + bytes_sheltered.fetch_add(size) % room;
}

Pages pages_at(std::uint64_t start, std::uint64_t size) { return {start, start + Pages::rounded_up(size)}; }

bool may_be_registered(Pages pages) {
  return pages.start % Pages::each == 0 &&
         !pages.within({page->registered_start, page->registered_end}).empty();
}

Pages ask_for_pages(Kind kind, Pages among) {
  Pages answer{};
  Exchange exchange{&among, sizeof among, &answer, sizeof answer};
  ask({kind}, exchange);
  return answer;
}

void report(Move move) {
  Exchange exchange{&move, sizeof move};
  ask({Kind::move}, exchange);
}

/// Shelters as many of the first of these as lie in one mapping, and returns where they end. Their mapping is
/// left empty if `may_empty`, which saves a copy.
std::uint64_t shelter_some(Pages pages, bool may_empty) {
  std::uint64_t size = pages.size();
  const std::uint64_t place = place_for_shelter(size);
  long shelter = -EINVAL;
  while (may_empty) {
    shelter = kernel(SYS_mremap, pages.start, size, size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, place);
    if (shelter != -EFAULT || size == Pages::each) break;
    size = Pages::rounded_up(size / 2);
  }
  const Move::Kind kind = failed(shelter) ? Move::Kind::to_be_copied : Move::Kind::sheltered;
  if (failed(shelter))
    shelter = kernel(SYS_mmap, place, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (failed(shelter)) return pages.end;
  kernel(SYS_madvise, shelter, size, MADV_DONTFORK);
  report({pages_at(pages.start, size), static_cast<std::uint64_t>(shelter), kind});
  return pages.start + size;
}

/// A call that fails must leave the program its pages, so `may_empty` is only for one that cannot.
void give_up(Thread& thread, Pages pages, bool may_empty = false) {
  if (!may_be_registered(pages)) return;
  thread.catch_up();
  for (Pages pinned; !(pinned = ask_for_pages(Kind::pinned, pages)).empty();)
    pages.start = shelter_some(pinned, may_empty);
}

long remap(Thread& thread, const Call& call) {
  const Pages old = pages_at(call.words[0], call.words[1]);
  const Pages kept = pages_at(call.words[0], call.words[2]).within(old);
  give_up(thread, {kept.end, old.end});
  if ((call.words[3] & MREMAP_FIXED) != 0) give_up(thread, pages_at(call.words[4], call.words[2]));
  if (!may_be_registered(kept)) return thread.work_in_kernel(call);
  // The fabric waits until it has been told.
  thread.catch_up();
  const long moved = weft_call(call);
  if (!failed(moved) && moved != call.words[0])
    report({kept, static_cast<std::uint64_t>(moved), Move::Kind::by_program});
  return moved;
}

}  // namespace

Answer unmap_memory(Thread& thread, const Call& call) {
  if (page->registered_end == 0) return std::nullopt;
  if (call.number == SYS_mremap) return remap(thread, call);
  if (call.number == SYS_munmap || (call.number == SYS_mmap && (call.words[3] & MAP_FIXED) != 0) ||
      (call.number == SYS_madvise && call.words[2] == MADV_DONTNEED)) {
    give_up(thread, pages_at(call.words[0], call.words[1]), call.number == SYS_munmap);
  } else if (call.number == SYS_brk && call.words[0] != 0) {
    give_up(thread, {Pages::rounded_up(call.words[0]), Pages::rounded_up(kernel(SYS_brk, 0))});
  }
  return std::nullopt;
}

void release_shelters() {
  if (bytes_sheltered == 0 || page->registered_end == 0) return;
  for (Pages shelter; !(shelter = ask_for_pages(Kind::unpinned, {})).empty();)
    kernel(SYS_munmap, shelter.start, shelter.size());
}

}  // namespace weft::preload
