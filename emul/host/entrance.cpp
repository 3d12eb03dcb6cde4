#include "emul/host/entrance.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "dataplane/core/error.hpp"
#include "dataplane/port/descriptor.hpp"
#include "emul/boundary/channel.hpp"
#include "emul/host/mpi.hpp"

namespace weft {
namespace {

constexpr int cannot_run = 126;
constexpr int not_found = 127;

[[noreturn]] void give_up(const std::string& action, int code = cannot_run) {
  dprintf(STDERR_FILENO, "weft: cannot %s: %s\n", action.c_str(), std::strerror(errno));
  _exit(code);
}

bool is_our_own(const Descriptor& other, const char* own_path) {
  struct stat theirs {};
  struct stat ours {};
  return fstat(other.get(), &theirs) == 0 && stat(own_path, &ours) == 0 && theirs.st_ino == ours.st_ino;
}

/// On a host, where /proc shows only the lab's programs, the machine's own is kept here.
std::string outer_proc(const Entrance& entrance) { return entrance.lab_folder + "/outer/proc"; }
bool on_a_host(const Entrance& entrance) {
  return access((outer_proc(entrance) + "/self").c_str(), F_OK) == 0;
}

void join_namespaces(const Entrance& entrance) {
  const std::string prefix = on_a_host(entrance) ? entrance.lab_folder + "/outer" : "";
  const auto open_namespace = [&prefix](const std::string& path) {
    return Descriptor(open((prefix + path).c_str(), O_RDONLY | O_CLOEXEC));
  };
  const Descriptor user = open_namespace(entrance.user_namespace);
  const Descriptor network = open_namespace(entrance.network_namespace);
  const Descriptor ipc = open_namespace(entrance.ipc_namespace);
  const Descriptor pid = open_namespace(entrance.pid_namespace);
  if ((!is_our_own(user, "/proc/self/ns/user") && setns(user.get(), CLONE_NEWUSER) != 0) ||
      setns(network.get(), CLONE_NEWNET) != 0 ||
      (!entrance.ipc_namespace.empty() && setns(ipc.get(), CLONE_NEWIPC) != 0) ||
      (!entrance.pid_namespace.empty() && setns(pid.get(), CLONE_NEWPID) != 0)) {
    give_up("enter the namespaces of " + entrance.host);
  }
}

/// A minimal system has no /etc/hosts to mount over, so there the whole folder is laid over /etc.
bool show_hosts_file(const std::string& folder) {
  if (mount((folder + "/hosts").c_str(), "/etc/hosts", nullptr, MS_BIND, nullptr) == 0) return true;
  // By its descriptor, since the option cannot hold every path.
  const Descriptor layer(open(folder.c_str(), O_PATH | O_CLOEXEC));
  const std::string option = "lowerdir=/proc/self/fd/" + std::to_string(layer.get()) + ":/etc";
  return mount("overlay", "/etc", "overlay", MS_RDONLY, option.c_str()) == 0;
}

void take_on_identity(const Entrance& entrance) {
  if (unshare(CLONE_NEWNS | CLONE_NEWUTS) != 0 ||
      mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
      sethostname(entrance.host.data(), entrance.host.size()) != 0) {
    give_up("set up " + entrance.host);
  }
  if (!on_a_host(entrance)) mount("/proc", outer_proc(entrance).c_str(), nullptr, MS_BIND | MS_REC, nullptr);
  constexpr unsigned long plain = MS_NOSUID | MS_NODEV | MS_NOEXEC;
  if (!entrance.pid_namespace.empty() && mount("proc", "/proc", "proc", plain, nullptr) != 0)
    give_up("mount /proc");
  // Containers may refuse this. Only /sys/class/net is the worse for it.
  mount("sysfs", "/sys", "sysfs", plain | MS_RDONLY, nullptr);
  // A lab whose own folder is there would be hidden from its hosts.
  if (!entrance.shared_memory.empty() && !entrance.lab_folder.starts_with("/dev/shm/"))
    mount(entrance.shared_memory.c_str(), "/dev/shm", nullptr, MS_BIND, nullptr);
  if (!show_hosts_file(entrance.lab_folder + channel::hosts_folder + "/etc"))
    give_up("mount the lab's /etc/hosts");
}

void set_environment(const Entrance& entrance) {
  allow_remote_ranks();
  for (const auto& [name, value] : entrance.defaults) setenv(name.c_str(), value.c_str(), 0);
  for (const auto& [name, value] : entrance.environment) setenv(name.c_str(), value.c_str(), 1);
  if (entrance.preload.empty()) return;
  const char* path = std::getenv("PATH");
  // An ordinary user is root on a host, so what is kept for root serves too.
  if (path != nullptr && std::strstr(path, entrance.tools.c_str()) == nullptr)
    setenv("PATH", (entrance.tools + ":" + path + ":/usr/sbin").c_str(), 1);
  const char* preloaded = std::getenv("LD_PRELOAD");
  if (preloaded != nullptr && std::strstr(preloaded, entrance.preload.c_str()) != nullptr) return;
  setenv("LD_PRELOAD",
         (preloaded != nullptr ? preloaded + (":" + entrance.preload) : entrance.preload).c_str(), 1);
}

[[noreturn]] void become(const Entrance& entrance, const Launch& launch) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (launch.output >= 0) {
    setsid();
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    close_range(3, UINT_MAX, 0);
  }
  if (!entrance.network_namespace.empty()) take_on_identity(entrance);
  set_environment(entrance);
  // Containers may refuse this.
  if (entrance.fixed_addresses) personality(ADDR_NO_RANDOMIZE);
  std::vector<char*> words;
  words.reserve(entrance.prefix.size() + launch.words.size() + 1);
  for (const std::string& word : entrance.prefix) words.push_back(const_cast<char*>(word.c_str()));
  for (const std::string& word : launch.words) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words[0], words.data());
  give_up("run " + launch.words[0], errno == ENOENT ? not_found : cannot_run);
}

/// Handlers would act on the caller's behalf, and the engine ignores some signals.
void reset_signals(bool ignored_too) {
  for (int number = 1; number < NSIG; ++number) {
    if (signal(number, SIG_DFL) == SIG_IGN && !ignored_too) signal(number, SIG_IGN);
  }
  const sigset_t none{};
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

// A process cannot move itself into a PID namespace, only its children. So a go-between joins the
// namespaces and makes the real process, as its own sibling.
pid_t launch_on_host(const Entrance& entrance, const Launch& launch) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  const Descriptor answer(ends[0]);
  Descriptor report(ends[1]);
  const pid_t go_between = checked(fork(), "start a process");
  if (go_between == 0) {
    reset_signals(launch.output >= 0);
    if (launch.output >= 0) {
      dup2(launch.output, STDOUT_FILENO);
      dup2(launch.errors, STDERR_FILENO);
    }
    if (!entrance.network_namespace.empty()) join_namespaces(entrance);
    const auto child = static_cast<pid_t>(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0));
    if (child == 0) become(entrance, launch);
    if (child < 0 || write(report.get(), &child, sizeof child) < 0)
      give_up("start a process on " + entrance.host);
    _exit(0);
  }
  report.reset();
  pid_t child = 0;
  // If it failed, the go-between stands in for the command, with its message and exit code.
  if (TEMP_FAILURE_RETRY(read(answer.get(), &child, sizeof child)) != sizeof child) return go_between;
  TEMP_FAILURE_RETRY(waitpid(go_between, nullptr, 0));
  return child;
}

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace weft
