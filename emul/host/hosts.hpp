#pragma once

#include "control/api/registry.hpp"
#include "dataplane/port/interface.hpp"
#include "emul/host/entrance.hpp"
#include "emul/host/isolation.hpp"
#include "emul/lab/fabric.hpp"
#include "emul/verbs/device.hpp"

namespace weft {

/// The preload library, found from where the running program is.
std::string preload_path();

/// The hosts on which programs can run: for each a network namespace, whose eth0 leads to the
/// host's NIC in the fabric, and an RDMA device.
class Hosts : Pinned {
 public:
  Hosts(Fabric& fabric, const Isolation& isolation, Dpdk& dpdk, Reactor& reactor,
        const Registration& registration);
  ~Hosts();

  /// Makes the host if it does not exist yet. `slot` numbers the programs that run on it.
  Entrance entrance(NodeId host, std::uint32_t slot);
  Device& device(NodeId host) { return *make(host).device; }
  const std::vector<Device*>& devices() const { return devices_; }

  /// Gives the NICs the frames that the hosts' kernels have sent. Returns whether there were any.
  bool deliver_frames();
  /// Brings the counters up to date with what the kernel dropped before the engine saw it.
  void count_overruns();

 private:
  struct Host {
    Descriptor network;
    std::unique_ptr<Interface> interface;
    Reactor::Subscription watch;
    std::unique_ptr<Device> device;
  };
  struct Arrival {
    Nic* nic;
    PacketPtr packet;
    std::optional<DropReason> fault;
  };

  Host& make(NodeId id);
  std::string folder_of(NodeId host) const;

  Fabric& fabric_;
  const Isolation& isolation_;
  Reactor& reactor_;
  const Registration& registration_;
  InterfaceOpener opener_;
  std::string preload_;
  std::uint64_t tsc_khz_;
  std::map<NodeId, Host> hosts_;
  std::vector<Device*> devices_;
  /// Frames wait here until fabric time has caught up with the moment they were sent.
  std::vector<Arrival> arrivals_;
};

}  // namespace weft
