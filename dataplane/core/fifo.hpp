#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

namespace weft {

/// A first-in, first-out queue that grows as needed. Unlike a list, it can be fetched into the cache ahead.
template <typename Item>
class Fifo {
 public:
  bool empty() const { return head_ == tail_; }

  void push(Item item) {
    if (tail_ - head_ == mask_) [[unlikely]]
      grow();
    Item& place = slot(tail_++);
    __builtin_prefetch(&place + per_line, 1);
    place = item;
  }

  std::size_t size() const { return tail_ - head_; }
  const Item& front() const { return slot(head_); }
  Item& back() const { return slot(tail_ - 1); }
  /// So many places behind the front, or else the back.
  const Item& towards(std::uint32_t places) const {
    return slot(head_ + std::min(places, tail_ - head_ - 1));
  }

  Item pop() {
    const Item& first = slot(head_++);
    __builtin_prefetch(&first + per_line);
    return first;
  }

  Item pop_back() { return slot(--tail_); }

  /// The next that come go to its start, which is then most likely in the cache. It must be empty.
  void rewind() { head_ = tail_ = 0; }

  /// The memory of the first that waits, or else of the next to come.
  const void* front_place() const { return slots_.get() + (head_ & mask_); }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (std::uint32_t i = head_; i != tail_; ++i) visit(slot(i));
  }

 private:
  static constexpr std::uint32_t per_line = (64 + sizeof(Item) - 1) / sizeof(Item);

  Item& slot(std::uint32_t index) const { return slots_[index & mask_]; }

  [[gnu::noinline]] void grow() {
    const std::uint32_t mask = std::max(7U, 2 * mask_ + 1);
    auto larger = std::make_unique_for_overwrite<Item[]>(mask + 1);
    for (std::uint32_t i = head_; i != tail_; ++i) larger[i & mask] = slot(i);
    slots_ = std::move(larger);
    mask_ = mask;
  }

  std::unique_ptr<Item[]> slots_;
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
  std::uint32_t mask_ = 0;  // one place always stays free
};

}  // namespace weft
