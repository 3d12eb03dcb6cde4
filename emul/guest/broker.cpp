#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <thread>

#include "emul/guest/protocol.hpp"

namespace weft::guest {
namespace {

/// QEMU's command line names it.
constexpr int qemus_descriptor = 3;

int start_qemu(char** words) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return -1;
  if (fork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(fcntl(ends[1], F_DUPFD_CLOEXEC, qemus_descriptor + 1), qemus_descriptor);
    execvp(words[0], words);
    std::perror(words[0]);
    _exit(1);
  }
  close(ends[1]);
  return ends[0];
}

class Broker {
 public:
  Broker(std::string folder, int guest)
      : folder_(std::move(folder)), listener_(broker_socket(folder_, true)), guest_(guest) {}

  void run() {
    for (bool up = false; const std::optional<Message> message = guest_.receive(); up = true) {
      // Commands wait in the socket's queue until the agent can hear them.
      if (!up) std::thread([this] { accept_commands(); }).detach();
      if (message->type == Type::listeners) {
        std::ofstream(folder_ + "/listeners.new") << message->data;
        std::rename((folder_ + "/listeners.new").c_str(), (folder_ + "/listeners").c_str());
      } else if (const std::shared_ptr<Stream> stand_in = find(message->command)) {
        stand_in->send(*message);
      }
    }
  }

 private:
  std::shared_ptr<Stream> find(std::uint32_t command) {
    const std::lock_guard lock(mutex_);
    const auto found = stand_ins_.find(command);
    return found != stand_ins_.end() ? found->second : nullptr;
  }

  void accept_commands() {
    std::uint32_t command = 0;
    for (int connection = 0; (connection = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      const std::lock_guard lock(mutex_);
      const std::shared_ptr<Stream> stand_in = stand_ins_[++command] = std::make_shared<Stream>(connection);
      std::thread([this, command, stand_in] { pass_on(command, *stand_in); }).detach();
    }
  }

  void pass_on(std::uint32_t command, const Stream& stand_in) {
    while (const std::optional<Message> message = stand_in.receive())
      guest_.send({command, message->type, message->data});
    // If the stand-in was killed, so is its command.
    guest_.send({command, Type::signal, std::to_string(SIGKILL)});
    const std::lock_guard lock(mutex_);
    stand_ins_.erase(command);
  }

  std::string folder_;
  int listener_;
  Stream guest_;
  std::mutex mutex_;
  std::map<std::uint32_t, std::shared_ptr<Stream>> stand_ins_;
};

}  // namespace

int run_broker(const std::string& folder, char** qemu) {
  Broker broker(folder, start_qemu(qemu));
  broker.run();
  _exit(1);  // its threads still use it
}

}  // namespace weft::guest
