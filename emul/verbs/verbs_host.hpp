#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "control/api/reactor.hpp"
#include "dataplane/port/descriptor.hpp"
#include "emul/lab/fabric.hpp"
#include "emul/verbs/cm_ports.hpp"
#include "emul/verbs/device.hpp"
#include "emul/verbs/sysfs.hpp"

namespace weft {

class Process;

/// What the machine lets programs see.
struct HostTraits {
  std::uint64_t tsc_khz = 0;
  /// Where the cycle counter cannot be trapped, programs' clocks run this much slower than the real ones.
  double clock_slowdown = 0;
  /// Without namespaces, a host has no network interfaces of its own.
  bool own_network = true;
};

/// The RDMA side of a host's kernel: its devices, the files by which programs find them, and the
/// socket on which programs' preload libraries reach them.
class VerbsHost : Pinned {
 public:
  /// `root` is the host's folder.
  VerbsHost(Fabric& fabric, NodeId host, Reactor& reactor, const std::string& root, const HostTraits& traits);
  ~VerbsHost();

  Fabric& fabric() const { return fabric_; }
  /// The first NIC, which has the host's name.
  Nic& node() const { return devices_.front()->nic(); }
  Clock& clock() const { return node().clock(); }
  Reactor& reactor() const { return reactor_; }
  const HostTraits& traits() const { return traits_; }
  const std::vector<std::unique_ptr<Device>>& devices() const { return devices_; }
  Device* device_with(Gid gid) const;
  CmPorts& ports() { return ports_; }

  /// Forgets the processes that have ended, and serves the pages of the rest.
  void serve();
  const std::vector<std::unique_ptr<Process>>& processes() const { return processes_; }

  /// While held, what programs post stays in their queues.
  void hold_sends(bool held);
  bool sends_held() const { return sends_held_; }
  void note_send(std::uint32_t slot) { senders_.insert(slot); }
  /// The slots of the programs that have posted work.
  const std::set<std::uint32_t>& senders() const { return senders_; }

  /// Reports call a slot's queue pairs by this name.
  void name_slot(std::uint32_t slot, const std::string& name) { slot_names_[slot] = name; }
  std::string slot_name(std::uint32_t slot) const {
    return slot_names_.contains(slot) ? slot_names_.at(slot) : "";
  }

 private:
  void accept_process();
  void refresh_files();

  Fabric& fabric_;
  Reactor& reactor_;
  HostTraits traits_;
  bool sends_held_ = false;
  std::set<std::uint32_t> senders_;
  std::map<std::uint32_t, std::string> slot_names_;
  CmPorts ports_;
  std::vector<std::unique_ptr<Device>> devices_;
  Sysfs files_;
  std::vector<std::unique_ptr<Process>> processes_;
  Descriptor listener_;
  Descriptor refresher_;
  std::array<Reactor::Subscription, 2> watches_;
};

}  // namespace weft
