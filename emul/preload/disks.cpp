// Calls that wait for the machine's disk. The lab has none of its own, so they last as long as they really
// do.

#include <fcntl.h>
#include <sys/uio.h>

#include "emul/preload/calls.hpp"

namespace weft::preload {
namespace {

bool passes_cache(int descriptor) {
  const long flags = kernel(SYS_fcntl, descriptor, F_GETFL);
  return !failed(flags) && (flags & (O_DIRECT | O_DSYNC)) != 0;
}

bool passes_cache(const Call& call) {
  if (call.number == SYS_pwritev2 && (call.words[5] & (RWF_DSYNC | RWF_SYNC)) != 0) return true;
  return passes_cache(call.descriptor()) ||
         (call.number == SYS_copy_file_range && passes_cache(call.descriptor(2)));
}

long work_or_wait(Thread& thread, const Call& call, bool syncs) {
  const Picoseconds start = thread.meter.now();
  const RealSpan span;
  const long result = thread.work_in_kernel(call);
  if (!thread.on_clock() || thread.meter.is_free()) return result;
  const Picoseconds end = start + span.length();
  if (syncs || (end > thread.meter.now() + Meter::noise_floor && passes_cache(call))) thread.idle_until(end);
  return result;
}

}  // namespace

long transfer_on_disk(Thread& thread, const Call& call) { return work_or_wait(thread, call, false); }

long wait_for_disk(Thread& thread, const Call& call) { return work_or_wait(thread, call, true); }

Answer use_disk(Thread& thread, const Call& call) {
  switch (call.number) {
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_preadv:
    case SYS_pwritev:
    case SYS_copy_file_range:
      return transfer_on_disk(thread, call);
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync:
    case SYS_syncfs:
    case SYS_sync_file_range:
    case SYS_msync:
      return wait_for_disk(thread, call);
    default:
      return std::nullopt;
  }
}

}  // namespace weft::preload
