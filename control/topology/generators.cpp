#include "control/topology/generators.hpp"

namespace weft {
namespace {

/// Returns the first of them.
NodeId add_switches(Topology& topology, const std::string& prefix, std::int64_t count) {
  const NodeId first = topology.node_count();
  for (std::int64_t i = 1; i <= count; ++i) topology.add_switch(prefix + std::to_string(i));
  return first;
}

/// Adds the hosts and the switches that they hang on, and returns the first of those.
NodeId add_racks(Topology& topology, const std::string& prefix, std::int64_t racks, int hosts_per_rack,
                 int nics, const LinkConfig& link) {
  for (std::int64_t i = 1; i <= racks * hosts_per_rack; ++i) topology.add_host("h" + std::to_string(i));
  for (NodeId host = 0, hosts = topology.host_count(); host < hosts; ++host) {
    for (int nic = 1; nic < nics; ++nic) topology.add_nic(host);
  }
  const NodeId first = add_switches(topology, prefix, racks);
  for (NodeId host = 0; host < topology.host_count(); ++host)
    topology.add_link(host, first + topology.owner(host) / hosts_per_rack, link);
  return first;
}

}  // namespace

Topology star(int hosts, const LinkConfig& link, int nics) { return ring(1, hosts, link, nics); }

Topology leaf_spine(int leaves, int spines, int hosts_per_leaf, const LinkConfig& link, int nics) {
  Topology topology;
  const NodeId first_leaf = add_racks(topology, "leaf", leaves, hosts_per_leaf, nics, link);
  const NodeId first_spine = add_switches(topology, "spine", spines);
  for (int leaf = 0; leaf < leaves; ++leaf) {
    for (int spine = 0; spine < spines; ++spine)
      topology.add_link(first_leaf + leaf, first_spine + spine, link);
  }
  topology.finish();
  return topology;
}

Topology ring(int switches, int hosts_per_switch, const LinkConfig& link, int nics) {
  Topology topology;
  const NodeId first = add_racks(topology, "sw", switches, hosts_per_switch, nics, link);
  const int links = switches > 2 ? switches : switches - 1;
  for (int i = 0; i < links; ++i) topology.add_link(first + i, first + (i + 1) % switches, link);
  topology.finish();
  return topology;
}

Topology fat_tree(int k, const LinkConfig& link, int nics) {
  Topology topology;
  const int half = k / 2;
  const int per_tier = k * half;
  const NodeId first_edge = add_racks(topology, "edge", per_tier, half, nics, link);
  const NodeId first_agg = add_switches(topology, "agg", per_tier);
  const NodeId first_core = add_switches(topology, "core", per_tier / 2);
  for (int edge = 0; edge < per_tier; ++edge) {
    for (int i = 0; i < half; ++i)
      topology.add_link(first_edge + edge, first_agg + edge / half * half + i, link);
  }
  for (int agg = 0; agg < per_tier; ++agg) {
    for (int i = 0; i < half; ++i)
      topology.add_link(first_agg + agg, first_core + agg % half * half + i, link);
  }
  topology.finish();
  return topology;
}

}  // namespace weft
