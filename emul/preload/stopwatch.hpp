#pragma once

#include "emul/time/meter.hpp"

namespace weft::preload {

/// The calling thread's.
Picoseconds processor_time();
/// The same, in microseconds that wrap round.
inline std::uint32_t processor_time_us() { return static_cast<std::uint32_t>(processor_time() / one_us); }

/// Real time, from when it is made.
struct RealSpan {
  Picoseconds length() const;

  std::int64_t started = static_cast<std::int64_t>(__builtin_ia32_rdtsc());
};

/// Measures the processor time that a thread uses outside the library.
///
/// The cycle counter is quick to read, and also runs while the thread has no processor. So only a long gap is
/// checked against the kernel's count.
class Stopwatch {
 public:
  void start();
  Picoseconds read();
  /// The next reading is to include this.
  void carry(Picoseconds used) { carried_ = used; }
  /// The thread has been without a processor, so the cycles since the last check are not all its own.
  void note_absence() { compared_ = 0; }

 private:
  Picoseconds since_start();
  void compare_with_kernel();

  std::int64_t started_ = 0;  // in cycles
  std::int64_t compared_ = 0;
  Picoseconds used_by_then_ = 0;
  Picoseconds carried_ = 0;
};

}  // namespace weft::preload
