#pragma once

#include <cstdint>
#include <set>

#include "control/api/reactor.hpp"
#include "dataplane/port/descriptor.hpp"
#include "emul/host/entrance.hpp"
#include "emul/report/outcome.hpp"

namespace weft {

/// One of a lab's programs while it runs. It fills in its ProgramResult.
class Program : Pinned {
 public:
  Program(const std::string& command, const Entrance& entrance, Reactor& reactor, ProgramResult& result);
  ~Program();

  bool running() const { return process_ != 0; }
  /// Collects its exit code if it has ended.
  void reap();
  /// Asks it to end, and all that it started.
  void stop();
  /// Ends it now.
  void kill();

  /// The TCP sockets that listen on its host, by inode. A guest's are in a file. A host without a
  /// namespace has those whose local address ends in `address`, as the kernel prints it.
  std::set<std::uint64_t> listeners(const std::string& guests_file, const std::string& address) const;

 private:
  struct Stream {
    Descriptor pipe;
    Reactor::Subscription watch;
  };

  /// Returns the pipe's other end.
  static Descriptor collect(Stream& stream, Reactor& reactor, std::string& text);
  static bool read_some(Stream& stream, std::string& text);
  void finish(int wait_status);

  ProgramResult& result_;
  Stream output_;
  Stream errors_;
  pid_t process_ = 0;
};

}  // namespace weft
