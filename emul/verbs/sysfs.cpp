#include "emul/verbs/sysfs.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "emul/verbs/channel.hpp"
#include "emul/verbs/device.hpp"
#include "emul/verbs/thread_probe.hpp"

namespace weft {
namespace {

std::string in_groups(std::uint64_t bits) {
  return fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", bits >> 48, bits >> 32 & 0xFFFF, bits >> 16 & 0xFFFF,
                     bits & 0xFFFF);
}

void write_gids(const Device& device, const std::string& port) {
  for (std::uint32_t index = 0; index < limits::gids; ++index) {
    const bool link_local = index == 0;
    const bool ipv4 = index == Device::ipv4_gid_index;
    const std::uint64_t low = link_local ? device.guid()
                              : ipv4     ? 0xFFFFULL << 32 | number(device.nic().address())
                                         : 0;
    write_small_file(fmt::format("{}/gids/{}", port, index),
                     in_groups(link_local ? 0xFE80ULL << 48 : 0) + ":" + in_groups(low));
    // The kernel refuses to read an empty entry's type, with an error that a plain file cannot give.
    write_small_file(fmt::format("{}/gid_attrs/types/{}", port, index), "RoCE v2");
    if (link_local || ipv4) write_small_file(fmt::format("{}/gid_attrs/ndevs/{}", port, index), "eth0");
  }
}

}  // namespace

void write_small_file(const std::string& path, const std::string& text) {
  std::error_code shown_below;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), shown_below);
  if (!(std::ofstream(path) << text << std::endl)) throw_errno("write " + path);
}

void write_sysfs(const Device& device, const std::string& root) {
  const std::string& name = device.nic().config().device;
  const std::string verbs = root + "/sys/class/infiniband_verbs";
  const std::string adapter = root + "/sys/class/infiniband/" + name;
  const std::string port = adapter + "/ports/1";
  const std::vector<std::pair<std::string, std::string>> files{
      {root + "/dev/infiniband/uverbs0", ""},
      {verbs + "/abi_version", std::to_string(IB_USER_VERBS_ABI_VERSION)},
      {verbs + "/uverbs0/abi_version", "2"},
      {verbs + "/uverbs0/ibdev", name},
      {verbs + "/uverbs0/dev", fmt::format("{}:{}", channel::device_major, channel::uverbs_minor)},
      {adapter + "/node_type", "1: CA"},
      {adapter + "/node_guid", in_groups(device.guid())},
      {adapter + "/sys_image_guid", in_groups(device.guid())},
      {adapter + "/node_desc", device.nic().name()},
      {adapter + "/fw_ver", "0.0.0"},
      {adapter + "/parent", "eth0"},
      {adapter + "/device/net/eth0/dev_port", "0"},
      {port + "/state", "4: ACTIVE"},
      {port + "/phys_state", "5: LinkUp"},
      {port + "/link_layer", "Ethernet"},
      {port + "/rate", fmt::format("{:g} Gb/sec", device.nic().port(0).link().rate.gbps())},
      {port + "/cap_mask", fmt::format("{:#010x}", device.port_attributes().port_cap_flags)},
      {port + "/lid", "0x0"},
      {port + "/lid_mask_count", "0"},
      {port + "/sm_lid", "0x0"},
      {port + "/sm_sl", "0"},
      {port + "/pkeys/0", "0xffff"},
  };
  for (const auto& [path, text] : files) write_small_file(path, text);
  write_gids(device, port);
}

std::uint64_t measure_tsc_khz() {
#ifdef __x86_64__
  // The reading that was least disturbed, of a few.
  const auto reading = [] {
    std::tuple<std::uint64_t, std::uint64_t, WallClock::time_point> best{UINT64_MAX, 0, {}};
    for (int attempt = 0; attempt < 8; ++attempt) {
      const std::uint64_t before = __builtin_ia32_rdtsc();
      const WallClock::time_point time = WallClock::now();
      best = std::min(best, {__builtin_ia32_rdtsc() - before, before, time});
    }
    return best;
  };
  const auto start = reading();
  usleep(2000);
  const auto end = reading();
  return (std::get<1>(end) - std::get<1>(start)) * 1'000'000 /
         std::chrono::nanoseconds(std::get<2>(end) - std::get<2>(start)).count();
#else
  return 0;
#endif
}

std::string cpuinfo_at(std::uint64_t tsc_khz) {
  std::ifstream real("/proc/cpuinfo");
  std::string text;
  for (std::string line; std::getline(real, line);) {
    text += line.starts_with("cpu MHz")
                ? fmt::format("cpu MHz\t\t: {}.{:03}\n", tsc_khz / 1000, tsc_khz % 1000)
                : line + "\n";
  }
  return text;
}

}  // namespace weft
