#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft {

/// The memory that a node's packets usually touch, to be fetched ahead of its turn. It is only a hint, and
/// may name what has since been freed.
class CacheLines {
 public:
  static constexpr std::size_t line_bytes = 64;

  void add(const void* start, std::size_t size) {
    const auto* first = static_cast<const char*>(start);
    for (const char* line = first - reinterpret_cast<std::uintptr_t>(first) % line_bytes; line < first + size;
         line += line_bytes)
      if (lines_.empty() || lines_.back() != line) lines_.push_back(line);
  }
  template <typename Object>
  void add(const Object& object) {
    add(&object, sizeof object);
  }
  /// From one member of an object up to another.
  void add_range(const void* start, const void* end) {
    add(start, static_cast<const char*>(end) - static_cast<const char*>(start));
  }
  void clear() { lines_.clear(); }

  std::size_t size() const { return lines_.size(); }
  const char* const* data() const { return lines_.data(); }

 private:
  std::vector<const char*> lines_;
};

}  // namespace weft
