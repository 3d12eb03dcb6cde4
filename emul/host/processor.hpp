#pragma once

#include <cstdint>
#include <string>

namespace weft {

/// The rate of the processor's cycle counter, measured.
std::uint64_t measure_tsc_khz();

/// /proc/cpuinfo, with every processor at the counter's rate.
std::string cpuinfo_at(std::uint64_t tsc_khz);

/// Whether a program's reads of that counter can be made to show fabric time.
bool can_trap_counter();

}  // namespace weft
