#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "dataplane/port/descriptor.hpp"

// What the kernel says, through /proc, of another process.

namespace weft {

class ThreadProbe {
 public:
  enum class Finding : std::uint8_t {
    awake,     // on a processor, or waiting for one or for the disk
    asleep,    // or stopped by a signal
    debugged,  // stopped by a debugger
    ended,     // while others of its process have not
    all_ended,
  };

  ThreadProbe(pid_t process, pid_t thread);
  Finding look() const;

 private:
  bool is_on_processor() const;

  Descriptor status_;
  Descriptor call_;
};

/// A thread's number here, from its number in its own PID namespace.
std::optional<pid_t> find_thread(pid_t process, pid_t own_number, const std::set<pid_t>& other_threads);

/// The process that traces a thread, or 0.
pid_t debugger_of(pid_t process, pid_t thread);

/// Whether a signal waits for a thread, or for its process.
bool is_pending(pid_t process, pid_t thread, int signal);

/// Tells one open file from all others. An eventfd has no inode of its own, but has a number.
struct FileIdentity {
  std::uint64_t file_system = 0;
  std::uint64_t inode = 0;
  std::int64_t event_number = -1;

  auto operator<=>(const FileIdentity&) const = default;
};

std::optional<FileIdentity> identity_of(pid_t process, int descriptor);
std::set<FileIdentity> open_files_of(pid_t process);

std::uint64_t network_namespace_of(pid_t process);
/// Whether its kernel has TCP data or an acknowledgement to send, or awaits an answer to ARP.
bool network_is_busy(pid_t process);
std::string program_of(pid_t process);

}  // namespace weft
