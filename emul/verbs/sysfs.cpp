#include "emul/verbs/sysfs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "dataplane/port/descriptor.hpp"
#include "emul/boundary/channel.hpp"
#include "emul/verbs/device.hpp"

namespace weft {
namespace {

using Files = std::vector<std::pair<std::string, std::string>>;

std::string in_groups(std::uint64_t bits) {
  return fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", bits >> 48, bits >> 32 & 0xFFFF, bits >> 16 & 0xFFFF,
                     bits & 0xFFFF);
}

void add_subnet_tables(const Nic& nic, Files& files) {
  files.emplace_back("gids/0", in_groups(nic.subnet().gid.high) + ":" + in_groups(nic.subnet().gid.low));
  const SubnetPort::Partitions& keys = nic.port(0).subnet().partitions;
  for (std::size_t index = 0; index < keys.size(); ++index)
    files.emplace_back(fmt::format("pkeys/{}", index), fmt::format("{:#06x}", keys[index]));
}

void add_counters(const Nic& nic, Files& files) {
  for (const PortCounter& counter : port_counters())
    files.emplace_back(fmt::format("counters/{}", counter.name), std::to_string(counter.read(nic.port(0))));
  files.emplace_back("counters/multicast_rcv_packets", std::to_string(nic.counters().multicast_rcv_packets));
  for (const CounterField<NicCounters>& field : nic_counter_fields)
    files.emplace_back(fmt::format("hw_counters/{}", field.name),
                       std::to_string(nic.counters().*field.member));
}

/// The lab's folder keeps strangers out, and a host's programs may run as any user.
struct UsualUmask : Pinned {
  ~UsualUmask() { umask(before); }

  mode_t before = umask(022);
};

}  // namespace

std::string make_open_folder(const std::string& path) {
  const UsualUmask usual;
  std::filesystem::create_directories(path);
  return path;
}

// In place, and never empty, since a program may have it open.
void write_small_file(const std::string& path, const std::string& text) {
  const UsualUmask usual;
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
  write_small_file(verbs + "abi_version", std::to_string(rxe_abi_version));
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
      {"ports/1/link_layer", device.nic().infiniband() ? "InfiniBand" : "Ethernet"},
      {"ports/1/lid_mask_count", "0"},
      {"ports/1/pkeys/0", "0xffff"},
  };
  if (device.nic().infiniband()) {
    const std::string mads = root_ + "/sys/class/infiniband_mad/";
    write_small_file(mads + "abi_version", std::to_string(IB_USER_MAD_ABI_VERSION));
    for (const char* stem : {"umad", "issm"}) {
      write_small_file(fmt::format("{}/dev/infiniband/{}{}", root_, stem, index), "");
      write_small_file(fmt::format("{}{}{}/ibdev", mads, stem, index), device.name());
      write_small_file(fmt::format("{}{}{}/port", mads, stem, index), "1");
    }
  }
  for (const auto& [path, text] : files)
    write_small_file(fmt::format("{}/sys/class/infiniband/{}/{}", root_, device.name(), path), text);
  refresh_gids(device);
  refresh(device);
}

void Sysfs::refresh_gids(const Device& device) {
  const std::string port = fmt::format("{}/sys/class/infiniband/{}/ports/1/", root_, device.name());
  if (device.nic().infiniband()) return write_small_file(port + "gid_attrs/types/0", "IB/RoCE v1");
  for (std::uint32_t index = 0; index < limits::gids; ++index) {
    const std::optional<Device::GidEntry>& entry = device.gids()[index];
    const Gid gid = entry ? entry->address.gid() : Gid{};
    write_small_file(fmt::format("{}gids/{}", port, index), in_groups(gid.high) + ":" + in_groups(gid.low));
    // The kernel refuses to read an empty entry's type, with an error that a plain file cannot give.
    write_small_file(fmt::format("{}gid_attrs/types/{}", port, index),
                     !entry || entry->version_2 ? "RoCE v2" : "IB/RoCE v1");
    const std::string interface = fmt::format("{}gid_attrs/ndevs/{}", port, index);
    entry ? write_small_file(interface, device.interface()) : void(unlink(interface.c_str()));
  }
}

void Sysfs::refresh_tunables(const Device& device) {
  const std::string interface = fmt::format("{}/sys/class/net/{}/", root_, device.interface());
  write_small_file(interface + "speed",
                   fmt::format("{:.0f}", 1000 * device.nic().port(0).link().rate.gbps()));
  std::error_code exists;
  make_open_folder(interface + "device/infiniband");
  std::filesystem::create_symlink("../../../../infiniband/" + device.name(),
                                  interface + "device/infiniband/" + device.name(), exists);
  for (const Tunable& tunable : tunables()) {
    if (device.nic().infiniband() && !tunable.on_infiniband) continue;
    const std::string path =
        root_ + fmt::format(fmt::runtime(tunable.path), fmt::arg("device", device.name()),
                            fmt::arg("interface", device.interface()));
    write_small_file(path, tunable.read(device.nic()));
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && tunables_.try_emplace(status.st_ino, &device, &tunable).second)
      chmod(path.c_str(), channel::tunable_mode);
  }
}

std::pair<const Device*, const Tunable*> Sysfs::tunable_at(int file) const {
  struct stat status {};
  require(fstat(file, &status) == 0 && tunables_.contains(status.st_ino), EBADF);
  return tunables_.at(status.st_ino);
}

void Sysfs::refresh(const Device& device) {
  constexpr std::array states{"0: NOP", "1: DOWN", "2: INIT", "3: ARMED", "4: ACTIVE"};
  const ib_uverbs_query_port_resp port = device.port_attributes();
  const bool infiniband = device.nic().infiniband();
  Files files{{"state", states.at(port.state)},
              {"phys_state", port.phys_state == port_info::link_up   ? "5: LinkUp"
                             : port.phys_state == port_info::polling ? "2: Polling"
                                                                     : "3: Disabled"},
              {"rate", fmt::format("{:g} Gb/sec ({})",
                                   infiniband ? device.shape().gbps : device.nic().port(0).link().rate.gbps(),
                                   device.shape().name)},
              {"cap_mask", fmt::format("{:#010x}", port.port_cap_flags)},
              {"lid", fmt::format("{:#x}", port.lid)},
              {"sm_lid", fmt::format("{:#x}", port.sm_lid)},
              {"sm_sl", std::to_string(port.sm_sl)}};
  if (infiniband) add_subnet_tables(device.nic(), files);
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
