#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

namespace weft {

/// What a process needs to move onto a host. Namespaces are given as paths under /proc.
struct Entrance {
  std::string host;
  std::string user_namespace;
  std::string pid_namespace;      // empty if the lab has none
  std::string network_namespace;  // empty if it has no namespaces at all
  /// The host's System V objects, and its /dev/shm. Without them it has the machine's.
  std::string ipc_namespace;
  std::string shared_memory;
  std::string lab_folder;
  /// Otherwise the kernel lays memory out at random, and programs make other calls in each run.
  bool fixed_addresses = false;
  std::string preload;  // may be empty
  std::string tools;    // a folder of commands, for the path
  /// Words to put before a command's, where it runs in a guest.
  std::vector<std::string> prefix;
  std::map<std::string, std::string> environment;
  /// These give way to the caller's own.
  std::map<std::string, std::string> defaults;
};

struct Launch {
  std::vector<std::string> words;
  /// Where its output goes. Without these it keeps the caller's terminal and input.
  int output = -1;
  int errors = -1;
};

/// Starts a command on a host, as a child of the caller. A command that cannot be started ends with
/// a message and the shell's codes, 126 or 127.
pid_t launch_on_host(const Entrance& entrance, const Launch& launch);

/// A shell's way of giving a wait status as one number.
int exit_code_of(int wait_status);

}  // namespace weft
