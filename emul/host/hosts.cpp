#include "emul/host/hosts.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <thread>

#include "emul/host/installation.hpp"
#include "emul/host/kernel_rxe.hpp"
#include "emul/verbs/channel.hpp"
#include "emul/verbs/sysfs.hpp"

namespace weft {
namespace {

namespace fs = std::filesystem;

/// In larger labs a host is made when a program first runs on it.
constexpr NodeId most_hosts_made_at_once = 256;

std::string hosts_file(const Topology& topology) {
  std::string text = "127.0.0.1 localhost\n::1 ip6-localhost";
  for (NodeId node = 0; node < topology.node_count(); ++node)
    text += fmt::format("\n{} {}", to_string(topology.address(node)), topology.name(node));
  return text;
}

}  // namespace

Hosts::Hosts(Fabric& fabric, const Isolation& isolation, Drivers& drivers, Reactor& reactor,
             const Registration& registration, std::string guest_image)
    : fabric_(fabric),
      isolation_(isolation),
      reactor_(reactor),
      registration_(registration),
      drivers_(drivers),
      guest_image_(std::move(guest_image)),
      preload_(registration.folder() + "/libweft-preload.so"),
      tsc_khz_(measure_tsc_khz()) {
  // Through a link, because LD_PRELOAD cannot name a path that has a space or a colon.
  fs::create_symlink(installed_file("libweft-preload.so"), preload_);
  write_small_file(registration.folder() + "/hosts", hosts_file(fabric.topology()));
  write_small_file(registration.folder() + "/proc/cpuinfo", cpuinfo_at(tsc_khz_));
  if (fabric.topology().host_count() > most_hosts_made_at_once) return;
  for (NodeId host = 0; host < fabric.topology().host_count(); ++host) {
    if (fabric.nic(host).config().endpoint != Endpoint::external) make(host);
  }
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
  const Endpoint endpoint = nic.config().endpoint;
  if (endpoint == Endpoint::external)
    throw InputError(nic.name() + " is external, so it is not the lab's to run programs on");
  Host host;
  if (endpoint == Endpoint::rxe_vm) {
    host.guest = std::make_unique<Guest>(entrance_to(id, isolation_.network()), network, nic.config(),
                                         guest_image_, folder_of(id));
  } else {
    host.network = make_host_network(network, isolation_.network());
  }
  // rxe sends its window at once, and has several queue pairs.
  constexpr unsigned ring_frames_for_kernel = 4096;
  host.interface = endpoint == Endpoint::builtin
                       ? drivers_.open_kernel(network.fabric_interface)
                       : drivers_.open_kernel(network.fabric_interface, ring_frames_for_kernel);
  Interface& interface = *host.interface;
  host.watch = reactor_.watch(interface.descriptor(), [this, &nic, &interface] {
    interface.receive(nic.packets(), [&](PacketPtr packet, std::optional<DropReason> fault) {
      arrivals_.push_back({&nic, std::move(packet), fault});
    });
  });
  nic.set_host_stack([&interface](Packet& packet) { return interface.send(packet); });
  if (endpoint == Endpoint::rxe)
    add_kernel_rxe(entrance_to(id, host.network.get()), folder_of(id), nic.config().device);
  if (endpoint == Endpoint::builtin) {
    host.device = std::make_unique<Device>(nic, reactor_, folder_of(id), tsc_khz_);
    fs::create_symlink("../proc", folder_of(id) + "/proc");
    devices_.push_back(host.device.get());
  }
  return hosts_.emplace(id, std::move(host)).first->second;
}

Entrance Hosts::entrance_to(NodeId node, int network) const {
  const std::string engine = fmt::format("/proc/{}", getpid());
  return {
      .host = fabric_.topology().name(node),
      .user_namespace = engine + "/ns/user",
      .pid_namespace = isolation_.keeper() != 0 ? fmt::format("/proc/{}/ns/pid", isolation_.keeper()) : "",
      .network_namespace = fmt::format("{}/fd/{}", engine, network),
      .hosts_file = registration_.folder() + "/hosts",
      .environment = {{"WEFT_HOST", fabric_.topology().name(node)},
                      {"WEFT_LAB", registration_.name()},
                      {"WEFT_RUNTIME_DIR", fs::path(registration_.folder()).parent_path()}}};
}

Entrance Hosts::entrance(NodeId node, std::uint32_t slot) {
  if (!fabric_.topology().is_host(node)) return entrance_to(node, isolation_.network());
  const Host& host = make(node);
  Entrance found = entrance_to(node, host.guest ? isolation_.network() : host.network.get());
  if (host.guest) {
    found.prefix = host.guest->command_prefix();
    return found;
  }
  found.preload = preload_;
  found.environment[channel::root_variable] = folder_of(node);
  found.environment[channel::slot_variable] = host.device ? std::to_string(slot) : "";
  return found;
}

bool Hosts::ready() {
  return std::all_of(hosts_.begin(), hosts_.end(),
                     [](auto& entry) { return !entry.second.guest || entry.second.guest->has_booted(); });
}

bool Hosts::any_kernel_has_sent() const {
  return std::any_of(hosts_.begin(), hosts_.end(),
                     [this](const auto& entry) { return fabric_.nic(entry.first).kernel_has_sent(); });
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
    fabric_.port({id, 0}).counters().drops[DropReason::missed] += host.interface->take_missed();
}

}  // namespace weft
