#pragma once

#include "emul/verbs/objects.hpp"
#include "emul/verbs/pinned_pages.hpp"

namespace weft {

/// The queue pair on which a key is presented.
struct KeyUser {
  const ProtectionDomain* domain;
  std::uint32_t qp;
};

/// A process's memory regions and windows, and what their keys allow. A key is its handle, plus
/// one, above eight bits that change with each use of that handle.
class MemoryKeys {
 public:
  struct Range {
    std::uint64_t start = 0;  // as requests name it
    std::uint64_t length = 0;
    std::uint64_t program_address = 0;
    std::uint32_t access = 0;

    /// The program's address of a piece that lies inside.
    std::optional<std::uint64_t> locate(std::uint64_t address, std::uint64_t size) const;
  };

  /// These return the handle and the key.
  std::pair<std::uint32_t, std::uint32_t> add_region(const std::shared_ptr<ProtectionDomain>& domain,
                                                     const Range& range);
  std::pair<std::uint32_t, std::uint32_t> add_window(const std::shared_ptr<ProtectionDomain>& domain,
                                                     bool type_2);
  /// A region cannot go while a window is bound to it.
  void remove(std::uint32_t handle, const std::shared_ptr<Context>& context) {
    entries_.remove(handle, context);
  }
  void remove_all(const std::shared_ptr<Context>& context) { entries_.remove_all(context); }

  /// Calls back with each region's domain, key and range.
  template <typename Visit>
  void for_each_region(Visit visit) const {
    entries_.for_each([&](const Entry& entry) {
      if (entry.kind == Kind::region) visit(*entry.domain, entry.key, entry.range);
    });
  }

  struct Place {
    std::uint64_t address;  // the program's
    const PinnedPages* pages;
  };

  /// Where a segment lies, if the key, range and rights allow the access.
  std::optional<Place> translate(KeyUser user, const Segment& segment, Access access) const;
  /// Why they do not.
  std::string fault_in(KeyUser user, const Segment& segment, Access access) const;
  /// These give no pages if there are none. See PinnedPages.
  channel::Pages first_pinned(channel::Pages among) const;
  channel::Pages take_unpinned();
  void follow(channel::Pages from, std::uint64_t to, bool to_shelter);
  bool bind(KeyUser user, const WindowBinding& binding);
  bool invalidate(KeyUser user, std::uint32_t key);

 private:
  /// A type 1 window serves its whole domain, and can be bound again at any time. A type 2 window
  /// serves the queue pair that bound it, and must be invalidated first.
  enum class Kind : std::uint8_t { region, window_1, window_2 };

  struct Entry : Object {
    std::shared_ptr<ProtectionDomain> domain;
    Kind kind = Kind::region;
    Range range;
    std::uint32_t key = 0;
    std::shared_ptr<Entry> region;  // of a window that is bound
    std::uint32_t qp = 0;
    PinnedPages pages;  // of a region
  };

  std::pair<std::uint32_t, std::uint32_t> add(const std::shared_ptr<ProtectionDomain>& domain, Kind kind,
                                              const Range& range);
  Entry* find(KeyUser user, std::uint32_t key) const;

  std::vector<channel::Pages> unpinned_;  // shelters, which the entries add to as they go
  Table<Entry> entries_;
  std::uint8_t tag_ = 0;
};

}  // namespace weft
