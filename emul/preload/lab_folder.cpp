#include "emul/preload/lab_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstring>

#include "emul/preload/kernel.hpp"

namespace weft::preload {
namespace {

constexpr std::string_view kept_path = "/proc/self/fd/999";
static_assert(kept_folder == 999);

std::array<char, sizeof sockaddr_un::sun_path> given;
/// Of the folder, or 0. A child of vfork may set it, so only the descriptor shows whether it is kept.
std::atomic<ino_t> kept_inode;

ino_t inode_of(long descriptor) {
  struct stat status {};
  kernel(SYS_fstat, descriptor, &status);
  return status.st_ino;
}

}  // namespace

void set_given_folder(std::string_view name) {
  std::memcpy(given.data(), name.data(), std::min(name.size(), given.size() - 1));
  if (name == kept_path) kept_inode = inode_of(kept_folder);
}

std::string_view given_folder() { return given.data(); }

std::string_view lab_folder() { return keeps_lab_folder() ? kept_path : given_folder(); }

void keep_lab_folder() {
  const long folder = kernel(SYS_open, given.data(), O_PATH | O_CLOEXEC);
  if (failed(folder)) return;
  kept_inode = inode_of(folder);
  if (const long copy = kernel(SYS_fcntl, folder, F_DUPFD, kept_folder); copy != kept_folder)
    kernel(SYS_close, copy);
  kernel(SYS_close, folder);
}

bool keeps_lab_folder() { return kept_inode != 0 && inode_of(kept_folder) == kept_inode; }

}  // namespace weft::preload
