#pragma once

#include <memory>
#include <vector>

#include "emul/boundary/channel.hpp"
#include "emul/verbs/program_memory.hpp"

namespace weft {

/// Where a region's pages now lie in its program. An adapter goes on using those that were registered,
/// wherever the program moves them and whatever it maps in their place. Pages that it would lose are first
/// moved to a shelter, which is a mapping that it does not know of.
class PinnedPages {
 public:
  /// Held for as long as the shelter is needed.
  using Shelter = std::shared_ptr<const channel::Pages>;

  PinnedPages() = default;
  PinnedPages(std::uint64_t address, std::uint64_t size);

  /// The lowest stretch of these that is the region's, outside any shelter.
  channel::Pages first_among(channel::Pages pages) const;
  /// `shelter` is null if the program has moved them itself.
  void follow(channel::Pages from, std::uint64_t to, const Shelter& shelter);

  /// These take an address as it was registered.
  bool has_moved(std::uint64_t address) const;
  bool read(const ProgramMemory& memory, std::uint64_t address, ByteSpan into) const;
  bool write(const ProgramMemory& memory, std::uint64_t address, ByteView from) const;

 private:
  struct Run {
    std::uint64_t registered;
    channel::Pages now;
    Shelter shelter;

    std::uint64_t end() const { return registered + now.size(); }
  };

  std::vector<Run>::const_iterator run_at(std::uint64_t address) const;
  template <typename Span, typename Copy>
  bool copy(std::uint64_t address, Span bytes, Copy copy_part) const;

  std::vector<Run> runs_;  // in the order in which they were registered
};

}  // namespace weft
