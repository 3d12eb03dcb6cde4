#include "emul/verbs/memory_keys.hpp"

namespace weft {
namespace {

constexpr std::uint32_t tag_mask = 0xFF;

constexpr std::uint32_t handle_of(std::uint32_t key) { return (key >> 8) - 1; }

}  // namespace

std::optional<std::uint64_t> MemoryKeys::Range::locate(std::uint64_t address, std::uint64_t size) const {
  const std::uint64_t offset = address - start;
  return offset <= length && size <= length - offset ? std::optional(program_address + offset) : std::nullopt;
}

std::pair<std::uint32_t, std::uint32_t> MemoryKeys::add(const std::shared_ptr<ProtectionDomain>& domain,
                                                        Kind kind, const Range& range) {
  const auto entry = std::make_shared<Entry>(Entry{{domain->context}, domain, kind, range});
  entry->pages = {range.program_address, range.length};
  const std::uint32_t handle = entries_.add(entry);
  entry->key = (handle + 1) << 8 | ++tag_;
  return {handle, entry->key};
}

std::pair<std::uint32_t, std::uint32_t> MemoryKeys::add_region(
    const std::shared_ptr<ProtectionDomain>& domain, const Range& range) {
  return add(domain, Kind::region, range);
}

std::pair<std::uint32_t, std::uint32_t> MemoryKeys::add_window(
    const std::shared_ptr<ProtectionDomain>& domain, bool type_2) {
  return add(domain, type_2 ? Kind::window_2 : Kind::window_1, {});
}

MemoryKeys::Entry* MemoryKeys::find(KeyUser user, std::uint32_t key) const {
  Entry* entry = entries_.find(handle_of(key));
  return entry != nullptr && entry->key == key && entry->domain.get() == user.domain ? entry : nullptr;
}

std::optional<MemoryKeys::Place> MemoryKeys::translate(KeyUser user, const Segment& segment,
                                                       Access access) const {
  Entry* entry = find(user, segment.key);
  if (entry == nullptr || !grants(entry->range.access, access)) return std::nullopt;
  const bool local = access == Access::local_read || access == Access::local_write;
  if (entry->kind != Kind::region &&
      (local || !entry->region || (entry->kind == Kind::window_2 && entry->qp != user.qp)))
    return std::nullopt;
  const std::optional<std::uint64_t> address = entry->range.locate(segment.address, segment.length);
  if (!address) return std::nullopt;
  return Place{*address, &(entry->region ? *entry->region : *entry).pages};
}

std::string MemoryKeys::fault_in(KeyUser user, const Segment& segment, Access access) const {
  const Entry* entry = entries_.find(handle_of(segment.key));
  if (entry == nullptr || entry->key != segment.key)
    return fmt::format("has the key {:#x}, which is wrong or has been deregistered", segment.key);
  const std::string name =
      fmt::format("{} {:#x}", entry->kind == Kind::region ? "region" : "window", entry->key);
  const Range& range = entry->range;
  if (entry->domain.get() != user.domain) return "is in another protection domain than " + name;
  if (entry->kind != Kind::region && !entry->region) return "comes while nothing is bound to " + name;
  if (!grants(range.access, access)) return fmt::format("needs {} in {}", name_of(access), name);
  if (segment.address < range.start)
    return fmt::format("starts {} bytes before {}", range.start - segment.address, name);
  if (!range.locate(segment.address, segment.length))
    return fmt::format("ends {} bytes past {}", segment.address - range.start + segment.length - range.length,
                       name);
  return (translate(user, segment, access) ? "cannot reach the memory of "
                                           : "may not use, from this queue pair, ") +
         name;
}

channel::Pages MemoryKeys::first_pinned(channel::Pages among) const {
  channel::Pages first;
  entries_.for_each([&](const Entry& entry) { first = lower_of(first, entry.pages.first_among(among)); });
  return first;
}

channel::Pages MemoryKeys::take_unpinned() {
  if (unpinned_.empty()) return {};
  const channel::Pages last = unpinned_.back();
  unpinned_.pop_back();
  return last;
}

void MemoryKeys::follow(channel::Pages from, std::uint64_t to, bool to_shelter) {
  PinnedPages::Shelter shelter;
  if (to_shelter)
    shelter.reset(new channel::Pages{to, to + from.size()}, [this](const channel::Pages* pages) {
      unpinned_.push_back(*pages);
      delete pages;
    });
  entries_.for_each([&](Entry& entry) { entry.pages.follow(from, to, shelter); });
}

bool MemoryKeys::bind(KeyUser user, const WindowBinding& binding) {
  Entry* window = find(user, binding.window_key);
  if (window == nullptr || window->kind == Kind::region) return false;
  if (window->kind == Kind::window_2 && (window->region || binding.length == 0)) return false;
  if (binding.length == 0) {
    window->region.reset();
  } else {
    const Entry* region = find(user, binding.region_key);
    const bool writes = (binding.access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) != 0;
    if (region == nullptr || region->kind != Kind::region ||
        (region->range.access & IBV_ACCESS_MW_BIND) == 0 ||
        (writes && !grants(region->range.access, Access::local_write))) {
      return false;
    }
    const std::optional<std::uint64_t> address = region->range.locate(binding.address, binding.length);
    if (!address) return false;
    window->range = {(binding.access & IBV_ACCESS_ZERO_BASED) != 0 ? 0 : binding.address, binding.length,
                     *address, binding.access};
    window->region = entries_.at(handle_of(binding.region_key), region->context);
  }
  window->key = (window->key & ~tag_mask) | (binding.new_key & tag_mask);
  window->qp = user.qp;
  return true;
}

bool MemoryKeys::invalidate(KeyUser user, std::uint32_t key) {
  Entry* window = find(user, key);
  if (window == nullptr || window->kind != Kind::window_2 || window->qp != user.qp) return false;
  window->region.reset();
  return true;
}

}  // namespace weft
