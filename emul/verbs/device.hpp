#pragma once

#include <map>
#include <string>

#include "emul/cm/manager.hpp"
#include "emul/lab/fabric.hpp"
#include "emul/verbs/abi.hpp"

namespace weft {

class CmPorts;

/// One NIC as programs see it: a soft-RoCE device with one port.
class Device : Pinned {
 public:
  struct GidEntry {
    IpAddress address;
    /// Version 1 entries hold their places in a vendor's table, and cannot be used.
    bool version_2 = true;
  };

  Device(Fabric& fabric, NodeId nic, std::string name, std::string interface, CmPorts& ports);

  Nic& nic() const { return nic_; }
  const std::string& name() const { return name_; }
  const std::string& interface() const { return interface_; }
  cm::Manager& connections() { return connections_; }

  const std::vector<GidEntry>& gids() const { return gids_; }
  std::optional<std::uint8_t> index_of(Gid gid) const;
  /// These throw a Refusal, with a hint, for what the fabric cannot carry.
  Path checked_path(const ib_uverbs_qp_dest& destination) const;
  static Ipv4 checked_group(Gid gid);

  void set_membership(Ipv4 group, std::uint32_t qp, bool member);

  /// Each of a host's programs draws from a range of its own, so that the numbers, and with them
  /// the ECMP paths, do not depend on which program gets there first.
  std::uint32_t new_qp_number(std::uint32_t slot);

  std::uint64_t guid() const { return guid_for(nic_.mac()); }
  ibv_mtu active_mtu() const;
  /// As ibv_rate numbers them.
  std::uint8_t rate_code() const;
  ib_uverbs_query_device_resp attributes() const;
  ib_uverbs_query_port_resp port_attributes() const;

 private:
  Fabric& fabric_;
  Nic& nic_;
  std::string name_;
  std::string interface_;
  std::vector<GidEntry> gids_;
  std::map<std::uint32_t, std::uint32_t> qps_made_;  // by slot
  cm::Manager connections_;
};

}  // namespace weft
