#include "emul/verbs/pinned_pages.hpp"

#include <algorithm>

namespace weft {

using channel::Pages;

PinnedPages::PinnedPages(std::uint64_t address, std::uint64_t size) {
  const Pages pages{address - address % Pages::each, Pages::rounded_up(address + size)};
  if (size > 0) runs_.push_back({pages.start, pages, nullptr});
}

Pages PinnedPages::first_among(Pages pages) const {
  Pages first;
  for (const Run& run : runs_) {
    if (!run.shelter) first = lower_of(first, run.now.within(pages));
  }
  return first;
}

void PinnedPages::follow(Pages from, std::uint64_t to, const Shelter& shelter) {
  if (first_among(from).empty()) return;
  for (const Run& run : std::exchange(runs_, {})) {
    const Pages moved = run.now.within(from);
    if (run.shelter || moved.empty()) {
      runs_.push_back(run);
      continue;
    }
    const auto add = [&](Pages part, std::uint64_t at, const Shelter& held) {
      if (!part.empty())
        runs_.push_back({run.registered + (part.start - run.now.start), {at, at + part.size()}, held});
    };
    add({run.now.start, moved.start}, run.now.start, nullptr);
    add(moved, to + (moved.start - from.start), shelter);
    add({moved.end, run.now.end}, moved.end, nullptr);
  }
}

std::vector<PinnedPages::Run>::const_iterator PinnedPages::run_at(std::uint64_t address) const {
  return std::ranges::upper_bound(runs_, address, {}, &Run::end);
}

bool PinnedPages::has_moved(std::uint64_t address) const {
  const auto run = run_at(address);
  return run != runs_.end() && run->now.start != run->registered;
}

template <typename Span, typename Copy>
bool PinnedPages::copy(std::uint64_t address, Span bytes, Copy copy_part) const {
  for (auto run = run_at(address); !bytes.empty() && run != runs_.end(); ++run) {
    const std::size_t size = std::min<std::uint64_t>(bytes.size(), run->end() - address);
    if (!copy_part(run->now.start + (address - run->registered), bytes.first(size))) return false;
    address += size;
    bytes = bytes.subspan(size);
  }
  return bytes.empty();
}

bool PinnedPages::read(const ProgramMemory& memory, std::uint64_t address, ByteSpan into) const {
  return copy(address, into, [&memory](std::uint64_t at, ByteSpan part) { return memory.read(at, part); });
}

bool PinnedPages::write(const ProgramMemory& memory, std::uint64_t address, ByteView from) const {
  return copy(address, from, [&memory](std::uint64_t at, ByteView part) { return memory.write(at, part); });
}

}  // namespace weft
