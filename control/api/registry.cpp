#include "control/api/registry.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "control/topology/names.hpp"
#include "dataplane/core/error.hpp"
#include "dataplane/core/random.hpp"

namespace weft {
namespace {

namespace fs = std::filesystem;

/// In a user namespace everybody may be root, and /tmp is still shared.
uid_t user_outside() {
  std::ifstream ranges("/proc/self/uid_map");
  for (std::uint64_t inside = 0, outside = 0, count = 0; ranges >> inside >> outside >> count;) {
    if (geteuid() >= inside && geteuid() - inside < count) return outside + geteuid() - inside;
  }
  return geteuid();
}

std::string runtime_root() {
  const char* chosen = std::getenv("WEFT_RUNTIME_DIR");
  std::string root = chosen != nullptr && *chosen != '\0' ? fs::absolute(chosen).string()
                                                          : fmt::format("/tmp/weft-{}", user_outside());
  if (mkdir(root.c_str(), 0700) != 0 && errno != EEXIST) throw_errno("make " + root);
  struct stat status {};
  checked(lstat(root.c_str(), &status), "examine " + root);
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 0022) != 0) {
    throw MachineError(
        root + " must be a folder that only you can change; remove it, or set WEFT_RUNTIME_DIR to another");
  }
  return root;
}

/// Named by a hash, because a socket's path must be short and a lab's name need not be.
std::string folder_for(const std::string& root, const std::string& name) {
  return fmt::format("{}/lab-{:012x}", root, Random(0, name).next() >> 16);
}

/// Holds a lock on a folder for its lifetime.
class FolderLock : Pinned {
 public:
  FolderLock(const std::string& folder, int operation)
      : fd_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
        refused_(fd_ >= 0 && flock(fd_, operation) != 0) {}
  ~FolderLock() { close(fd_); }
  bool refused() const { return refused_; }

 private:
  int fd_;
  bool refused_;
};

bool is_running(const RunningLab& lab) { return FolderLock(lab.folder, LOCK_SH | LOCK_NB).refused(); }

/// Also removes the folders of engines that were killed. The root must be locked.
std::vector<RunningLab> survey(const std::string& root) {
  std::vector<RunningLab> labs;
  for (const fs::directory_entry& entry : fs::directory_iterator(root)) {
    RunningLab lab{.folder = entry.path()};
    if (!std::getline(std::ifstream(lab.folder + "/name"), lab.name) ||
        folder_for(root, lab.name) != lab.folder)
      continue;
    std::error_code ignored;
    if (is_running(lab)) {
      labs.push_back(std::move(lab));
    } else {
      fs::remove_all(lab.folder, ignored);
    }
  }
  std::sort(labs.begin(), labs.end(),
            [](const RunningLab& a, const RunningLab& b) { return a.name < b.name; });
  return labs;
}

}  // namespace

Registration::Registration(const std::string& name, IfTaken if_taken) : name_(name) {
  const std::string root = runtime_root();
  const FolderLock exclusive(root, LOCK_EX);
  const std::vector<RunningLab> labs = survey(root);
  const auto has_our_name = [this](const RunningLab& lab) { return lab.name == name_; };
  for (int number = 2; std::any_of(labs.begin(), labs.end(), has_our_name); ++number) {
    if (if_taken == IfTaken::fail) {
      throw InputError(fmt::format(
          "a lab named '{0}' is already running; stop it with 'weft down {0}', or add --set name=OTHER",
          name));
    }
    name_ = fmt::format("{}-{}", name, number);
  }
  folder_ = folder_for(root, name_);
  if (mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST) throw_errno("make " + folder_);
  lock_ = checked(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open " + folder_);
  checked(flock(lock_, LOCK_EX), "lock " + folder_);
  if (!(std::ofstream(folder_ + "/name") << name_ << std::endl)) throw_errno("write in " + folder_);
}

Registration::~Registration() {
  const FolderLock exclusive(fs::path(folder_).parent_path(), LOCK_EX);
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
  close(lock_);
}

void RunningLab::await_end() const { const FolderLock released(folder, LOCK_SH); }

std::vector<RunningLab> running_labs() {
  const std::string root = runtime_root();
  const FolderLock exclusive(root, LOCK_EX);
  return survey(root);
}

RunningLab find_running_lab(const std::string& name) {
  const char* inherited = std::getenv("WEFT_LAB");
  const std::string wanted = name.empty() && inherited != nullptr ? inherited : name;
  // A survey makes calls for every other lab too, and so would cost a program in this one some time.
  RunningLab named{.name = sanitised_name(wanted)};
  named.folder = folder_for(runtime_root(), named.name);
  if (!wanted.empty() && is_running(named)) return named;
  const std::vector<RunningLab> labs = running_labs();
  if (labs.empty()) throw InputError("no lab is running; start one with 'weft up LAB'");
  if (wanted.empty() && labs.size() == 1) return labs.front();
  // It may have come up meanwhile.
  if (!wanted.empty() && std::ranges::count(labs, named.folder, &RunningLab::folder) > 0) return named;
  std::vector<std::string> names(labs.size());
  std::ranges::transform(labs, names.begin(), &RunningLab::name);
  throw InputError(wanted.empty()
                       ? "several labs are running, so name one: " + listing(names)
                       : fmt::format("no lab named '{}' is running; these are: {}", wanted, listing(names)));
}

}  // namespace weft
