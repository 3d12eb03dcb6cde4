#include "labs.hpp"

namespace weft {
namespace {

/// The neighbours to which a switch sends a host's traffic.
std::vector<std::string> via(const Lab& lab, const std::string& at, const std::string& to,
                             const std::vector<std::size_t>& down = {}) {
  const Topology& topology = lab.topology;
  LinkStates up(topology.links().size(), true);
  for (const std::size_t link : down) up[link] = false;
  const NodeId node = topology.find(at);
  RouteTable table(0);
  table.replace(compute_routes(topology, up, lab.static_routes)[node]);
  std::vector<std::string> names;
  if (const Route* route = table.find(topology.address(topology.find(to)))) {
    for (const NextHop& hop : route->hops)
      names.push_back(topology.name(topology.port({node, hop.port}).peer.node));
  }
  return names;
}

using Names = std::vector<std::string>;
const std::string leaf_spine = "topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2}}\n";
constexpr std::size_t leaf2_to_spine1 = 6;

TEST(Routes, UseEveryShortestPathThatIsUp) {
  const Lab lab = parse_lab(leaf_spine, "lab.yaml");
  EXPECT_EQ(via(lab, "leaf1", "h2"), Names{"h2"});
  EXPECT_EQ(via(lab, "leaf1", "h3"), (Names{"spine1", "spine2"}));
  EXPECT_EQ(via(lab, "leaf1", "h3", {leaf2_to_spine1}), Names{"spine2"});
  EXPECT_EQ(via(lab, "leaf1", "h3", {2}), Names{});
}

TEST(Routes, AStaticRouteWinsEvenOverAConnectedOneWhileItsLinkIsUp) {
  const Lab lab = parse_lab(leaf_spine + "routing: {static: [{at: leaf2, to: h3, via: spine1}]}", "lab.yaml");
  EXPECT_EQ(via(lab, "leaf2", "h3"), Names{"spine1"});
  EXPECT_EQ(via(lab, "leaf2", "h4"), Names{"h4"});
  EXPECT_EQ(via(lab, "leaf2", "h3", {leaf2_to_spine1}), Names{"h3"});
}

TEST(Routes, AFatTreeHasTheSizeAndPathsOfItsArithmetic) {
  const Lab lab = parse_lab("topology: {fat_tree: {k: 8}}", "lab.yaml");
  EXPECT_EQ(lab.topology.host_count(), 8 * 8 * 8 / 4);
  EXPECT_EQ(lab.topology.node_count() - lab.topology.host_count(), 5 * 8 * 8 / 4);
  EXPECT_EQ(lab.topology.links().size(), 3 * 128);
  EXPECT_EQ(via(lab, "edge1", "h128").size(), 4);
  EXPECT_EQ(via(lab, "agg1", "h128").size(), 4);
  EXPECT_EQ(via(lab, "core1", "h128"), Names{"agg29"});
}

}  // namespace
}  // namespace weft
