#include "control/lab/lab.hpp"

namespace weft {
namespace {

template <typename Key, typename Config>
const Config& exception_or(const std::map<Key, Config>& exceptions, const Key& key, const Config& usual) {
  const auto found = exceptions.find(key);
  return found != exceptions.end() ? found->second : usual;
}

}  // namespace

const SwitchConfig& Lab::switch_config(NodeId node) const { return exception_or(switch_exceptions, node, switch_defaults); }

SwitchPortConfig Lab::port_config(PortId port) const {
  return {topology.link_at(port), exception_or(port_exceptions, port, switch_config(port.node))};
}

std::vector<SwitchPortConfig> Lab::port_configs(NodeId node) const {
  std::vector<SwitchPortConfig> configs;
  for (const PortId port : topology.ports(node)) configs.push_back(port_config(port));
  return configs;
}

const NicConfig& Lab::nic_config(NodeId host) const { return exception_or(nic_exceptions, host, nic_defaults); }

}  // namespace weft
