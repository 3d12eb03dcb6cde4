#pragma once

#include "sm/manager/configurator.hpp"

namespace weft {

/// Subnet administration: the master's answers to questions about the subnet, and its multicast groups.
class Administration : Pinned {
 public:
  /// `found` is the subnet as last configured, and `managers` their SMInfo.
  Administration(MadPort& port, const Policy& policy, const FoundSubnet& found,
                 const std::map<Guid, SmpData>& managers, Configurator& configurator, Batch& batch);

  /// After the subnet has changed.
  void rewrite_groups();

 private:
  using Record = std::vector<std::uint8_t>;
  struct Group {
    Record record;
    std::map<Guid, std::uint8_t> join_states;
  };

  void serve(const Mad& request, const MadAddress& from);
  void change_membership(const Mad& request, const MadAddress& from);
  std::map<Lid, std::set<Guid>> receivers() const;

  // records.cpp
  /// Nothing for an attribute that is not kept.
  std::optional<std::vector<Record>> records_for(const Mad& request) const;
  std::vector<Record> records_of(std::uint16_t attribute, Guid guid, const FoundNode& node) const;
  std::vector<Record> paths_for(const Mad& request) const;

  const Policy& policy_;
  const FoundSubnet& found_;
  const std::map<Guid, SmpData>& managers_;
  Configurator& configurator_;
  Batch& batch_;
  std::map<Gid, Group> groups_;
  MadClient client_;
};

}  // namespace weft
