#pragma once

#include <dlfcn.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <ctime>
#include <optional>

#include "emul/verbs/channel.hpp"

// The library that plays the kernel's side of the verbs device inside a program. It is loaded into
// every process on a host, and uses libc alone.

#define WEFT_EXPORT extern "C" __attribute__((visibility("default")))

/// The definition that this library's own hides.
#define NEXT(function)                                            \
  ([] {                                                           \
    static std::atomic<void*> found;                              \
    if (found == nullptr) found = dlsym(RTLD_NEXT, #function);    \
    return reinterpret_cast<decltype(&(function))>(found.load()); \
  }())

/// Thread-local storage that is safe to touch in a signal handler.
#define PER_THREAD thread_local __attribute__((tls_model("initial-exec")))

namespace weft::preload {

// engine.cpp

/// Null until the process has opened the device, and in a child that it forks.
channel::Page* page();
/// Connects, unless it has. Returns an errno value, as do the calls below.
int attach();
struct Exchange {
  const void* input = nullptr;
  std::size_t input_size = 0;
  void* output = nullptr;
  std::size_t output_size = 0;
  int lent = -1;        // to go with the request
  int descriptor = -1;  // if the reply carried one
};
int call(channel::Request request, Exchange& exchange);
/// Wakes the engine, if it sleeps, to look at the page.
void nudge();
bool engine_gone();
/// Has the engine rewrite the host's files that change. The process need not have attached.
void refresh_files();

// paths.cpp

/// A path, moved into the host's folder if it is one of the RDMA device's.
class Path {
 public:
  explicit Path(const char* path);
  operator const char*() const { return path_; }  // NOLINT(google-explicit-constructor)

 private:
  const char* path_;
  std::array<char, PATH_MAX> moved_;
};

// device.cpp

/// The minor number of one of the engine's device files, or -1.
int minor_of(const char* path);
int minor_of(int descriptor);
int open_device(int minor, int flags);
/// Sets errno, and returns -1.
int fail_with(int error);

// mads.cpp
bool is_mad_file(int descriptor);
int run_mad_call(int file, std::uint64_t request, const void* address, std::size_t size);

// polling.cpp

/// The calling thread has posted work or found completions.
void note_work();
/// If messages that follow from the calling thread's work may still be in flight, parks it while the fabric
/// runs for up to `span` picoseconds, and returns how many passed.
std::optional<std::uint64_t> wait_for_traffic(std::uint64_t span);

// clocks.cpp

void start_clocks();
/// Goes back to real time, without a step.
void stop_clocks();
enum class Reader : std::uint8_t { system_call, counter };
/// Picoseconds of the process's own time since it attached.
std::uint64_t read_clock(Reader reader);
/// Whether the calling thread has read a clock since it last asked.
bool take_clock_interest();
/// Tells the clocks that the calling thread does more than watch them.
void end_clock_spin();
timespec real_time(clockid_t clock);
constexpr std::int64_t ns_per_s = 1'000'000'000;
constexpr std::int64_t to_ns(const timespec& time) { return time.tv_sec * ns_per_s + time.tv_nsec; }
/// The real time that is as far ahead as a deadline is in the process's own.
timespec real_deadline(clockid_t clock, const timespec& deadline);

// counter.cpp

/// Makes the calling thread's reads of the processor's cycle counter show the process's own time.
void trap_counter();
/// Returns whether the calling thread's reads were trapped.
bool free_counter();

}  // namespace weft::preload
