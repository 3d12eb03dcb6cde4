#pragma once

#include "dataplane/core/pinned.hpp"
#include "dataplane/core/units.hpp"

namespace weft {

class EventTarget : Pinned {
 public:
  virtual void on_event(void* data) = 0;

  /// Most events are a port's, and a node may run those by a quicker way.
  bool is_port() const { return is_port_; }

 protected:
  explicit EventTarget(bool is_port = false) : is_port_(is_port) {}
  ~EventTarget() = default;

 private:
  bool is_port_;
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

/// An event of a Sweeper.
struct Posting : Event {
  /// What the target needs to know of `data`, where that saves it a look. 0 says nothing.
  std::uint64_t ticket;

  void assign(const Event& event, std::uint64_t its_ticket) {
    Event::assign(event);
    ticket = its_ticket;
  }
};

/// As one wide comparison, which takes no branch. No event lies before time 0.
inline constexpr auto later = [](const Event& a, const Event& b) {
  const auto key = [](const Event& event) {
    return static_cast<__uint128_t>(static_cast<std::uint64_t>(event.at.count())) << 64 | event.order;
  };
  return key(a) > key(b);
};

}  // namespace weft
