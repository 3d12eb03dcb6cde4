#include <fmt/core.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "dataplane/core/error.hpp"
#include "emul/cli/commands.hpp"
#include "emul/engine/control.hpp"

namespace weft {
namespace {

/// Waits for the command, and passes on the signals that are sent to this process alone. Those
/// from the terminal reach the command by themselves.
int supervise(pid_t command, const sigset_t& signals) {
  for (int status = 0;;) {
    if (waitpid(command, &status, WNOHANG) == command) return status;
    siginfo_t info{};
    if (sigwaitinfo(&signals, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL)
      kill(command, info.si_signo);
  }
}

}  // namespace

int remote_shell(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.command;
  const auto host = std::find_if(words.begin(), words.end(),
                                 [](const std::string& word) { return !word.starts_with('-'); });
  if (host == words.end()) throw InputError("usage: weft-rsh HOST COMMAND...");
  return execute_on_host(
      {.node = *host,
       .command = {"/bin/sh", "-c", fmt::format("{}", fmt::join(host + 1, words.end(), " "))}});
}

int execute_on_host(const Arguments& arguments) {
  const RunningLab lab = find_running_lab(arguments.lab);
  const Entrance entrance = request_entrance(lab, arguments.node);
  const char* shell = std::getenv("SHELL");
  const Launch launch{arguments.command.empty()
                          ? std::vector<std::string>{shell != nullptr ? shell : "/bin/sh"}
                          : arguments.command};

  sigset_t signals{};
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&signals, number);
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  const int status = supervise(launch_on_host(entrance, launch), signals);
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    fmt::print(stderr, "weft: {} was killed, as commands are when their lab goes down\n", launch.words[0]);
  }
  return exit_code_of(status);
}

}  // namespace weft
