#include "emul/host/hosts.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/timex.h>

#include <cmath>
#include <filesystem>
#include <thread>

#include "control/lab/document.hpp"
#include "dataplane/switch/ip_replies.hpp"
#include "emul/boundary/channel.hpp"
#include "emul/boundary/poke_trial.hpp"
#include "emul/host/installation.hpp"
#include "emul/host/kernel_rxe.hpp"
#include "emul/host/mpi.hpp"
#include "emul/host/processor.hpp"
#include "emul/verbs/sysfs.hpp"

namespace weft {
namespace {

namespace fs = std::filesystem;

/// In larger labs a host is made when a program first runs on it.
constexpr NodeId most_hosts_made_at_once = 256;
/// Setting up takes less of a host, even for a large MPI job.
constexpr std::uint64_t least_data = 256 << 10;
/// A program that has opened the device is given more room, since its RDMA may be yet to come.
constexpr std::uint64_t least_data_beside_device = 4 << 20;

std::string hosts_file(const Lab& lab, bool infiniband) {
  const Topology& topology = lab.topology;
  std::string text = "127.0.0.1 localhost\n::1 ip6-localhost";
  for (NodeId node = 0; node < (lab.addressed ? topology.host_count() : topology.node_count()); ++node)
    text += fmt::format("\n{} {}", to_string(topology.address(node)), topology.name(node));
  for (NodeId node = 0; node < topology.host_count(); ++node) {
    const std::vector<Prefix> addresses = lab.addresses_of(node);
    text += fmt::format("\n{} {}-v6",
                        to_string(std::ranges::find_if_not(addresses, is_v4, &Prefix::address)->address),
                        topology.name(node));
    if (infiniband)
      text +=
          fmt::format("\n{} {}-ib", to_string(ipoib_address(topology.address(node))), topology.name(node));
  }
  return text;
}

channel::Facts facts_of(const Lab& lab, bool real_pace) {
  channel::Facts facts{.work_scale = lab.cpu_speed ? std::lround(WorkScale::as_measured / *lab.cpu_speed) : 0,
                       .repeats = !lab.cpu_speed && !real_pace,
                       .tsc_khz = measure_tsc_khz(),
                       .poke_cost = measure_poke_cost(),
                       .host_count = lab.topology.host_count()};
  facts.ps_per_1024_cycles =
      static_cast<std::int64_t>(1024 * one_ms / std::max<std::uint64_t>(facts.tsc_khz, 1));
  // Whole seconds, so that readings round in the same way in every run. Clocks that differ by less are one
  // clock. Libraries draw their random numbers from both.
  const auto second_on = [](clockid_t clock) {
    timespec reading{};
    clock_gettime(clock, &reading);
    return reading.tv_sec + 1;
  };
  constexpr std::int64_t repeated_uptime = 1000;
  const std::int64_t uptime = facts.repeats ? repeated_uptime : second_on(CLOCK_MONOTONIC);
  const std::int64_t date =
      lab.date && !real_pace ? lab.date->time_since_epoch().count() : second_on(CLOCK_REALTIME);
  for (const clockid_t clock :
       {CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC_COARSE, CLOCK_BOOTTIME, CLOCK_BOOTTIME_ALARM})
    facts.origins[clock] = uptime;
  for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_REALTIME_COARSE, CLOCK_REALTIME_ALARM})
    facts.origins[clock] = date;
  timex leaps{};
  adjtimex(&leaps);
  facts.origins[CLOCK_TAI] = date + leaps.tai;
  return facts;
}

/// At real pace the fabric waits for nobody, so nor need threads wait for each other.
Standing::Rules rules_for(const Lab& lab, bool real_pace, bool repeats) {
  if (real_pace) return {.seats = UINT_MAX, .lockstep = false, .compute_together = true};
  if (repeats) return {};
  return {.seats = count_cores(), .lockstep = false, .compute_together = lab.compute_together};
}

}  // namespace

