// AIO and io_uring: requests that the kernel serves beside the thread, in real time.

#include <linux/io_uring.h>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"

namespace weft::preload {
namespace {

/// The engine finds a thread blocked within this, and time then follows the wall clock. One that has been in
/// its call for longer has had no processor.
constexpr Picoseconds longest_unseen_wait = 100 * one_us;

long submit(Thread& thread, const Call& call) {
  thread.catch_up();
  const long result = thread.work_in_kernel(call);
  thread.stir();
  return result;
}

long await_completions(Thread& thread, const Call& call) {
  const Picoseconds start = thread.meter.now();
  const Answer timed = wait_on_clock(thread, call);
  const long result = timed ? *timed : pass_in_order(thread, call);
  // A ring may also wait for what happens in the lab, whose real time means nothing.
  const bool for_disk = call.number == SYS_io_uring_enter ? result == 0 && !thread.was_blocked : result > 0;
  if (for_disk && !thread.meter.is_free())
    thread.idle_until(start + std::min(thread.real_time_in_kernel, longest_unseen_wait));
  return result;
}

/// As two calls, since a wait may have to be made again.
long enter_ring(Thread& thread, const Call& call) {
  const long wanted = call.descriptor(1);
  const long flags = call.descriptor(3);
  const long submitted =
      wanted != 0 ? submit(thread, call.with(3, flags & ~long{IORING_ENTER_GETEVENTS})) : 0;
  if (wanted != 0 && (submitted != wanted || (flags & IORING_ENTER_GETEVENTS) == 0)) return submitted;
  ++page->kernel_requests;
  const long result = await_completions(thread, call.with(1, 0));
  --page->kernel_requests;
  return submitted != 0 ? submitted : result;
}

}  // namespace

Answer use_requests(Thread& thread, const Call& call) {
  switch (call.number) {
    case SYS_io_submit: {
      const long count = submit(thread, call);
      page->kernel_requests += std::max(count, 0L);
      return count;
    }
    case SYS_io_getevents:
    case SYS_io_pgetevents: {
      // Otherwise the disk would work on while the thread waited for the fabric.
      const bool only_for_disk =
          call.words[4] == 0 && call.words[1] > 0 && call.words[1] <= page->kernel_requests;
      const long count = only_for_disk ? wait_for_disk(thread, call) : await_completions(thread, call);
      page->kernel_requests -= std::max(count, 0L);
      return count;
    }
    case SYS_io_uring_setup:
      give_notice(channel::Notice::io_uring);
      return std::nullopt;
    case SYS_io_uring_enter:
      return enter_ring(thread, call);
    default:
      return std::nullopt;
  }
}

}  // namespace weft::preload
