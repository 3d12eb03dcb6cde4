#pragma once

namespace weft {

/// Base of objects that events, callbacks or peers refer to by address.
class Pinned {
 public:
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

 protected:
  Pinned() = default;
  ~Pinned() = default;
};

}  // namespace weft
