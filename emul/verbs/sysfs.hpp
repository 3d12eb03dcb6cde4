#pragma once

#include <cstdint>
#include <string>

namespace weft {

class Device;

/// Writes under `root` the files of /sys and /dev that describe the device.
void write_sysfs(const Device& device, const std::string& root);

/// The rate of the processor's cycle counter, measured.
std::uint64_t measure_tsc_khz();

/// /proc/cpuinfo, with every processor at the counter's rate.
std::string cpuinfo_at(std::uint64_t tsc_khz);

/// Makes the file's folders too.
void write_small_file(const std::string& path, const std::string& text);

}  // namespace weft
