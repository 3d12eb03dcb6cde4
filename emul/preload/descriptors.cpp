// Calls on a descriptor, which go by what its file is.

#include <fcntl.h>
#include <linux/major.h>
#include <rdma/ib_user_mad.h>
#include <sys/ioctl.h>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"
#include "emul/preload/lab_folder.hpp"

namespace weft::preload {
namespace {

using channel::Request;

/// Once a file of the device has had two descriptors, closing one need not be its end.
std::atomic<bool> has_copies;
/// Closing a plain file may then wake one who waits for its lock.
std::atomic<bool> has_locks;

struct File {
  explicit File(int descriptor) {
    struct stat status {};
    if (kernel(SYS_fstat, descriptor, &status) != 0) status = {.st_nlink = 1, .st_mode = S_IFREG};
    type = status.st_mode & S_IFMT;
    is_tunable = status.st_mode == (S_IFREG | channel::tunable_mode);
    major = type == S_IFCHR ? status.st_rdev >> 8 & 0xFFF : 0;
    minor = status.st_rdev & 0xFF;
    index = device_file(status);
  }

  bool is_mad_file() const { return index >= 0 && page->files[index].minor < channel::uverbs_minor; }
  /// Nobody waits for a plain file, or for one that is not open.
  bool is_plain() const { return type == S_IFREG || type == S_IFDIR; }
  /// Nor for /dev/zero and its like, up to /dev/urandom.
  bool is_made_on_demand() const { return major == MEM_MAJOR && minor <= 9; }
  bool is_terminal() const {
    return major == TTYAUX_MAJOR || major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
  }
  /// An eventfd has no type.
  bool may_be_engines() const { return index >= 0 || (type == 0 && page->has_timer_files); }