Hosts::Hosts(Fabric& fabric, Scheduler& scheduler, const Isolation* isolation, Drivers& drivers,
             Reactor& reactor, const Registration& registration, std::string guest_image, bool real_pace,
             std::function<void(const Edit&)> editor)
    : fabric_(fabric),
      isolation_(isolation),
      reactor_(reactor),
      registration_(registration),
      drivers_(drivers),
      guest_image_(std::move(guest_image)),
      folder_(make_open_folder(registration.folder() + channel::hosts_folder)),
      facts_(facts_of(fabric.settings(), real_pace)),
      editor_(std::move(editor)),
      supervisor_(scheduler, reactor, folder_, rules_for(fabric.settings(), real_pace, facts_.repeats)) {
  if (isolation == nullptr)
    facts_.loopback_network = loopback_.emplace(fabric.topology().host_count()).network();
  facts_.has_one_user = isolation != nullptr && read_text_file("/proc/self/setgroups").starts_with("deny");
  fs::create_directories(registration.folder() + "/outer/proc");
  prepare_mpi(registration.folder(), fabric.topology());
  // Through a link, because LD_PRELOAD cannot name a path that has a space or a colon.
  for (const char* name : {channel::library_name, channel::loader_name})
    fs::create_symlink(library_folder() + name, folder_ + name);
  write_small_file(folder_ + "/etc/hosts",
                   hosts_file(fabric.settings(), fabric.subnet() != nullptr && isolation != nullptr));
  write_small_file(folder_ + "/cpuinfo", cpuinfo_at(facts_.tsc_khz));
  if (fabric.topology().host_count() > most_hosts_made_at_once) return;
  for (NodeId host = 0; host < fabric.topology().host_count(); ++host) {
    if (fabric.nic(host).config().endpoint != Endpoint::external) make(host);
  }
}

Hosts::~Hosts() {
  // Closing a packet socket waits for the kernel's next grace period, so they all wait together.
  std::vector<std::jthread> closers;
  for (auto* links : {&uplinks_, &ipoib_links_}) {
    for (auto& [id, uplink] : *links) {
      uplink.nic.host().set_stack(nullptr);
      uplink.nic.port(0).cable().set_mirror(nullptr);
      const int last_reference = dup(uplink.interface->descriptor());
      uplink.watch.reset();
      uplink.interface.reset();
      closers.emplace_back([last_reference] { close(last_reference); });
    }
  }
}

std::string Hosts::folder_of(NodeId host) const { return fmt::format("{}/{}", folder_, host + 1); }

Hosts::Uplink& Hosts::connect(std::map<NodeId, Uplink>& links, Nic& nic, const std::string& name,
                              Ipoib* ipoib) {
  // rxe sends its window at once, and has several queue pairs.
  constexpr unsigned ring_frames_for_kernel = 4096;
  Uplink& uplink =
      links
          .emplace(nic.number(), Uplink{nic, nic.config().endpoint == Endpoint::builtin
                                                 ? drivers_.open_kernel(name)
                                                 : drivers_.open_kernel(name, ring_frames_for_kernel)})
          .first->second;
  Interface& interface = *uplink.interface;
  uplink.watch = reactor_.watch(interface.descriptor(), [this, &nic, &interface, ipoib] {
    interface.receive(nic.packets(), [&](PacketPtr packet, std::optional<DropReason> fault) {
      arrivals_.push_back({&nic, std::move(packet), fault, ipoib});
    });
  });
  return uplink;
}

bool Hosts::send_to_kernel(const Uplink& uplink, Packet& packet) {
  if (TaskHost* tasks = hosts_.at(fabric_.topology().owner(uplink.nic.number())).tasks)
    supervisor_.stir(*tasks);
  return uplink.interface->send(packet);
}

void Hosts::attach_devices(Host& host) {
  VerbsHost& verbs = *host.verbs;
  verbs.set_editor(editor_);
  if (!host.network) return;
  std::vector<std::vector<std::string>> interfaces;
  for (const std::unique_ptr<Device>& device : verbs.devices()) {
    Nic& nic = device->nic();
    interfaces.push_back({device->interface()});
    if (!nic.infiniband()) continue;
    // rdma_cm takes the management network's addresses too.
    interfaces.back().push_back(fmt::format("eth{}", interfaces.size() - 1));
    Ipoib& ipoib = *host.ipoibs.emplace_back(std::make_unique<Ipoib>(
        *device, [this, &nic](Packet& frame) { send_to_kernel(ipoib_links_.at(nic.number()), frame); }));
    connect(ipoib_links_, nic, fmt::format("ipoib{}", nic.number() + 1), &ipoib);
  }
  in_namespace(host.network.get(), isolation_->network(), [&] {
    host.watch = std::make_unique<InterfaceWatch>(
        reactor_, interfaces, [this, &verbs](std::size_t index, const InterfaceState& state) {
          follow(verbs, *verbs.devices()[index], state);
        });
  });
}

