#include "emul/study/diagnosis.hpp"

#include <fmt/core.h>

#include <map>
#include <numeric>

#include "control/lab/quantity.hpp"
#include "dataplane/core/counters.hpp"
#include "emul/report/table.hpp"

namespace weft {
namespace {

std::string cable_of(const Json& port) {
  const std::string near = cell_text(port["node"]) + ":" + cell_text(port["port"]);
  const std::string far = cell_text(port["peer"]) + ":" + cell_text(port["peer_port"]);
  return std::min(near, far) + " - " + std::max(near, far);
}

/// What keeps RDMA that leaves by this port from being lossless at the far end, if anything.
std::string gap_in_pfc(const Lab& lab, PortId sender) {
  const PortId receiver = lab.topology.port(sender).peer;
  const Priority priority = lab.classifier_at(receiver).of(lab.nic_defaults.dscp, lab.nic_defaults.pcp);
  if (!contains(lab.pause_at(receiver).lossless(), priority))
    return fmt::format("PFC is missing on {} for priority {}", lab.topology.name(receiver.node), priority);
  if (!contains(lab.pause_at(sender).obeyed(), priority))
    return fmt::format("PFC is missing on {} for priority {}", lab.topology.name(sender.node), priority);
  return {};
}

}  // namespace

std::vector<std::string> odd_links(const Topology& topology, const Json& results) {
  const std::vector<int> tiers = tiers_of(topology);
  const auto tier_of = [&](const Json& port) {
    return tiers[topology.find(port["node"])] + tiers[topology.find(port["peer"])];
  };
  std::map<int, std::map<double, int>> rates;
  for (const Json& port : results["ports"]) ++rates[tier_of(port)][port["rate_gbps"]];
  std::set<std::string> found;
  for (const Json& port : results["ports"]) {
    const std::map<double, int>& seen = rates[tier_of(port)];
    const double usual = std::max_element(seen.rbegin(), seen.rend(), [](const auto& a, const auto& b) {
                           return a.second < b.second;
                         })->first;
    if (port["up"] == false) found.insert(fmt::format("the link {} is down", cable_of(port)));
    if (port["rate_gbps"] < usual) {
      found.insert(fmt::format("the link {} came up at {}, where its tier has {}", cable_of(port),
                               format_rate({port["rate_gbps"].get<double>() * 1e9}),
                               format_rate({usual * 1e9})));
    }
  }
  return {found.begin(), found.end()};
}

std::vector<std::string> lossy_cables(const Json& results) {
  std::map<std::string, std::pair<Count, Count>> cables;
  for (const Json& port : results["ports"]) {
    auto& [lost, sent] = cables[cable_of(port)];
    lost += port["drops"].value("link_loss", Count{0}) + port["link_errors"].get<Count>();
    sent += port["tx_packets"].get<Count>();
  }
  std::vector<std::string> found;
  for (const auto& [cable, counts] : cables) {
    if (counts.first > 0)
      found.push_back(fmt::format("the cable {} lost {} of {} frames", cable, counts.first, counts.second));
  }
  return found;
}

std::vector<std::string> overflows(const Lab& lab, const Json& results) {
  const Topology& topology = lab.topology;
  std::map<std::string, Count> causes;
  for (const Json& port : results["ports"]) {
    const PortId id = topology.find_ports(cell_text(port["node"]) + ":" + cell_text(port["port"])).front();
    if (const Count count = port["drops"].value("headroom", Count{0}); count > 0) {
      const std::string gap = gap_in_pfc(lab, topology.port(id).peer);
      causes[gap.empty() ? "the headroom of " + topology.name(id) + " is too small" : gap] += count;
    }
    if (const Count count =
            port["drops"].value("buffer_full", Count{0}) + port["drops"].value("wred", Count{0});
        count > 0) {
      std::string gap;
      for (const PortId ingress : topology.ports(id.node))
        gap = gap.empty() ? gap_in_pfc(lab, topology.port(ingress).peer) : gap;
      causes[gap.empty() ? "the queue of " + topology.name(id) + " is lossy" : gap] += count;
    }
  }
  std::vector<std::string> found;
  found.reserve(causes.size());
  for (const auto& [cause, count] : causes)
    found.push_back(fmt::format("{}, which cost {} packets", cause, count));
  return found;
}

}  // namespace weft
