#include "emul/preload/stopwatch.hpp"

#include "emul/preload/connection.hpp"

namespace weft::preload {
namespace {

constexpr Picoseconds longest_unchecked = Meter::noise_floor / 2;
constexpr Picoseconds longest_between_comparisons = 2 * Meter::noise_floor;

std::int64_t cycles() { return static_cast<std::int64_t>(__builtin_ia32_rdtsc()); }

Picoseconds length_of(std::int64_t count) {
  // Half an hour or so stands for anything longer. A thread that moves to another processor may see a step
  // back.
  const std::int64_t bounded = std::clamp<std::int64_t>(count, 0, std::int64_t{1} << 42);
  return bounded * facts().ps_per_1024_cycles / 1024;
}

}  // namespace

Picoseconds processor_time() {
  timespec used{};
  kernel(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
  return (used.tv_sec * 1'000'000'000 + used.tv_nsec) * one_ns;
}

Picoseconds RealSpan::length() const { return length_of(cycles() - started); }

void Stopwatch::compare_with_kernel() {
  used_by_then_ = processor_time();
  started_ = compared_ = cycles();
}

void Stopwatch::start() {
  started_ = cycles();
  if (length_of(started_ - compared_) > longest_between_comparisons) compare_with_kernel();
}

Picoseconds Stopwatch::read() { return since_start() + std::exchange(carried_, 0); }

Picoseconds Stopwatch::since_start() {
  const Picoseconds gap = length_of(cycles() - started_);
  if (gap < longest_unchecked) return gap;
  const Picoseconds at_start = used_by_then_ + length_of(started_ - compared_);
  compare_with_kernel();
  return std::clamp<Picoseconds>(used_by_then_ - at_start, 0, gap);
}

}  // namespace weft::preload