  mode_t type;
  bool is_tunable;
  unsigned major;  // of a character device
  unsigned minor;
  int index;
};

/// Through a pipe, or from one process to another.
long move_bytes(Thread& thread, const Call& call) {
  const long result = pass_in_order(thread, call);
  const bool splices_fabric = call.number == SYS_splice && result > 0 &&
                              (crosses_fabric(call.descriptor(0)) || crosses_fabric(call.descriptor(2)));
  if (!splices_fabric) thread.charge_copying(result);
  return result;
}

long transfer(Thread& thread, const Call& call, bool writes) {
  const File file(call.descriptor());
  if (call.number == SYS_write && file.index >= 0) return write_to_device(thread, file.index, call);
  if (writes && file.is_tunable && call.number != SYS_sendfile) return store_setting(thread, call);
  if (call.number == SYS_read && file.is_mad_file()) return read_mad(thread, call);
  if (file.type == S_IFSOCK && file.index < 0) return transfer_on_socket(thread, call, writes);
  const long result = file.is_plain()            ? transfer_on_disk(thread, call)
                      : file.is_made_on_demand() ? thread.work_in_kernel(call)
                                                 : move_bytes(thread, call);
  if (result > 0 && !writes && file.is_plain()) thread.meter.waive_call();
  if (result > 0 && writes && file.is_terminal() && facts().repeats) thread.shared->wrote_to_terminal = true;
  return result;
}

long control(Thread& thread, const Call& call) {
  const File file(call.descriptor());
  const auto request = static_cast<std::uint32_t>(call.words[1]);
  if (file.is_mad_file() && _IOC_TYPE(request) == RDMA_IOCTL_MAGIC)
    return run_mad_call(thread, file.index, request, call.words[2], 0);
  if (const Answer result = file.type == S_IFSOCK ? ask_ethtool(thread, call) : std::nullopt) return *result;
  return file.is_plain() ? thread.work_in_kernel(call) : pass_in_order(thread, call);
}

/// In order, with -1 for none. The program does not know of them. A child of vfork needs no connection.
std::pair<int, int> librarys_descriptors(const Thread& thread) {
  return std::minmax({kept_folder(), thread.on_clock() ? connection_descriptor() : -1});
}

long close_one(Thread& thread, const Call& call) {
  const auto [lower, higher] = librarys_descriptors(thread);
  if (call.descriptor() == lower || call.descriptor() == higher) return -EBADF;
  if (!thread.on_clock()) return weft_pass(call);
  const File file(call.descriptor());
  if (file.is_plain() && file.index < 0 && !has_locks) return thread.work_in_kernel(call);
  const long result = pass_in_order(thread, call);
  if (file.may_be_engines())
    ask(file.index < 0 || has_copies ? Request{Request::Kind::review, 0}
                                     : Request{Request::Kind::close, file.index});
  if (file.index >= 0) release_shelters();
  return result;
}

long close_many(Thread& thread, const Call& call) {
  long first = static_cast<unsigned>(call.words[0]);
  const long last = static_cast<unsigned>(call.words[1]);
  const auto [lower, higher] = librarys_descriptors(thread);
  long result = first > last ? -EINVAL : 0;
  for (const int kept : {lower, higher}) {
    if (kept < first || kept > last) continue;
    if (first < kept) result = pass_in_order(thread, call.with(0, first).with(1, kept - 1));
    first = kept + 1;
  }
  if (first <= last) result = pass_in_order(thread, call.with(0, first));
  if (thread.on_clock() && (page->file_extent > 0 || page->has_timer_files)) ask({Request::Kind::review, 0});
  return result;
}

constexpr bool takes_lock(int command) {
  return command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW;
}

long copy(Thread& thread, const Call& call) {
  if (page->file_extent > 0 && File(call.descriptor()).index >= 0) has_copies = true;
  if (call.number == SYS_dup || call.number == SYS_fcntl) return thread.work_in_kernel(call);
  if (call.descriptor(1) == connection_descriptor()) move_connection();
  if (call.descriptor(1) == kept_folder()) move_kept_folder();
  const bool replaces_engines = File(call.descriptor(1)).may_be_engines();
  const long result = pass_in_order(thread, call);
  if (replaces_engines) ask({Request::Kind::review, 0});
  return result;
}

}  // namespace

bool is_hardware(int descriptor) {
  const File file(descriptor);
  return file.type == S_IFCHR && file.major != MEM_MAJOR && !file.is_terminal();
}

Answer use_descriptor(Thread& thread, const Call& call) {
  if (call.number == SYS_close) return close_one(thread, call);
  if (call.number == SYS_close_range) return close_many(thread, call);
  // A child of vfork has descriptors of its own, and what it closes stays open in its parent.
  if (!thread.on_clock()) return std::nullopt;
  switch (call.number) {
    case SYS_read:
    case SYS_readv:
      return transfer(thread, call, false);
    case SYS_write:
    case SYS_writev:
    case SYS_sendfile:
      return transfer(thread, call, true);
    case SYS_preadv2:
    case SYS_pwritev2:
      return File(call.descriptor()).is_plain() ? transfer_on_disk(thread, call) : move_bytes(thread, call);
    case SYS_splice:
    case SYS_vmsplice:
    case SYS_tee:
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
      return move_bytes(thread, call);
    case SYS_getdents64:
      return list_folder(thread, call);
    case SYS_ioctl:
      return control(thread, call);
    case SYS_fcntl:
      if (call.descriptor(1) == F_DUPFD || call.descriptor(1) == F_DUPFD_CLOEXEC) return copy(thread, call);
      if (takes_lock(call.descriptor(1))) has_locks = true;
      return call.descriptor(1) <= F_SETFL ? Answer(thread.work_in_kernel(call)) : std::nullopt;
    case SYS_flock:
      has_locks = true;
      return std::nullopt;
    case SYS_dup:
    case SYS_dup2:
    case SYS_dup3:
      return copy(thread, call);
    default:
      return std::nullopt;
  }
}

}  // namespace weft::preload