void Hosts::follow(VerbsHost& host, Device& device, const InterfaceState& state) {
  Nic& nic = device.nic();
  const std::uint32_t changes = device.gid_changes();
  std::set<Gid> addresses;
  for (const Prefix& each : state.addresses) addresses.insert(each.address);
  device.set_addresses(addresses);
  if (nic.agent() != nullptr) nic.agent()->set_addresses({state.addresses.begin(), state.addresses.end()});
  if (device.gid_changes() != changes) host.refresh_gids(device);
  if (nic.infiniband()) return;
  const Bytes link_mtu = nic.port(0).link().mtu;
  device.set_interface(state.index, state.mtu != link_mtu ? std::optional(state.mtu) : std::nullopt);
  if (state.mtu > link_mtu)
    host.diagnose(fmt::format("{}'s MTU of {} is above link.mtu, so its IP packets of over {} bytes are lost",
                              device.interface(), state.mtu, link_mtu));
  if (std::exchange(were_up_.try_emplace(nic.number(), true).first->second, state.up) != state.up)
    host.change(device, {state.up ? "shutdown=off" : "shutdown=on"});
  const auto mirror = [this, &nic](Time /*at*/, const Packet& packet) {
    if (packet.kind != PacketKind::rdma) return;
    Packet copy = packet;
    copy.frame = nullptr;  // or it would be taken
    send_to_kernel(uplinks_.at(nic.number()), copy);
  };
  nic.port(0).cable().set_mirror(state.promiscuous ? Cable::Tap(mirror) : nullptr);
}

void Hosts::introduce(NodeId id, Host& host) {
  TaskHost tasks{.facts = facts_, .verbs = host.verbs.get()};
  tasks.facts.identity.host = id + 1;
  tasks.facts.built_in = host.verbs != nullptr;
  fabric_.topology().name(id).copy(tasks.facts.host_name.data(), tasks.facts.host_name.size() - 1);
  if (struct stat status{}; fstat(host.network.get(), &status) == 0) tasks.network_namespace = status.st_ino;
  host.tasks = &supervisor_.add_host(std::move(tasks));
}

void Hosts::make_network(NodeId id, Host& host) {
  const std::vector<NodeId> nics = fabric_.topology().nics_of(id);
  std::vector<HostNetwork> networks;
  for (const NodeId each : nics) {
    const Nic& nic = fabric_.nic(each);
    const auto index = static_cast<int>(networks.size());
    networks.push_back({fmt::format("eth{}", index), fmt::format("host{}", each + 1), nic.mac(),
                        fabric_.settings().addresses_of(each), nic.config().attachment.gateways,
                        nic.port(0).link().mtu, facts_.repeats, index});
  }
  for (std::size_t i = 0; i < nics.size() && fabric_.subnet() != nullptr; ++i) {
    const Ipv4 address = ipoib_address(fabric_.nic(nics[i]).address());
    networks.push_back({fmt::format("ib{}", i),
                        fmt::format("ipoib{}", nics[i] + 1),
                        mac_for(address),
                        {{mapped_address(address), 12}},
                        {},
                        Ipoib::largest_mtu,
                        networks[i].repeatable,
                        networks[i].nic,
                        true});
  }
  const NicConfig& config = fabric_.nic(id).config();
  if (config.endpoint == Endpoint::rxe_vm) {
    host.guest = std::make_unique<Guest>(entrance_to(id, isolation_->network()), networks.front(), config,
                                         guest_image_, folder_of(id));
  } else {
    host.network = make_host_network(networks, isolation_->network());
    host.ipc = make_ipc_namespace();
    fs::permissions(make_open_folder(folder_of(id) + "/dev/shm"), fs::perms::all | fs::perms::sticky_bit);
  }
  for (std::size_t i = 0; i < nics.size(); ++i) {
    const Uplink& uplink = connect(uplinks_, fabric_.nic(nics[i]), networks[i].fabric_interface);
    uplink.nic.host().set_stack([this, &uplink](Packet& packet) { return send_to_kernel(uplink, packet); });
  }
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
  // UCX draws its identifiers from this, and they decide which end of a connection makes it.
  const pid_t lab_number = facts_.repeats ? 0 : getpid();
  write_small_file(folder_of(id) + "/proc/sys/kernel/random/boot_id",
                   fmt::format("{:08x}-0000-4000-8000-{:012x}", id + 1, lab_number));
  fs::create_symlink("../../cpuinfo", folder_of(id) + "/proc/cpuinfo");
  if (nic.config().endpoint == Endpoint::builtin) {
    host.verbs = std::make_unique<VerbsHost>(fabric_, id, folder_of(id), isolation_ != nullptr);
    built_in_.push_back(host.verbs.get());
    attach_devices(host);
  }
  if (loopback_) {
    make_open_folder(folder_of(id) + "/etc");
    fs::create_symlink("../../etc/hosts", folder_of(id) + "/etc/hosts");
  }
  if (!host.guest) introduce(id, host);
  return hosts_.emplace(id, std::move(host)).first->second;
}

