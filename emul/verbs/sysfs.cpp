#include "emul/verbs/sysfs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "dataplane/port/descriptor.hpp"
#include "emul/verbs/channel.hpp"
#include "emul/verbs/device.hpp"

namespace weft {
namespace {

using Files = std::vector<std::pair<std::string, std::string>>;

std::string in_groups(std::uint64_t bits) {
  return fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", bits >> 48, bits >> 32 & 0xFFFF, bits >> 16 & 0xFFFF,
                     bits & 0xFFFF);
}

void add_gids(const Device& device, Files& files) {
  for (std::uint32_t index = 0; index < limits::gids; ++index) {
    const bool used = index < device.gids().size();
    const Gid gid = used ? device.gids()[index].address.gid() : Gid{};
    files.emplace_back(fmt::format("ports/1/gids/{}", index), in_groups(gid.high) + ":" + in_groups(gid.low));
    // The kernel refuses to read an empty entry's type, with an error that a plain file cannot give.
    files.emplace_back(fmt::format("ports/1/gid_attrs/types/{}", index),
                       !used || device.gids()[index].version_2 ? "RoCE v2" : "IB/RoCE v1");
    if (used) files.emplace_back(fmt::format("ports/1/gid_attrs/ndevs/{}", index), device.interface());
  }
}

void add_counters(const Nic& nic, Files& files) {
  const PortCounters& port = nic.port(0).counters();
  // Data is counted in words of four bytes.
  const std::vector<std::pair<const char*, Count>> counters{
      {"port_xmit_data", port.tx_bytes / 4},
      {"port_rcv_data", port.rx_bytes / 4},
      {"port_xmit_packets", port.tx_packets},
      {"port_rcv_packets", port.rx_packets},
      {"port_xmit_discards", port.drops[DropReason::link_down] + port.drops[DropReason::oversized] +
                                 port.drops[DropReason::watchdog]},
      {"port_rcv_errors", port.drops[DropReason::link_loss] + port.drops[DropReason::bad_icrc] +
                              port.drops[DropReason::malformed]},
      {"multicast_rcv_packets", nic.counters().multicast_rcv_packets}};
  for (const auto& [name, count] : counters)
    files.emplace_back(fmt::format("counters/{}", name), std::to_string(count));
  for (const CounterField<NicCounters>& field : nic_counter_fields)
    files.emplace_back(fmt::format("hw_counters/{}", field.name),
                       std::to_string(nic.counters().*field.member));
}

}  // namespace

// In place, and never empty, since a program may have it open.
void write_small_file(const std::string& path, const std::string& text) {
  const auto open_it = [&path] {
    return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  };
  Descriptor file = open_it();
  if (std::error_code shown_below;
      !file && std::filesystem::create_directories(std::filesystem::path(path).parent_path(), shown_below))
    file = open_it();
  const std::string line = text + "\n";
  if (!file || write(file.get(), line.data(), line.size()) != std::ssize(line) ||
      ftruncate(file.get(), std::ssize(line)) != 0)
    throw_errno("write " + path);
}

Sysfs::Sysfs(std::string root) : root_(std::move(root)) {
  write_small_file(root_ + "/sys/class/infiniband_verbs/abi_version",
                   std::to_string(IB_USER_VERBS_ABI_VERSION));
  write_small_file(root_ + "/sys/class/misc/rdma_cm/abi_version", std::to_string(RDMA_USER_CM_ABI_VERSION));
  write_small_file(root_ + "/dev/infiniband/rdma_cm", "");
}

void Sysfs::add(const Device& device, std::size_t index) {
  const std::string verbs = fmt::format("{}/sys/class/infiniband_verbs/uverbs{}/", root_, index);
  write_small_file(fmt::format("{}/dev/infiniband/uverbs{}", root_, index), "");
  write_small_file(verbs + "abi_version", "2");
  write_small_file(verbs + "ibdev", device.name());
  write_small_file(verbs + "dev", fmt::format("{}:{}", channel::device_major, channel::uverbs_minor + index));
  Files files{
      {"node_type", "1: CA"},
      {"node_guid", in_groups(device.guid())},
      {"sys_image_guid", in_groups(device.guid())},
      {"node_desc", device.nic().name()},
      {"fw_ver", "0.0.0"},
      {"parent", device.interface()},
      // libibverbs gives a device with this alias to the rxe provider, whatever its name.
      {"device/modalias", "rdma_device:Nrxe"},
      {"device/net/" + device.interface() + "/dev_port", "0"},
      {"ports/1/link_layer", "Ethernet"},
      {"ports/1/cap_mask", fmt::format("{:#010x}", device.port_attributes().port_cap_flags)},
      {"ports/1/lid", "0x0"},
      {"ports/1/lid_mask_count", "0"},
      {"ports/1/sm_lid", "0x0"},
      {"ports/1/sm_sl", "0"},
      {"ports/1/pkeys/0", "0xffff"},
  };
  add_gids(device, files);
  for (const auto& [path, text] : files)
    write_small_file(fmt::format("{}/sys/class/infiniband/{}/{}", root_, device.name(), path), text);
  refresh(device);
}

void Sysfs::refresh(const Device& device) {
  const Port& port = device.nic().port(0);
  Files files{{"state", port.up() ? "4: ACTIVE" : "1: DOWN"},
              {"phys_state", port.up() ? "5: LinkUp" : "3: Disabled"},
              {"rate", fmt::format("{:g} Gb/sec", port.link().rate.gbps())}};
  add_counters(device.nic(), files);
  for (const auto& [name, text] : files) {
    const std::string path = fmt::format("{}/sys/class/infiniband/{}/ports/1/{}", root_, device.name(), name);
    const auto [entry, is_new] = written_.try_emplace(path);
    if (entry->second == text) continue;
    write_small_file(path, entry->second = text);
    if (is_new) chmod(path.c_str(), S_ISVTX | 0644);
  }
}

}  // namespace weft
