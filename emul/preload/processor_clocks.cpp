// Processor time, as it would be on a real host: the part of the lab's time in which a thread was not
// blocked. The machine's own count has Weft's work in it, and lacks the polls that a rest stands for.

#include <sys/resource.h>
#include <sys/times.h>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"

namespace weft::preload {
namespace {

std::atomic<Picoseconds> of_ended_threads;
std::atomic<Picoseconds> last_of_process;

Picoseconds busy_time_of(const Thread& other, const Thread& reader) {
  if (&other == &reader) return reader.busy_time();
  const bool rests = channel::state_of(other.shared->state) == channel::State::resting;
  return other.shown_busy_time +
         (rests ? std::max<Picoseconds>(reader.meter.now() - other.shared->time, 0) : 0);
}

// The others go on while they are added up, and the clock must never go back.
Picoseconds busy_time_of_process(const Thread& reader) {
  Picoseconds sum = of_ended_threads;
  for (const Thread* other : Thread::all()) {
    if (other != nullptr && other->shared->id != 0) sum += busy_time_of(*other, reader);
  }
  Picoseconds last = last_of_process;
  while (last < sum && !last_of_process.compare_exchange_weak(last, sum)) {
  }
  return std::max(last, sum);
}

/// Whose time a clock shows. A null thread stands for the reader's process.
std::optional<const Thread*> subject_of(clockid_t clock, const Thread& reader) {
  constexpr clockid_t is_for_thread = 4;
  constexpr clockid_t is_for_file = 3;
  if (clock == CLOCK_PROCESS_CPUTIME_ID) return nullptr;
  if (clock == CLOCK_THREAD_CPUTIME_ID) return &reader;
  if (clock >= 0 || (clock & is_for_file) == is_for_file) return std::nullopt;
  // As clock_getcpuclockid() and pthread_getcpuclockid() give it.
  const std::int32_t id = ~(clock >> 3);
  if ((clock & is_for_thread) == 0)
    return id == 0 || id == kernel(SYS_getpid) ? std::optional<const Thread*>(nullptr) : std::nullopt;
  const Thread* found = id == 0 ? &reader : Thread::find(id);
  return found != nullptr ? std::optional(found) : std::nullopt;
}

Picoseconds look_at(const Thread* subject, Thread& reader, std::uintptr_t place) {
  look_at_clock(reader, place);
  return subject != nullptr ? busy_time_of(*subject, reader) : busy_time_of_process(reader);
}

// Under other settings they stay the machine's, so that a load can be sized by them.
bool counts_busy_time(const Thread& thread) {
  return thread.on_clock() && facts().work_scale == WorkScale::as_measured;
}

}  // namespace

Answer read_processor_clock(Thread& thread, const Call& call, std::uintptr_t place) {
  if (!counts_busy_time(thread)) return std::nullopt;
  if (call.number == SYS_clock_gettime) {
    const std::optional<const Thread*> subject = subject_of(call.descriptor(), thread);
    if (!subject || call.words[1] == 0) return std::nullopt;
    *call.pointer<timespec>(1) = as_span(look_at(*subject, thread, place));
    return 0;
  }
  if (call.descriptor() != RUSAGE_SELF && call.descriptor() != RUSAGE_THREAD) return std::nullopt;
  if (const long result = weft_call(call); failed(result)) return result;
  const timespec used =
      as_span(look_at(call.descriptor() == RUSAGE_THREAD ? &thread : nullptr, thread, place));
  call.pointer<rusage>(1)->ru_utime = {used.tv_sec, used.tv_nsec / 1000};
  call.pointer<rusage>(1)->ru_stime = {};
  return 0;
}

void show_busy_ticks(const Thread& thread, tms& times, Picoseconds tick) {
  if (!counts_busy_time(thread)) return;
  times.tms_utime = busy_time_of_process(thread) / tick;
  times.tms_stime = 0;
}

void keep_busy_time(Thread& thread) {
  const Picoseconds busy = thread.busy_time();
  thread.idle_time += busy;
  thread.shown_busy_time = 0;
  of_ended_threads += busy;
}

void forget_busy_time() { of_ended_threads = last_of_process = 0; }

}  // namespace weft::preload
