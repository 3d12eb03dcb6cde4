#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>
#include <thread>
#include <vector>

#include "dataplane/port/descriptor.hpp"
#include "emul/guest/protocol.hpp"

namespace weft::guest {
namespace {

/// A command's three streams, as one side has them.
using Streams = std::array<Descriptor, 3>;

void make_streams(bool terminal, Streams& ours, Streams& theirs) {
  std::array<int, 2> ends{};
  if (terminal && openpty(ends.data(), &ends[1], nullptr, nullptr, nullptr) == 0) {
    for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
    ours = {Descriptor(ends[0]), Descriptor(fcntl(ends[0], F_DUPFD_CLOEXEC, 0)), Descriptor()};
    theirs[0] = Descriptor(ends[1]);
    return;
  }
  for (std::size_t i = 0; i < 3 && pipe2(ends.data(), O_CLOEXEC) == 0; ++i) {
    ours[i] = Descriptor(ends[i == 0 ? 1 : 0]);
    theirs[i] = Descriptor(ends[i == 0 ? 0 : 1]);
  }
}

[[noreturn]] void become(std::vector<std::string>& fields, const Streams& streams) {
  if (!streams[1]) {
    login_tty(streams[0].get());
  } else {
    setsid();
    for (int i = 0; i < 3; ++i) dup2(streams[i].get(), i);
  }
  signal(SIGPIPE, SIG_DFL);
  const std::size_t words_end = 3 + std::stoul(fields.at(2));
  std::vector<char*> words;
  clearenv();
  for (std::size_t i = 3; i < fields.size(); ++i)
    i < words_end ? words.push_back(fields[i].data()) : void(putenv(fields[i].data()));
  words.push_back(nullptr);
  if (chdir(fields[1].c_str()) != 0)
    dprintf(STDERR_FILENO, "weft: the guest cannot enter %s\n", fields[1].c_str());
  execvp(words[0], words.data());
  const int error = errno;
  dprintf(STDERR_FILENO, "weft: cannot run %s: %s\n", words[0], std::strerror(error));
  _exit(error == ENOENT ? 127 : 126);
}

std::string listening_sockets() {
  std::string lines;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream file(table);
    for (std::string line; std::getline(file, line);)
      lines += line.find(":0000 0A ") != std::string::npos ? line + "\n" : "";
  }
  return lines;
}

class Agent {
 public:
  explicit Agent(int port) : broker_(port) {}

  void run() {
    std::thread([this] { report_listeners(); }).detach();
    while (const std::optional<Message> message = broker_.receive()) {
      const std::lock_guard lock(mutex_);
      if (message->type == Type::start) start(*message);
      const auto found = commands_.find(message->command);
      if (found == commands_.end()) continue;
      if (message->type == Type::signal) kill(-found->second->process, std::stoi(message->data));
      if (message->type == Type::input)
        std::thread([this, command = found->second, input = *message] { feed(*command, input); }).detach();
    }
  }

 private:
  struct Command {
    pid_t process = 0;
    Streams streams;
  };

  void report_listeners() {
    for (std::optional<std::string> last;; usleep(200'000)) {
      if (std::string now = listening_sockets(); now != last)
        broker_.send({0, Type::listeners, *(last = std::move(now))});
    }
  }

  void start(const Message& request) {
    std::vector<std::string> fields;
    std::istringstream text(request.data);
    for (std::string field; std::getline(text, field, '\0');) fields.push_back(field);
    const auto command = commands_[request.command] = std::make_shared<Command>();
    Streams theirs;
    make_streams(fields.at(0) == "1", command->streams, theirs);
    command->process = fork();
    if (command->process == 0) become(fields, theirs);
    std::thread([this, command, number = request.command] { follow(number, *command); }).detach();
  }

  void feed(Command& command, const Message& input) {
    if (input.data.empty()) return command.streams[0].reset();
    if (write_all(command.streams[0].get(), input.data)) broker_.send({input.command, Type::more, {}});
  }

  /// Passes on its output until it has ended and nothing more is waiting.
  void follow(std::uint32_t number, const Command& command) {
    std::array<pollfd, 2> outputs{
        {{command.streams[1].get(), POLLIN, 0}, {command.streams[2].get(), POLLIN, 0}}};
    int status = 0;
    for (bool ended = false;; ended = ended || waitpid(command.process, &status, WNOHANG) != 0) {
      const bool open = outputs[0].fd >= 0 || outputs[1].fd >= 0;
      if (poll(outputs.data(), outputs.size(), ended ? 0 : open ? 200 : 10) == 0 && ended) break;
      for (pollfd& output : outputs) {
        const std::string data = output.revents != 0 ? read_some(output.fd) : "";
        if (!data.empty())
          broker_.send({number, &output == outputs.data() ? Type::output : Type::errors, data});
        if (data.empty() && output.revents != 0) output.fd = -1;
      }
    }
    {
      const std::lock_guard lock(mutex_);
      commands_.erase(number);
    }
    broker_.send({number, Type::exit,
                  std::to_string(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status))});
  }

  Stream broker_;
  std::mutex mutex_;
  std::map<std::uint32_t, std::shared_ptr<Command>> commands_;
};

}  // namespace

int run_agent(const std::string& port) {
  const int opened = open(port.c_str(), O_RDWR | O_CLOEXEC);
  if (opened < 0) std::perror(port.c_str());
  // Reads give nothing until the port has heard that its other side is connected.
  for (pollfd state{opened, POLLOUT, 0};
       opened >= 0 && poll(&state, 1, -1) > 0 && (state.revents & POLLHUP) != 0;)
    usleep(10'000);
  Agent agent(opened);
  agent.run();
  _exit(1);  // its threads still use it
}

}  // namespace weft::guest
