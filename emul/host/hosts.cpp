#include "emul/host/hosts.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <thread>

#include "dataplane/switch/ip_replies.hpp"
#include "emul/host/installation.hpp"
#include "emul/host/kernel_rxe.hpp"
#include "emul/host/mpi.hpp"
#include "emul/host/processor.hpp"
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
  for (NodeId node = 0; node < topology.host_count(); ++node) {
    text +=
        fmt::format("\n{} {}-v6", to_string(IpAddress{topology.address(node), IpForm::unique_local}.gid()),
                    topology.name(node));
  }
  return text;
}

}  // namespace

Hosts::Hosts(Fabric& fabric, const Isolation* isolation, Drivers& drivers, Reactor& reactor,
             const Registration& registration, std::string guest_image, double clock_slowdown)
    : fabric_(fabric),
      isolation_(isolation),
      reactor_(reactor),
      registration_(registration),
      drivers_(drivers),
      guest_image_(std::move(guest_image)),
      preload_(registration.folder() + "/libweft-preload.so"),
      traits_{measure_tsc_khz(), clock_slowdown, isolation != nullptr} {
  if (isolation == nullptr) loopback_.emplace(fabric.topology().host_count());
  fs::create_directories(registration.folder() + "/outer/proc");
  prepare_mpi(registration.folder(), fabric.topology());
  // Through a link, because LD_PRELOAD cannot name a path that has a space or a colon.
  fs::create_symlink(installed_file("libweft-preload.so"), preload_);
  write_small_file(registration.folder() + "/etc/hosts", hosts_file(fabric.topology()));
  write_small_file(registration.folder() + "/cpuinfo",
                   cpuinfo_at(static_cast<std::uint64_t>(static_cast<double>(traits_.tsc_khz) *
                                                         std::max(1.0, clock_slowdown))));
  if (fabric.topology().host_count() > most_hosts_made_at_once) return;
  for (NodeId host = 0; host < fabric.topology().host_count(); ++host) {
    if (fabric.nic(host).config().endpoint != Endpoint::external) make(host);
  }
}

Hosts::~Hosts() {
  // Closing a packet socket waits for the kernel's next grace period, so they all wait together.
  std::vector<std::jthread> closers;
  for (auto& [id, uplink] : uplinks_) {
    uplink.nic.set_host_stack(nullptr);
    const int last_reference = dup(uplink.interface->descriptor());
    uplink.watch.reset();
    uplink.interface.reset();
    closers.emplace_back([last_reference] { close(last_reference); });
  }
}

std::string Hosts::folder_of(NodeId host) const {
  return fmt::format("{}/{}", registration_.folder(), host + 1);
}

void Hosts::connect(Nic& nic, const std::string& name) {
  // rxe sends its window at once, and has several queue pairs.
  constexpr unsigned ring_frames_for_kernel = 4096;
  Uplink& uplink =
      uplinks_
          .emplace(nic.number(), Uplink{nic, nic.config().endpoint == Endpoint::builtin
                                                 ? drivers_.open_kernel(name)
                                                 : drivers_.open_kernel(name, ring_frames_for_kernel)})
          .first->second;
  Interface& interface = *uplink.interface;
  uplink.watch = reactor_.watch(interface.descriptor(), [this, &nic, &interface] {
    interface.receive(nic.packets(), [&](PacketPtr packet, std::optional<DropReason> fault) {
      arrivals_.push_back({&nic, std::move(packet), fault});
    });
  });
  nic.set_host_stack([&interface](Packet& packet) { return interface.send(packet); });
}

void Hosts::make_network(NodeId id, Host& host) {
  const std::vector<NodeId> nics = fabric_.topology().nics_of(id);
  std::vector<HostNetwork> networks;
  for (const NodeId each : nics) {
    const Nic& nic = fabric_.nic(each);
    networks.push_back({fmt::format("host{}", each + 1), nic.mac(), nic.address(), Topology::prefix_length,
                        nic.port(0).link().mtu});
  }
  const NicConfig& config = fabric_.nic(id).config();
  if (config.endpoint == Endpoint::rxe_vm) {
    host.guest = std::make_unique<Guest>(entrance_to(id, isolation_->network()), networks.front(), config,
                                         guest_image_, folder_of(id));
  } else {
    host.network = make_host_network(networks, isolation_->network());
  }
  for (std::size_t i = 0; i < nics.size(); ++i) connect(fabric_.nic(nics[i]), networks[i].fabric_interface);
  if (config.endpoint == Endpoint::rxe)
    add_kernel_rxe(entrance_to(id, host.network.get()), folder_of(id), config.device);
}

