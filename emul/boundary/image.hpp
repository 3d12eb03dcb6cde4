#pragma once

#include <cstring>

#include "emul/boundary/ground.hpp"
#include "emul/driver/netlink.hpp"
#include "emul/rewrite/plan.hpp"
#include "emul/verbs/process.hpp"

namespace weft {

class Task;

/// Sends an errno value, a response and perhaps a descriptor. Returns false if it cannot.
bool send_reply(int connection, int error, ByteView response = {}, int descriptor = -1, Time takes = {});

/// A request, as it comes from a connection.
struct Received {
  /// Gives nothing if none is waiting. One that is `broken` says that the connection has ended.
  static std::optional<Received> from(int connection);

  /// Refuses a body of another size.
  template <typename Body>
  Body body_as() const {
    Body taken{};
    require(body.size() == sizeof taken);
    std::memcpy(&taken, body.data(), sizeof taken);
    return taken;
  }

  bool broken = false;
  channel::Request request{};
  std::vector<std::uint8_t> body;
  Descriptor attached;
};

/// The program that a process is running: the connection to its preload library, and the page that they
/// share.
class Image : Pinned {
 public:
  Image(Ground& ground, Task& task, Descriptor connection, Descriptor memory);
  ~Image();

  channel::Page& page() const { return *static_cast<channel::Page*>(shared_.data()); }
  bool has_hung_up() const { return !watch_; }
  bool has_device() const { return device_.has_value(); }

  void greet();
  /// If there is one.
  void serve_request();
  void ring(const channel::Doorbell& bell);
  /// Does the device's work that no doorbell announces.
  void sweep();
  /// Adds to the host's counts what the page has counted.
  void take_counts();

 private:
  void handle(Received& received);
  void explain(const std::string& cause);
  void send_plan(const Received& received);
  plan::Spin find_spin(std::uint64_t address) const;
  Time backlog() const;
  void publish_prices() const;
  void set_timer(Received& received);
  void review_files();
  VerbsHost& verbs() const;
  Process& device();
  void reply(int error, ByteView response = {}, int descriptor = -1, Time takes = {});
  template <typename Answer>
  void reply_with(const Answer& answer) {
    reply(0, {reinterpret_cast<const std::uint8_t*>(&answer), sizeof answer});
  }

  Ground& ground_;
  Task& task_;
  TaskHost& host_;
  Descriptor connection_;
  SharedFile file_{sizeof(channel::Page)};
  SharedMemory shared_{file_, sizeof(channel::Page)};
  ProgramMemory memory_;
  std::optional<Process> device_;
  NetlinkReplies netlink_replies_;
  std::set<std::string> causes_explained_;  // without their numbers
  std::uint32_t listens_ = 0;
  std::uint64_t tcp_bytes_ = 0;
  /// The program's, once it has loaded libibverbs.
  std::optional<std::string> verbs_user_;
  Reactor::Subscription watch_;
};

}  // namespace weft
