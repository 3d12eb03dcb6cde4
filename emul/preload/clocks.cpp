// Shows a thread's time on every clock that it can read.

#include <sys/time.h>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"
#include "emul/preload/entries.hpp"

namespace weft::preload {
namespace {

constexpr Picoseconds one_s = 1000 * one_ms;
/// A lab ends before this, and picoseconds overflow soon after.
constexpr std::int64_t last_second = 100 * 86400;

}  // namespace

Picoseconds look_at_clock(Thread& thread, std::uintptr_t place) {
  if (thread.on_clock() && !thread.is_astray) {
    thread.meter.read_clock(place);
    thread.keep_in_step();
  }
  return thread.meter.now();
}

bool is_lab_clock(clockid_t clock) {
  return static_cast<std::size_t>(clock) < facts().origins.size() && facts().origins[clock] != 0;
}

timespec as_span(Picoseconds span) { return {span / one_s, span % one_s / one_ns}; }

timespec reading_of(clockid_t clock, Picoseconds time) {
  return {facts().origins[clock] + time / one_s, as_span(time).tv_nsec};
}

bool is_valid(const timespec& time) {
  return time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < one_s / one_ns;
}

Picoseconds time_after(Picoseconds now, const timespec& span) {
  return span.tv_sec >= last_second - now / one_s ? no_deadline
                                                  : now + span.tv_sec * one_s + span.tv_nsec * one_ns;
}

Picoseconds time_when(clockid_t clock, const timespec& reading) {
  const std::int64_t seconds = reading.tv_sec - facts().origins[clock];
  return seconds < 0 ? 0 : time_after(0, {seconds, reading.tv_nsec});
}

Answer read_clock(Thread& thread, const Call& call, std::uintptr_t place) {
  if (thread.role == Thread::Role::outside) return std::nullopt;
  switch (call.number) {
    case SYS_clock_gettime:
      if (!is_lab_clock(call.descriptor())) return read_processor_clock(thread, call, place);
      if (call.words[1] == 0) return std::nullopt;
      *call.pointer<timespec>(1) = reading_of(call.descriptor(), look_at_clock(thread, place));
      return 0;
    case SYS_getrusage:
      return read_processor_clock(thread, call, place);
    case SYS_gettimeofday: {
      const timespec now = reading_of(CLOCK_REALTIME, look_at_clock(thread, place));
      if (auto* time = call.pointer<timeval>(0)) *time = {now.tv_sec, now.tv_nsec / 1000};
      if (auto* zone = call.pointer<struct timezone>(1)) *zone = {};
      return 0;
    }
    case SYS_time: {
      const std::time_t now = reading_of(CLOCK_REALTIME, look_at_clock(thread, place)).tv_sec;
      if (auto* time = call.pointer<std::time_t>(0)) *time = now;
      return now;
    }
    case SYS_times: {
      constexpr long ticks_per_s = 100;
      const timespec now = reading_of(CLOCK_MONOTONIC, look_at_clock(thread, place));
      if (const long result = weft_call(call); failed(result)) return result;
      if (auto* times = call.pointer<tms>(0)) show_busy_ticks(thread, *times, one_s / ticks_per_s);
      return now.tv_sec * ticks_per_s + now.tv_nsec * one_ns / (one_s / ticks_per_s);
    }
    default:
      return std::nullopt;
  }
}

void weft_on_counter(Registers& registers) {
  Thread& thread = Thread::own();
  const Visit visit(thread);
  // It has counted for a second when the lab starts, since programs take 0 for no reading.
  const auto time = static_cast<std::uint64_t>(look_at_clock(thread, registers.stack_pointer()) + one_s);
  thread.note_clock_reader(registers);
  const std::uint64_t count =
      thread.role == Thread::Role::outside
          ? __builtin_ia32_rdtsc()
          : time / one_ms * facts().tsc_khz + time % one_ms * facts().tsc_khz / one_ms;
  registers.call.number = static_cast<std::uint32_t>(count);
  registers.call.words[2] = static_cast<long>(count >> 32);
}

}  // namespace weft::preload