Hosts::Host& Hosts::make(NodeId id) {
  id = fabric_.topology().owner(id);
  if (const auto found = hosts_.find(id); found != hosts_.end()) return found->second;
  const Nic& nic = fabric_.nic(id);
  if (nic.config().endpoint == Endpoint::external)
    throw InputError(nic.name() + " is external, so it is not the lab's to run programs on");
  Host host;
  if (isolation_ != nullptr) make_network(id, host);
  write_small_file(folder_of(id) + "/proc/sys/kernel/random/boot_id",
                   fmt::format("{:08x}-0000-4000-8000-{:012x}", id + 1, getpid()));
  fs::create_symlink("../../cpuinfo", folder_of(id) + "/proc/cpuinfo");
  if (nic.config().endpoint == Endpoint::builtin) {
    host.verbs = std::make_unique<VerbsHost>(fabric_, id, reactor_, folder_of(id), traits_);
    built_in_.push_back(host.verbs.get());
  }
  return hosts_.emplace(id, std::move(host)).first->second;
}

Entrance Hosts::entrance_to(NodeId node, int network) const {
  const std::string engine = fmt::format("/proc/{}", getpid());
  Entrance entrance{.host = fabric_.topology().name(node),
                    .lab_folder = registration_.folder(),
                    .environment = {{"WEFT_HOST", fabric_.topology().name(node)},
                                    {"WEFT_LAB", registration_.name()},
                                    {"WEFT_RUNTIME_DIR", fs::path(registration_.folder()).parent_path()}},
                    .defaults = mpi_defaults(registration_.folder(), loopback_.has_value())};
  if (loopback_) {
    entrance.environment[channel::loopback_variable] = loopback_->description(node);
    return entrance;
  }
  entrance.user_namespace = engine + "/ns/user";
  entrance.network_namespace = fmt::format("{}/fd/{}", engine, network);
  if (isolation_->keeper() != 0)
    entrance.pid_namespace = fmt::format("/proc/{}/ns/pid", isolation_->keeper());
  return entrance;
}

Entrance Hosts::entrance(NodeId node, std::uint32_t slot) {
  const int outside = isolation_ != nullptr ? isolation_->network() : -1;
  if (!fabric_.topology().is_host(node)) return entrance_to(node, outside);
  node = fabric_.topology().owner(node);
  const Host& host = make(node);
  Entrance found = entrance_to(node, host.guest ? outside : host.network.get());
  if (host.guest) {
    found.prefix = host.guest->command_prefix();
    return found;
  }
  found.preload = preload_;
  if (fabric_.subnet() != nullptr) {
    fs::create_directories(folder_of(node) + "/var/log");
    found.defaults["OSM_TMP_DIR"] = found.defaults["OSM_CACHE_DIR"] = folder_of(node) + "/var/log";
  }
  found.environment[channel::root_variable] = folder_of(node);
  found.environment[channel::slot_variable] = host.verbs ? std::to_string(slot) : "";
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

void Hosts::pass_on(Nic& from, PacketPtr packet) {
  const Ipv4 wanted = arp_question(*packet).value_or(static_cast<Ipv4>(packet->destination_mac));
  const std::optional<NodeId> to = fabric_.topology().host_at(wanted);
  if (to && uplinks_.contains(*to)) uplinks_.at(*to).interface->send(*packet);
  from.consume(std::move(packet));
}

bool Hosts::deliver_frames() {
  const bool any = !arrivals_.empty();
  for (Arrival& arrival : arrivals_) {
    if (arrival.fault) {
      arrival.nic->port(0).drop(std::move(arrival.packet), *arrival.fault);
    } else if (arrival.nic->infiniband()) {
      pass_on(*arrival.nic, std::move(arrival.packet));
    } else {
      arrival.nic->send_for_host(std::move(arrival.packet));
    }
  }
  arrivals_.clear();
  return any;
}

void Hosts::count_overruns() {
  for (auto& [id, uplink] : uplinks_)
    uplink.nic.port(0).tally().drops[DropReason::missed] += uplink.interface->take_missed();
}

}  // namespace weft
