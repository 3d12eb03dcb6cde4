#pragma once

#include "control/api/registry.hpp"
#include "dataplane/port/drivers.hpp"
#include "emul/boundary/supervisor.hpp"
#include "emul/host/guest.hpp"
#include "emul/host/interface_watch.hpp"
#include "emul/host/isolation.hpp"
#include "emul/host/loopback.hpp"
#include "emul/lab/fabric.hpp"
#include "emul/report/outcome.hpp"
#include "emul/verbs/ipoib.hpp"
#include "emul/verbs/verbs_host.hpp"

namespace weft {

/// The hosts on which programs can run: for each a network namespace, whose eth0 leads to the
/// host's NIC in the fabric, and an RDMA device; or a guest that has both.
class Hosts : Pinned {
 public:
  /// Without `isolation`, hosts have RDMA devices alone, and share the machine's loopback interface.
  Hosts(Fabric& fabric, Scheduler& scheduler, const Isolation* isolation, Drivers& drivers, Reactor& reactor,
        const Registration& registration, std::string guest_image, bool real_pace,
        std::function<void(const Edit&)> editor);
  ~Hosts();

  /// Makes the host if it does not exist yet. `slot` numbers the programs that run on it. A switch
  /// stands for the engine's own namespace, where the links with `wire: veth` are.
  Entrance entrance(NodeId node, std::uint32_t slot);
  /// Null unless the host's endpoint is the built-in one.
  VerbsHost* verbs(NodeId host) { return make(host).verbs.get(); }
  /// How often a host's programs have begun to listen on TCP ports. Not for guests.
  std::uint64_t listens(NodeId host) { return make(host).tasks->listens; }
  /// Null unless it is rxe-vm.
  const Guest* guest(NodeId host) { return make(host).guest.get(); }
  /// Whether all guests have booted.
  bool ready();
  bool any_kernel_has_sent() const;
  /// Whether a host has sent more by IP, across the fabric, than setting up takes.
  bool any_has_sent_ip_data(bool beside_device) const;
  /// Whether the hosts' RDMA ports are active, as on Ethernet they are from the start.
  bool ports_active() const { return fabric_.subnet() == nullptr || fabric_.subnet()->hosts_active(); }
  /// A program has just been started on a host.
  void expect(pid_t process, NodeId host, std::uint32_t slot) {
    supervisor_.expect(process, {fabric_.topology().owner(host) + 1, slot});
  }
  Supervisor& supervisor() { return supervisor_; }
  const std::vector<VerbsHost*>& built_in() const { return built_in_; }

  /// Gives the NICs the frames that the hosts' kernels have sent. Returns whether there were any.
  bool deliver_frames();
  /// For each host on which a process has run.
  std::vector<HostResult> results() const;
  /// Brings the counters up to date with what the kernel dropped before the engine saw it.
  void count_overruns();

 private:
  struct Uplink {
    Nic& nic;
    std::unique_ptr<Interface> interface;
    Reactor::Subscription watch;
  };
  struct Host {
    Descriptor network;
    Descriptor ipc;
    std::unique_ptr<VerbsHost> verbs;
    std::unique_ptr<Guest> guest;
    TaskHost* tasks = nullptr;
    std::unique_ptr<InterfaceWatch> watch;
    std::vector<std::unique_ptr<Ipoib>> ipoibs;
    std::uint64_t ip_bytes = 0;
  };
  struct Arrival {
    Nic* nic;
    PacketPtr packet;
    std::optional<DropReason> fault;
    Ipoib* ipoib;  // if it came from ib0
  };

  Host& make(NodeId id);
  void make_network(NodeId id, Host& host);
  void introduce(NodeId id, Host& host);
  bool send_to_kernel(const Uplink& uplink, Packet& packet);
  Uplink& connect(std::map<NodeId, Uplink>& links, Nic& nic, const std::string& interface,
                  Ipoib* ipoib = nullptr);
  void attach_devices(Host& host);
  /// Has a device follow what its host has done to its interfaces.
  void follow(VerbsHost& host, Device& device, const InterfaceState& state);
  /// Beside an InfiniBand fabric, hosts' Ethernet is a management network that takes no time.
  void pass_on(Nic& from, PacketPtr packet);
  void count(const Arrival& arrival);
  std::string folder_of(NodeId host) const;
  Entrance entrance_to(NodeId node, int network) const;

  Fabric& fabric_;
  const Isolation* isolation_;
  std::optional<Loopback> loopback_;
  Reactor& reactor_;
  const Registration& registration_;
  Drivers& drivers_;
  std::string guest_image_;
  /// What programs need of the lab's folder, as whatever user they run.
  std::string folder_;
  channel::Facts facts_;
  std::map<NodeId, Uplink> uplinks_;
  std::map<NodeId, Uplink> ipoib_links_;
  std::function<void(const Edit&)> editor_;
  std::map<NodeId, bool> were_up_;
  std::map<NodeId, Host> hosts_;
  std::vector<VerbsHost*> built_in_;
  /// Frames wait here until fabric time has caught up with the moment they were sent.
  std::vector<Arrival> arrivals_;
  std::uint64_t most_ip_bytes_ = 0;  // of one host, until that is enough
  Supervisor supervisor_;
};

}  // namespace weft
