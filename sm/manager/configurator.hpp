#pragma once

#include "sm/manager/policy.hpp"

namespace weft {

/// Brings a subnet that has been discovered into the state that the policy asks for. It remembers
/// what it has written, and sends only the differences.
class Configurator : Pinned {
 public:
  Configurator(Batch& batch, const Policy& policy) : batch_(batch), policy_(policy) {}

  /// These are the steps, in order. Each needs the batch to have finished the one before.
  void assign_lids(FoundSubnet& found, Guid own);
  void write_routes(FoundSubnet& found);
  void move_ports(FoundSubnet& found, PortState to);
  void control_congestion(const FoundSubnet& found);

  void write_group(const FoundSubnet& found, const std::map<Lid, std::set<Guid>>& groups, Lid changed);

  /// Another manager may have written meanwhile.
  void forget() { written_.clear(); }
  /// What was written into a switch's table, by block.
  std::map<std::uint32_t, SmpData> lid_table_of(Guid guid) const;

 private:
  void set_port(FoundNode& node, std::size_t port, SmpData wanted);
  void set_tables(Guid guid, const FoundNode& node, std::uint32_t port, Guid adapter);
  void write(Guid guid, const FoundNode& node, std::uint16_t attribute, std::uint32_t modifier,
             const SmpData& data);
  void write_adaptive(Guid guid, const FoundNode& node, const SwitchRoutes& routes,
                      const std::vector<Lid>& lids, std::size_t top);

  Batch& batch_;
  const Policy& policy_;
  /// Kept for nodes that have gone, so that they return with the same one.
  std::map<Guid, Lid> lids_;
  std::map<std::tuple<Guid, std::uint16_t, std::uint32_t>, SmpData> written_;
  bool controlling_ = false;
  bool adapting_ = false;
};

}  // namespace weft
