#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

// weft-guest runs commands in a QEMU guest. It has three roles:
//
//   run    a command's stand-in on the machine, which passes on its input, output, signals and exit
//   serve  QEMU's parent, which carries all the stand-ins' messages over one virtio serial port
//   agent  the guest's first process, which starts the commands

namespace weft::guest {

enum class Type : std::uint32_t {
  // To the agent.
  start,   // "1" for a terminal, the folder, the count of words, the words, the environment; NUL after each
  input,   // empty at its end. The next may follow `more`.
  signal,  // its number, as text
  // From it.
  output,
  errors,
  more,
  exit,       // the code, as text
  listeners,  // lines of /proc/net/tcp. The first also says that the guest is up.
};

struct Message {
  std::uint32_t command = 0;  // the broker numbers them
  Type type{};
  std::string data;
};

/// Messages over a stream. Any thread may send, and one receives.
class Stream {
 public:
  explicit Stream(int descriptor) : descriptor_(descriptor) {}
  ~Stream();

  bool send(const Message& message);
  /// Nothing once the other side has gone.
  std::optional<Message> receive() const;

 private:
  int descriptor_;
  std::mutex sending_;
};

bool write_all(int descriptor, const std::string& data);
/// What one read gives; empty at the end.
std::string read_some(int descriptor);

/// The broker's socket in a host's folder, listening or connected; -1 on failure.
int broker_socket(const std::string& folder, bool listening);

int run_stand_in(const std::string& folder, char** words);
int run_broker(const std::string& folder, char** qemu);
int run_agent(const std::string& port);

}  // namespace weft::guest
