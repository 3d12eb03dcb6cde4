// Shows the host's folder in place of the RDMA parts of /sys and /dev.

#include <dirent.h>
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "emul/verbs/preload/preload.hpp"

namespace weft::preload {
namespace {

bool starts_with(const char* text, const char* prefix) {
  return std::strncmp(text, prefix, std::strlen(prefix)) == 0;
}

bool is_ours(const char* path) {
  if (path == nullptr) return false;
  // Libraries take hosts with one boot ID for one machine, and would join them by shared memory.
  if (std::strcmp(path, "/proc/sys/kernel/random/boot_id") == 0) return true;
  // Each host's OpenSM has a log of its own, which needs no right to the machine's.
  if (std::strcmp(path, "/var/log/opensm.log") == 0) return true;
  // Programs turn cycles into time with the frequency in cpuinfo, which must be the counter's.
  return starts_with(path, "/sys/class/infiniband") || starts_with(path, "/dev/infiniband") ||
         starts_with(path, "/sys/class/misc/rdma_cm") ||
         (page() != nullptr && std::strcmp(path, "/proc/cpuinfo") == 0);
}

/// A relative path may lead into the host's folder too.
int with_fresh_contents(const char* path, int file) {
  struct stat status {};
  const int saved_errno = errno;
  if (file >= 0 && (path[0] != '/' || is_ours(path)) && NEXT(fstat)(file, &status) == 0 &&
      (status.st_mode & (S_IFMT | S_ISVTX)) == (S_IFREG | S_ISVTX)) {
    refresh_files();
  }
  errno = saved_errno;
  return file;
}

int open_at(int folder, const char* path, int flags, std::va_list rest) {
  const mode_t mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  const int minor = minor_of(path);
  return minor >= 0 ? open_device(minor, flags)
                    : with_fresh_contents(path, NEXT(openat)(folder, Path(path), flags, mode));
}

int status_at(int folder, const char* path, struct stat* status, int flags) {
  const int result = NEXT(fstatat)(folder, Path(path), status, flags);
  const int minor = result != 0 ? -1 : (flags & AT_EMPTY_PATH) != 0 ? minor_of(folder) : minor_of(path);
  if (minor >= 0) {
    status->st_mode = S_IFCHR | 0666;
    status->st_rdev = makedev(channel::device_major, minor);
  }
  return result;
}

}  // namespace

Path::Path(const char* path) : path_(path) {  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const char* root = is_ours(path) ? std::getenv(channel::root_variable) : nullptr;
  if (root != nullptr && std::snprintf(moved_.data(), moved_.size(), "%s%s", root, path) < PATH_MAX)
    path_ = moved_.data();
}

/// A second name for a function above, as on 64-bit systems the "64" ones are.
#define ALSO(name, function) asm(".globl " #name "\n.type " #name ", %function\n.set " #name ", " #function)

WEFT_EXPORT int open(const char* path, int flags, ...) {
  std::va_list rest;
  va_start(rest, flags);
  const int result = open_at(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return result;
}
ALSO(open64, open);
ALSO(__open_2, open);
ALSO(__open64_2, open);

WEFT_EXPORT int openat(int folder, const char* path, int flags, ...) {
  std::va_list rest;
  va_start(rest, flags);
  const int result = open_at(folder, path, flags, rest);
  va_end(rest);
  return result;
}
ALSO(openat64, openat);
ALSO(__openat_2, openat);
ALSO(__openat64_2, openat);

WEFT_EXPORT FILE* fopen(const char* path, const char* mode) {
  FILE* file = NEXT(fopen)(Path(path), mode);
  if (file != nullptr) with_fresh_contents(path, fileno(file));
  return file;
}
ALSO(fopen64, fopen);

WEFT_EXPORT DIR* opendir(const char* path) { return NEXT(opendir)(Path(path)); }

WEFT_EXPORT int scandir(const char* path, dirent*** entries, int (*filter)(const dirent*),
                        int (*order)(const dirent**, const dirent**)) {
  return NEXT(scandir)(Path(path), entries, filter, order);
}
ALSO(scandir64, scandir);

WEFT_EXPORT int fstatat(int folder, const char* path, struct stat* status, int flags) noexcept {
  return status_at(folder, path, status, flags);
}
ALSO(fstatat64, fstatat);

WEFT_EXPORT int stat(const char* path, struct stat* status) noexcept {
  return status_at(AT_FDCWD, path, status, 0);
}
ALSO(stat64, stat);

WEFT_EXPORT int lstat(const char* path, struct stat* status) noexcept {
  return status_at(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
ALSO(lstat64, lstat);

WEFT_EXPORT int fstat(int descriptor, struct stat* status) noexcept {
  return minor_of(descriptor) >= 0 ? status_at(descriptor, "", status, AT_EMPTY_PATH)
                                   : NEXT(fstat)(descriptor, status);
}
ALSO(fstat64, fstat);

WEFT_EXPORT int statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) noexcept {
  const int result = NEXT(statx)(folder, Path(path), flags, mask, status);
  if (result == 0 && minor_of(path) >= 0) {
    status->stx_mode = S_IFCHR | 0666;
    status->stx_rdev_major = channel::device_major;
    status->stx_rdev_minor = minor_of(path);
  }
  return result;
}

WEFT_EXPORT int access(const char* path, int mode) noexcept { return NEXT(access)(Path(path), mode); }

WEFT_EXPORT int faccessat(int folder, const char* path, int mode, int flags) noexcept {
  return NEXT(faccessat)(folder, Path(path), mode, flags);
}

WEFT_EXPORT int chdir(const char* path) noexcept { return NEXT(chdir)(Path(path)); }

WEFT_EXPORT ssize_t readlink(const char* path, char* target, size_t size) noexcept {
  return NEXT(readlink)(Path(path), target, size);
}

WEFT_EXPORT ssize_t getxattr(const char* path, const char* name, void* value, size_t size) noexcept {
  return NEXT(getxattr)(Path(path), name, value, size);
}

WEFT_EXPORT ssize_t lgetxattr(const char* path, const char* name, void* value, size_t size) noexcept {
  return NEXT(lgetxattr)(Path(path), name, value, size);
}

WEFT_EXPORT char* realpath(const char* path, char* resolved) noexcept {
  return NEXT(realpath)(Path(path), resolved);
}
ALSO(__realpath_chk, realpath);

}  // namespace weft::preload
