#pragma once

#include <map>
#include <set>

#include "control/api/reactor.hpp"
#include "dataplane/core/error.hpp"
#include "dataplane/port/descriptor.hpp"
#include "emul/nic/nic.hpp"
#include "emul/verbs/abi.hpp"

namespace weft {

class Process;

/// A host's built-in soft-RoCE device: the files by which libibverbs finds it, and the socket on
/// which programs' preload libraries reach it.
class Device : Pinned {
 public:
  static constexpr std::uint8_t ipv4_gid_index = 1;

  /// `root` is the host's folder.
  Device(Nic& nic, Reactor& reactor, const std::string& root, std::uint64_t tsc_khz);
  ~Device();

  Nic& nic() const { return nic_; }
  Reactor& reactor() const { return reactor_; }
  std::uint64_t tsc_khz() const { return tsc_khz_; }

  /// Forgets the processes that have ended, and serves the pages of the rest.
  void serve();
  const std::vector<std::unique_ptr<Process>>& processes() const { return processes_; }

  /// While held, what programs post stays in their queues.
  void hold_sends(bool held);
  bool sends_held() const { return sends_held_; }
  void note_send(std::uint32_t slot) { senders_.insert(slot); }
  /// The slots of the programs that have posted work.
  const std::set<std::uint32_t>& senders() const { return senders_; }

  /// Each of a host's programs draws from a range of its own, so that the numbers, and with them
  /// the ECMP paths, do not depend on which program gets there first.
  std::uint32_t new_qp_number(std::uint32_t slot);
  /// Reports call a slot's queue pairs by this name.
  void name_slot(std::uint32_t slot, const std::string& name) { slot_names_[slot] = name; }
  std::string slot_name(std::uint32_t slot) const {
    return slot_names_.contains(slot) ? slot_names_.at(slot) : "";
  }

  std::uint64_t guid() const;
  ibv_mtu active_mtu() const;
  ib_uverbs_query_device_resp attributes() const;
  ib_uverbs_query_port_resp port_attributes() const;

 private:
  void accept_process();

  Nic& nic_;
  Reactor& reactor_;
  std::uint64_t tsc_khz_;
  bool sends_held_ = false;

  std::set<std::uint32_t> senders_;
  std::map<std::uint32_t, std::string> slot_names_;
  std::map<std::uint32_t, std::uint32_t> qps_made_;  // by slot
  std::vector<std::unique_ptr<Process>> processes_;
  Descriptor listener_;
  Reactor::Subscription watch_;
};

}  // namespace weft