Entrance Hosts::entrance_to(NodeId node, int network) const {
  const std::string engine = fmt::format("/proc/{}", getpid());
  Entrance entrance{.host = fabric_.topology().name(node),
                    .lab_folder = registration_.folder(),
                    .fixed_addresses = facts_.repeats,
                    .environment = {{"WEFT_HOST", fabric_.topology().name(node)},
                                    {"WEFT_LAB", registration_.name()},
                                    {"WEFT_RUNTIME_DIR", fs::path(registration_.folder()).parent_path()}},
                    .defaults = mpi_defaults(registration_.folder(), loopback_.has_value())};
  if (loopback_) return entrance;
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
  require_rewritable_code();
  installed_file(channel::library_name + 1);
  found.preload = folder_ + channel::library_name;
  if (host.ipc) {
    found.ipc_namespace = fmt::format("/proc/{}/fd/{}", getpid(), host.ipc.get());
    found.shared_memory = folder_of(node) + "/dev/shm";
  }
  if (fabric_.subnet() != nullptr) {
    fs::create_directories(folder_of(node) + "/var/log");
    found.defaults["OSM_TMP_DIR"] = found.defaults["OSM_CACHE_DIR"] = folder_of(node) + "/var/log";
  }
  found.tools = library_folder() + "/tools";
  found.environment[channel::entry_variable] = fmt::format("{} {}", node + 1, slot);
  return found;
}

bool Hosts::ready() {
  return std::all_of(hosts_.begin(), hosts_.end(),
                     [](auto& entry) { return !entry.second.guest || entry.second.guest->has_booted(); });
}

bool Hosts::any_kernel_has_sent() const {
  return std::any_of(hosts_.begin(), hosts_.end(),
                     [this](const auto& entry) { return fabric_.nic(entry.first).host().kernel_has_sent(); });
}

void Hosts::pass_on(Nic& from, PacketPtr packet) {
  const Ipv4 wanted = arp_question(*packet).value_or(static_cast<Ipv4>(packet->destination_mac));
  const std::optional<NodeId> to = fabric_.topology().host_at(wanted);
  if (to && uplinks_.contains(*to)) send_to_kernel(uplinks_.at(*to), *packet);
  from.consume(std::move(packet));
}

void Hosts::count(const Arrival& arrival) {
  if (any_has_sent_ip_data(true)) return;
  std::uint64_t& sent = hosts_.at(fabric_.topology().owner(arrival.nic->number())).ip_bytes;
  sent += arrival.packet->network_bytes();
  most_ip_bytes_ = std::max(most_ip_bytes_, sent);
}

bool Hosts::any_has_sent_ip_data(bool beside_device) const {
  return most_ip_bytes_ >= (beside_device ? least_data_beside_device : least_data);
}

bool Hosts::deliver_frames() {
  const bool any = !arrivals_.empty();
  for (Arrival& arrival : arrivals_) {
    if (arrival.fault) {
      arrival.nic->port(0).drop(std::move(arrival.packet), *arrival.fault);
    } else if (arrival.ipoib != nullptr) {
      // Until one host uses it, none troubles the subnet manager.
      for (auto& [id, host] : hosts_) std::ranges::for_each(host.ipoibs, &Ipoib::join);
      count(arrival);
      arrival.ipoib->send(*arrival.packet);
      arrival.nic->consume(std::move(arrival.packet));
    } else if (arrival.nic->infiniband()) {
      pass_on(*arrival.nic, std::move(arrival.packet));
    } else {
      count(arrival);
      arrival.nic->host().send(std::move(arrival.packet));
    }
  }
  arrivals_.clear();
  return any;
}

std::vector<HostResult> Hosts::results() const {
  std::vector<HostResult> found;
  for (const auto& [id, host] : hosts_) {
    if (!host.verbs || !host.tasks->used) continue;
    HostResult& result =
        found.emplace_back(HostResult{fabric_.topology().name(id),
                                      host.verbs->bytes_sent(),
                                      host.tasks->tcp_bytes,
                                      {host.tasks->notices.begin(), host.tasks->notices.end()}});
    for (const auto& [program, bytes] : host.tasks->tcp_bytes_beside_verbs) {
      if (bytes >= least_data && bytes > result.rdma_bytes)
        result.notes.push_back(
            fmt::format("{} loaded a verbs library, but sent its data by TCP: {} bytes", program, bytes));
    }
  }
  return found;
}

void Hosts::count_overruns() {
  for (auto& [id, uplink] : uplinks_)
    uplink.nic.port(0).statistics().totals().drops[DropReason::missed] += uplink.interface->take_missed();
}

}  // namespace weft
