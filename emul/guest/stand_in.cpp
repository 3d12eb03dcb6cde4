#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <semaphore>
#include <thread>

#include "emul/guest/protocol.hpp"

namespace weft::guest {
namespace {

constexpr int cannot_run = 126;

std::string start_request(char** words, bool terminal) {
  std::size_t count = 0;
  while (words[count] != nullptr) ++count;
  std::error_code ignored;
  std::string request;
  const auto add = [&request](const std::string& text) { request += text + '\0'; };
  add(terminal ? "1" : "0");
  add(std::filesystem::current_path(ignored));
  add(std::to_string(count));
  for (char** word = words; *word != nullptr; ++word) add(*word);
  for (char** entry = environ; *entry != nullptr; ++entry) add(*entry);
  return request;
}

/// Lets the guest's terminal have every key, for its lifetime.
class RawTerminal {
 public:
  RawTerminal() {
    tcgetattr(STDIN_FILENO, &before_);
    termios raw = before_;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  }
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal() { tcsetattr(STDIN_FILENO, TCSANOW, &before_); }

 private:
  termios before_{};
};

int relay(Stream& broker, std::counting_semaphore<>& input_wanted) {
  while (const std::optional<Message> message = broker.receive()) {
    if (message->type == Type::exit) return static_cast<int>(std::strtol(message->data.c_str(), nullptr, 10));
    if (message->type == Type::more) {
      input_wanted.release();
    } else if (!write_all(message->type == Type::errors ? STDERR_FILENO : STDOUT_FILENO, message->data)) {
      broker.send({0, Type::signal, std::to_string(SIGPIPE)});
    }
  }
  std::fputs("weft: the host's guest has gone\n", stderr);
  return cannot_run;
}

}  // namespace

int run_stand_in(const std::string& folder, char** words) {
  sigset_t signals{};
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const bool terminal =
      isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 && tcgetpgrp(STDIN_FILENO) == getpgrp();
  Stream broker(broker_socket(folder, false));
  std::counting_semaphore<> input_wanted(0);
  std::optional<RawTerminal> raw;
  if (terminal) raw.emplace();
  broker.send({0, Type::start, start_request(words, terminal)});

  std::thread([&] {
    for (int number = 0; sigwait(&signals, &number) == 0;)
      broker.send({0, Type::signal, std::to_string(number)});
  }).detach();
  std::thread([&] {
    // In a shell's background, reading the terminal then fails instead of stopping the command.
    signal(SIGTTIN, SIG_IGN);
    for (bool open = true; open; input_wanted.acquire()) {
      const std::string data = read_some(STDIN_FILENO);
      open = broker.send({0, Type::input, data}) && !data.empty();
    }
  }).detach();

  const int code = relay(broker, input_wanted);
  raw.reset();
  _exit(code);  // the threads still use this frame
}

}  // namespace weft::guest
