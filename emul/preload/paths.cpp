// Shows the host's folder in place of the files that describe a machine and its RDMA devices.

#include <fcntl.h>
#include <sys/sysmacros.h>

#include <climits>
#include <cstring>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"
#include "emul/preload/lab_folder.hpp"
#include "emul/preload/text.hpp"

namespace weft::preload {
namespace {

using Path = Text<512>;

constexpr std::array<std::string_view, 6> own_paths{
    "/sys/class/infiniband", "/dev/infiniband", "/sys/class/misc/rdma_cm",
    // Libraries take hosts with one boot ID for one machine, and would join them by shared memory.
    "/proc/sys/kernel/random/boot_id",
    // Programs turn cycles into time with the frequency here, which must be the counter's.
    "/proc/cpuinfo",
    // Each host's OpenSM has a log of its own, which needs no right to the machine's.
    "/var/log/opensm.log"};

/// Where a call has its path. If that is not the first word, the first is a folder.
std::optional<std::size_t> path_index_of(long number) {
  switch (number) {
    case SYS_open:
    case SYS_creat:
    case SYS_stat:
    case SYS_lstat:
    case SYS_statfs:
    case SYS_access:
    case SYS_readlink:
    case SYS_chdir:
    case SYS_mkdir:
    case SYS_rmdir:
    case SYS_getxattr:
    case SYS_lgetxattr:
    case SYS_listxattr:
    case SYS_llistxattr:
      return 0;
    case SYS_openat:
    case SYS_openat2:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_mkdirat:
    case SYS_faccessat:
    case SYS_faccessat2:
    case SYS_readlinkat:
      return 1;
    default:
      return std::nullopt;
  }
}

/// From the root, without empty steps. Asking where a folder is takes long, so that is done only for likely
/// names.
Path whole_path(int folder, std::string_view given) {
  Path whole;
  if (!given.starts_with('/')) {
    if (given.find("infiniband") == std::string_view::npos && !given.ends_with("boot_id")) return whole;
    const Path link =
        folder == AT_FDCWD ? Path("/proc/self/cwd") : Path("/proc/self/fd/", static_cast<unsigned>(folder));
    std::array<char, 64> place{};
    if (kernel(SYS_readlink, link.c_str(), place.data(), place.size() - 1) > 1) whole.append(place.data());
  }
  while (!given.empty()) {
    const std::string_view step(given.data(), std::min(given.find('/'), given.size()));
    given.remove_prefix(std::min(step.size() + 1, given.size()));
    if (step.empty() || step == ".") continue;
    whole.append("/");
    whole.append(step);
  }
  return whole;
}

/// Whether it is, or leads to, one of the files that hold a NIC's settings.
bool is_of_settings(std::string_view path) {
  if (!facts().built_in) return false;
  if (path.starts_with("/sys/kernel/config")) return true;
  const bool of_interface = take_prefix(path, "/sys/class/net/eth") || take_prefix(path, "/sys/class/net/ib");
  if (!of_interface && !take_prefix(path, "/sys/class/infiniband/")) return false;
  path.remove_prefix(std::min(path.find('/'), path.size()));
  return of_interface ? path == "/speed" || path.starts_with("/ecn") || path.starts_with("/qos") ||
                            path.starts_with("/device")
                      : path.empty() || path.starts_with("/tc");
}

bool is_own(std::string_view path) {
  // With namespaces, the lab's own hosts file is mounted.
  return (facts().loopback_network != 0 && path == "/etc/hosts") ||
         std::any_of(own_paths.begin(), own_paths.end(),
                     [path](std::string_view own) { return path.starts_with(own); });
}

/// The files that change have the sticky bit.
void refresh_if_changing(Thread& thread, long file) {
  struct stat status {};
  if (kernel(SYS_fstat, file, &status) != 0 || (status.st_mode & (S_IFMT | S_ISVTX)) != (S_IFREG | S_ISVTX))
    return;
  thread.catch_up();
  ask({channel::Request::Kind::refresh, 0});
}

int minor_of(int descriptor) {
  struct stat status {};
  const int file =
      page->file_extent > 0 && kernel(SYS_fstat, descriptor, &status) == 0 ? device_file(status) : -1;
  return file >= 0 && page->files[file].minor != channel::events_minor
             ? static_cast<int>(page->files[file].minor)
             : -1;
}

void show_as_device(const Call& call, int minor) {
  constexpr mode_t mode = S_IFCHR | 0666;
  if (minor < 0) return;
  if (call.number == SYS_statx) {
    auto& status = *call.pointer<struct statx>(4);
    status.stx_mode = mode;
    status.stx_rdev_major = channel::device_major;
    status.stx_rdev_minor = minor;
  } else {
    auto& status = *call.pointer<struct stat>(call.number == SYS_newfstatat ? 2 : 1);
    status.st_mode = mode;
    status.st_rdev = channel::device_major << 8 | minor;
  }
}

long show_static_program(char* target, std::size_t room) {
  const std::size_t size = std::min(std::strlen(static_program.data()), room);
  std::memcpy(target, static_program.data(), size);
  return static_cast<long>(size);
}

}  // namespace

Answer use_path(Thread& thread, const Call& call) {
  if (call.number == SYS_fstat) {
    const long result = weft_call(call);
    if (result == 0) show_as_device(call, minor_of(call.descriptor()));
    return result;
  }
  const std::optional<std::size_t> index = path_index_of(call.number);
  if (!index) return std::nullopt;
  const int folder = *index == 1 ? call.descriptor() : AT_FDCWD;
  const char* given = call.words[*index] != 0 ? call.pointer<const char>(*index) : "";
  const Path path = whole_path(folder, given);
  const bool opens = call.number == SYS_open || call.number == SYS_openat || call.number == SYS_openat2;
  const int minor = minor_at(path.c_str());
  if (opens && minor >= 0)
    return open_device(thread, minor, call.number == SYS_openat2 ? 0 : call.descriptor(*index + 1));

  const bool of_settings = thread.on_clock() && is_of_settings(path.view());
  if (of_settings) {
    thread.catch_up();
    ask({channel::Request::Kind::tunables, 0});
  }
  // In configfs, making a device's folder is what brings its files.
  if (call.number == SYS_mkdir || call.number == SYS_mkdirat || call.number == SYS_rmdir)
    return of_settings ? 0 : thread.work_in_kernel(call);
  const bool own = of_settings || is_own(path.view());
  const Path moved = own ? Path(lab_folder(), "/", facts().identity.host, path.view()) : Path();
  Call changed = own ? call.with(*index, moved.c_str()) : call;
  if (static_program[0] != '\0' && path.view() == "/proc/self/exe") {
    if (call.number == SYS_readlink || call.number == SYS_readlinkat)
      return show_static_program(call.pointer<char>(*index + 1), call.words[*index + 2]);
    changed = call.with(*index, static_program.data());
  }
  const long result = thread.work_in_kernel(changed);
  if (opens && result >= 0 && (own || *given != '/') && thread.on_clock())
    refresh_if_changing(thread, result);
  if (opens && result >= 0 && path.view().starts_with("/dev/") && is_hardware(static_cast<int>(result)))
    page->uses_hardware = true;
  const bool describes = call.number == SYS_stat || call.number == SYS_lstat ||
                         call.number == SYS_newfstatat || call.number == SYS_statx;
  if (describes && result == 0) show_as_device(call, *given == '\0' ? minor_of(folder) : minor);
  return result;
}

}  // namespace weft::preload
