#pragma once

#include <deque>
#include <map>
#include <memory>

#include "emul/cm/connection.hpp"

namespace weft {

class CmId;
class Device;

/// The port numbers that a host's rdma_cm identifiers hold, in each port space.
class CmPorts {
 public:
  explicit CmPorts(Clock& clock) : clock_(clock), patience_(clock, [this] { dispatch_waiting(); }) {}

  /// Gives the identifier its source's port, or a free one if that is 0. Throws a Refusal.
  std::uint16_t claim(CmId& id);
  /// Whether another holds the port in a way that keeps this one from binding, or from listening.
  bool clashes(const CmId& id, std::uint16_t port, bool listening) const;
  void release(const CmId& id);
  /// Gives a new request to whoever listens for it, or soon will; or rejects it.
  void dispatch(Device& device, std::unique_ptr<cm::Connection> request);
  /// To be called when an identifier begins to listen, or joins a group.
  void note_listener();
  std::uint64_t listeners_so_far() const { return listeners_; }
  /// Rejects the requests that wait, which must not outlive their devices.
  void clear() { waiting_.clear(); }

 private:
  struct Request {
    Device* device;
    std::unique_ptr<cm::Connection> connection;
    Time deadline;
  };

  CmId* listener_for(const cm::Connection& request) const;
  void dispatch_waiting();

  Clock& clock_;
  Timer patience_;
  std::deque<Request> waiting_;
  std::uint64_t listeners_ = 0;
  std::multimap<std::uint64_t, CmId*> holders_;  // by service ID
  std::uint16_t last_picked_ = 0;
};

constexpr std::uint64_t service_id_for(std::uint16_t space, std::uint16_t port) {
  return std::uint64_t{space} << 16 | port;
}

}  // namespace weft
