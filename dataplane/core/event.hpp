#pragma once

#include "dataplane/core/pinned.hpp"
#include "dataplane/core/units.hpp"

namespace weft {

class EventTarget : Pinned {
 public:
  virtual void on_event(void* data) = 0;

 protected:
  ~EventTarget() = default;
};

struct Event {
  Time at;
  /// Breaks ties: the source's number, then the source's own sequence.
  std::uint64_t order;
  EventTarget* target;
  void* data;

  /// Member by member: a wide copy of one that was just made would stall until its narrow stores had landed.
  void assign(const Event& other) {
    at = other.at;
    order = other.order;
    target = other.target;
    data = other.data;
  }
};

inline constexpr auto later = [](const Event& a, const Event& b) {
  return a.at != b.at ? a.at > b.at : a.order > b.order;
};

}  // namespace weft
