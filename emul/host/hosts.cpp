#include "emul/host/hosts.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <thread>

#include "emul/host/network.hpp"
#include "emul/verbs/channel.hpp"
#include "emul/verbs/sysfs.hpp"

namespace weft {
namespace {

namespace fs = std::filesystem;

/// In larger labs a host is made when a program first runs on it.
constexpr NodeId most_hosts_made_at_once = 256;

Bytes largest_mtu(const Topology& topology) {
  Bytes largest = 0;
  for (const LinkSpec& link : topology.links()) largest = std::max(largest, link.config.mtu);
  return largest;
}

std::string hosts_file(const Topology& topology) {
  std::string text = "127.0.0.1 localhost\n::1 ip6-localhost";
  for (NodeId node = 0; node < topology.node_count(); ++node)
    text += fmt::format("\n{} {}", to_string(topology.address(node)), topology.name(node));
  return text;
}

}  // namespace

std::string preload_path() {
  std::string path = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / WEFT_PRELOAD;
  if (access(path.c_str(), R_OK) != 0) throw MachineError(path + " is missing; build or install Weft again");
  return path;
}

Hosts::Hosts(Fabric& fabric, const Isolation& isolation, Dpdk& dpdk, Reactor& reactor,
             const Registration& registration)
    : fabric_(fabric),
      isolation_(isolation),
      reactor_(reactor),
      registration_(registration),
      opener_(dpdk, largest_mtu(fabric.topology())),
      preload_(registration.folder() + "/libweft-preload.so"),
      tsc_khz_(measure_tsc_khz()) {
  // Through a link, because LD_PRELOAD cannot name a path that has a space or a colon.
  fs::create_symlink(preload_path(), preload_);
  write_small_file(registration.folder() + "/hosts", hosts_file(fabric.topology()));
  write_small_file(registration.folder() + "/proc/cpuinfo", cpuinfo_at(tsc_khz_));
  if (fabric.topology().host_count() > most_hosts_made_at_once) return;
  for (NodeId host = 0; host < fabric.topology().host_count(); ++host) make(host);
}

Hosts::~Hosts() {
  // Closing a packet socket waits for the kernel's next grace period, so they all wait together.
  std::vector<std::jthread> closers;
  for (auto& [id, host] : hosts_) {
    fabric_.nic(id).set_host_stack(nullptr);
    const int last_reference = dup(host.interface->descriptor());
    host.watch.reset();
    host.interface.reset();
    closers.emplace_back([last_reference] { close(last_reference); });
  }
}

std::string Hosts::folder_of(NodeId host) const {
  return fmt::format("{}/{}", registration_.folder(), host + 1);
}

Hosts::Host& Hosts::make(NodeId id) {
  if (const auto found = hosts_.find(id); found != hosts_.end()) return found->second;
  Nic& nic = fabric_.nic(id);
  const HostNetwork network{fmt::format("host{}", id + 1), nic.mac(), nic.address(), Topology::prefix_length,
                            nic.port(0).link().mtu};
  Host host{.network = make_host_network(network, isolation_.network()),
            .interface = opener_.open(network.fabric_interface)};
  Interface& interface = *host.interface;
  host.watch = reactor_.watch(interface.descriptor(), [this, &nic, &interface] {
    interface.receive(nic.packets(), [&](PacketPtr packet, std::optional<DropReason> fault) {
      arrivals_.push_back({&nic, std::move(packet), fault});
    });
  });
  host.device = std::make_unique<Device>(nic, reactor_, folder_of(id), tsc_khz_);
  fs::create_symlink("../proc", folder_of(id) + "/proc");
  nic.set_host_stack([&interface](const Packet& packet) { return interface.send(packet); });
  devices_.push_back(host.device.get());
  return hosts_.emplace(id, std::move(host)).first->second;
}

Entrance Hosts::entrance(NodeId host, std::uint32_t slot) {
  const std::string engine = fmt::format("/proc/{}", getpid());
  return {
      .host = fabric_.topology().name(host),
      .user_namespace = engine + "/ns/user",
      .pid_namespace = isolation_.keeper() != 0 ? fmt::format("/proc/{}/ns/pid", isolation_.keeper()) : "",
      .network_namespace = fmt::format("{}/fd/{}", engine, make(host).network.get()),
      .hosts_file = registration_.folder() + "/hosts",
      .preload = preload_,
      .environment = {{channel::root_variable, folder_of(host)},
                      {channel::slot_variable, std::to_string(slot)},
                      {"WEFT_HOST", fabric_.topology().name(host)},
                      {"WEFT_LAB", registration_.name()},
                      {"WEFT_RUNTIME_DIR", fs::path(registration_.folder()).parent_path()}}};
}

bool Hosts::deliver_frames() {
  const bool any = !arrivals_.empty();
  for (Arrival& arrival : arrivals_) {
    if (arrival.fault) {
      arrival.nic->port(0).drop(std::move(arrival.packet), *arrival.fault);
    } else {
      arrival.nic->send_for_host(std::move(arrival.packet));
    }
  }
  arrivals_.clear();
  return any;
}

void Hosts::count_overruns() {
  for (auto& [id, host] : hosts_)
    fabric_.port({id, 0}).counters().rx_missed += host.interface->take_overruns();
}

}  // namespace weft
