// Shows fabric time on the clocks of a process that has opened the device.

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "emul/verbs/preload/preload.hpp"

namespace weft::preload {
namespace {

/// A thread that reads the same clock this many times in quick succession, and does nothing with
/// the device in between, is waiting for time to pass, as a calibration loop does.
constexpr unsigned reads_before_skipping = 64;
constexpr std::int64_t quick_succession_ns = 20'000;

constexpr std::array followed_clocks{
    CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC_COARSE,
    CLOCK_BOOTTIME, CLOCK_TAI};

/// By clock, in nanoseconds: its reading when the process attached; and, once it has detached, how
/// far it is ahead of the real one.
std::array<std::int64_t, CLOCK_TAI + 1> origins;
std::array<std::int64_t, CLOCK_TAI + 1> leads;
/// Picoseconds by which this process has been fast-forwarded. The fabric knows nothing of them.
std::atomic<std::uint64_t> skipped;

struct Spin {
  Reader reader;
  unsigned reads;
  std::int64_t last_read_ns;
  std::uint64_t length;  // in picoseconds
};
PER_THREAD Spin spin;
PER_THREAD bool clock_interest;

/// A calibration loop reads one clock straight after the other, and takes the two for the same
/// instant. They are given the same instant, even if the thread is preempted in between.
struct Calibration {
  unsigned changes_left;  // of clock, for which this holds after a spin
  long sleeps;            // the thread's count of them, at that spin
  std::uint64_t last_reading;
};
PER_THREAD Calibration calibration;

long sleeps_so_far() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

timespec from_ns(std::int64_t ns) { return {ns / ns_per_s, ns % ns_per_s}; }

bool is_followed(clockid_t clock) {
  return std::find(followed_clocks.begin(), followed_clocks.end(), clock) != followed_clocks.end();
}

/// Time that is skipped does not pass in the fabric, so it is skipped only once nothing is in flight.
/// Otherwise a program could wait, and then destroy a queue pair that its peer's answer has yet to reach.
void pass_time() {
  const std::uint64_t step = std::clamp<std::uint64_t>(spin.length / 16, 100'000, 1'000'000'000);
  const std::optional<std::uint64_t> waited = wait_for_traffic(step);
  if (waited || spin.length == 0) calibration = {.changes_left = 4, .sleeps = sleeps_so_far()};
  spin.length += waited.value_or(step);
  if (waited) {
    spin.last_read_ns = to_ns(real_time(CLOCK_MONOTONIC));
  } else {
    skipped += step;
  }
}

void pass_time_if_spinning(Reader reader) {
  if (spin.reader != reader) spin = {.reader = reader};
  if (++spin.reads < reads_before_skipping) return;
  const std::int64_t now = to_ns(real_time(CLOCK_MONOTONIC));
  if (now - std::exchange(spin.last_read_ns, now) < quick_succession_ns) {
    pass_time();
  } else if (spin.reads > reads_before_skipping) {
    spin = {.reader = reader, .last_read_ns = now};
  }
}

std::uint64_t elapsed() {
  if (const double slowdown = page()->clock_slowdown; slowdown != 0) {
    const std::int64_t real_ns =
        to_ns(real_time(CLOCK_MONOTONIC)) + leads[CLOCK_MONOTONIC] - origins[CLOCK_MONOTONIC];
    return static_cast<std::uint64_t>(static_cast<double>(real_ns) * 1000 / slowdown);
  }
  std::atomic<std::uint64_t>& clock = page()->clock;
  std::uint64_t word = clock;
  if ((word & channel::Page::clock_read) == 0) word = clock.fetch_or(channel::Page::clock_read);
  return word / 2 + skipped;
}

std::int64_t own_ns(clockid_t clock, std::uint64_t picoseconds) {
  return origins[clock] + static_cast<std::int64_t>(picoseconds / 1000);
}

std::int64_t lead_of(clockid_t clock) {
  if (!is_followed(clock)) return 0;
  return page() != nullptr ? own_ns(clock, elapsed()) - to_ns(real_time(clock)) : leads[clock];
}

}  // namespace

// Not through the vDSO, whose read of the cycle counter would trap.
timespec real_time(clockid_t clock) {
  timespec now{};
  syscall(SYS_clock_gettime, clock, &now);
  return now;
}

timespec real_deadline(clockid_t clock, const timespec& deadline) {
  const bool distant = deadline.tv_sec < 0 || deadline.tv_sec > INT64_MAX / ns_per_s / 2;
  const std::int64_t lead =
      distant || deadline.tv_nsec < 0 || deadline.tv_nsec >= ns_per_s ? 0 : lead_of(clock);
  return lead == 0 ? deadline : from_ns(std::max<std::int64_t>(1, to_ns(deadline) - lead));
}

void start_clocks() {
  skipped = 0;
  for (const clockid_t clock : followed_clocks) origins[clock] = to_ns(real_time(clock)) + leads[clock];
}

void stop_clocks() {
  for (const clockid_t clock : followed_clocks) leads[clock] = lead_of(clock);
}

std::uint64_t read_clock(Reader reader) {
  clock_interest = true;
  if (page()->clock_slowdown != 0) return elapsed();
  const bool same_instant =
      reader != spin.reader && calibration.changes_left > 0 && sleeps_so_far() == calibration.sleeps;
  if (reader != spin.reader) calibration.changes_left = same_instant ? calibration.changes_left - 1 : 0;
  pass_time_if_spinning(reader);
  if (!same_instant) calibration.last_reading = elapsed();
  return calibration.last_reading;
}

bool take_clock_interest() {
  const bool interest = clock_interest;
  clock_interest = false;
  return interest;
}

void end_clock_spin() {
  spin = {};
  calibration.changes_left = 0;
}

WEFT_EXPORT int clock_gettime(clockid_t clock, timespec* now) noexcept {
  if (page() != nullptr && is_followed(clock)) {
    *now = from_ns(own_ns(clock, read_clock(Reader::system_call)));
    return 0;
  }
  const int result = NEXT(clock_gettime)(clock, now);
  if (const std::int64_t lead = lead_of(clock); result == 0 && lead != 0) *now = from_ns(to_ns(*now) + lead);
  return result;
}

WEFT_EXPORT clock_t times(tms* usage) noexcept {
  static std::atomic<clock_t> offset;  // of the kernel's ticks from CLOCK_MONOTONIC
  const clock_t ticks = NEXT(times)(usage);
  if (page() == nullptr) return ticks;
  const std::int64_t tick_ns = ns_per_s / sysconf(_SC_CLK_TCK);
  if (offset == 0) offset = ticks - to_ns(real_time(CLOCK_MONOTONIC)) / tick_ns;
  return offset + own_ns(CLOCK_MONOTONIC, elapsed()) / tick_ns;
}

WEFT_EXPORT int gettimeofday(timeval* now, void* zone) noexcept {
  if (zone != nullptr) syscall(SYS_gettimeofday, nullptr, zone);
  timespec exact{};
  clock_gettime(CLOCK_REALTIME, &exact);
  timeval* volatile target = now;  // the declaration promises more than callers keep to
  if (target != nullptr) *target = {exact.tv_sec, exact.tv_nsec / 1000};
  return 0;
}

}  // namespace weft::preload
