#include "control/analysis/check.hpp"

#include "control/lab/document.hpp"
#include "labs.hpp"

namespace weft {
namespace {

using Kinds = std::set<std::string>;

Kinds found(const std::string& yaml, const Overrides& overrides = {}) {
  Kinds kinds;
  for (const Finding& finding : check_lab(parse_lab(yaml, "lab.yaml", overrides)))
    kinds.insert(std::string(to_string(finding.severity)) + " " + finding.kind);
  return kinds;
}

Kinds found_in(const std::string& example) {
  return found(read_text_file(WEFT_SOURCE "/topologies/deadlock/" + example + ".yaml"));
}

const std::string clos = "topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2}}\n";

TEST(Check, FindsNothingInASoundLabWithOrWithoutPfc) {
  EXPECT_EQ(found(clos), Kinds{});
  EXPECT_EQ(found(clos, {"switch.pfc=off"}), Kinds{});
  EXPECT_EQ(found(clos, {"switch.trust=pcp", "nic.pcp=3"}), Kinds{});
}

TEST(Check, FindsCyclesInRoutesPathsFloodsAndEvents) {
  EXPECT_EQ(found("topology: {ring: {switches: 5}}"), Kinds{"warning cyclic_dependency"});
  EXPECT_EQ(found("topology: {ring: {switches: 5}}", {"switch.pfc=off"}), Kinds{});
  EXPECT_EQ(found("topology: {ring: {switches: 5}}", {"switch.mode=bridged"}), Kinds{});
  EXPECT_EQ(found_in("routing-loop"), (Kinds{"warning cyclic_dependency", "warning routing_loop"}));
  for (const char* example : {"clos-bounce", "flooding"})
    EXPECT_TRUE(found_in(example).contains("warning cyclic_dependency")) << example;
  EXPECT_FALSE(found_in("flooding-cured").contains("warning cyclic_dependency"));
  EXPECT_TRUE(found(clos + "events: [{at: 1ms, route: {at: leaf2, to: h3, via: spine1}}]")
                  .contains("warning routing_loop"));
}

TEST(Check, FindsCyclesThatFailuresWouldMake) {
  // Two leaves that lose different spines reach each other by bouncing off the other two.
  const std::vector<Finding> two = check_lab(parse_lab(clos, "lab.yaml", {"topology.leaf_spine.leaves=4"}));
  ASSERT_EQ(two.size(), 1);
  EXPECT_TRUE(two[0].message.starts_with("if the links ")) << two[0].message;
  // A hub makes every way round this ring of five needless, until a spoke fails.
  const std::vector<Finding> one = check_lab(parse_lab(R"(
topology:
  hosts: [h1, h2, h3, h4, h5]
  switches: [a, b, c, d, e]
  links: [[h1, a], [h2, b], [h3, c], [h4, d], [h5, e], [a, b], [b, c], [c, d], [d, e], [e, a], [a, c], [a, d]]
)",
                                                       "lab.yaml"));
  ASSERT_EQ(one.size(), 1);
  EXPECT_TRUE(one[0].message.starts_with("if the link ")) << one[0].message;
}

TEST(Check, FindsTooLittleHeadroom) {
  EXPECT_EQ(found(clos, {"switch.pfc.headroom=20kB"}),
            Kinds{"error headroom"});  // the cable alone holds 25 kB
  EXPECT_EQ(found(clos, {"switch.pfc.headroom=50kB"}), Kinds{"warning headroom"});
  EXPECT_TRUE(found(clos, {"switch.buffer.size=100kB"}).contains("error headroom"));
  EXPECT_EQ(found(clos, {"switch.buffer.headroom_pool=130kB"}), Kinds{"warning headroom"});
}

TEST(Check, FindsEcnThresholdsThatPfcReachesFirst) {
  EXPECT_EQ(found(clos, {"switch.pfc.xoff=300kB"}), Kinds{"warning ecn_threshold"});
  EXPECT_EQ(found(clos, {"switch.buffer.shared=3MB"}), Kinds{"warning ecn_threshold"});
  EXPECT_EQ(found(clos, {"switch.pfc.xoff=500kB"}), Kinds{});
}

TEST(Check, FindsPrioritiesThatDisagreeAcrossALink) {
  for (const char* change :
       {"nodes.leaf1.pfc=off", "nodes.spine1.pfc.priorities=[4]", "nodes.h1.pfc.priorities=[4]",
        "nodes.leaf1.pfc.mode=link", "nodes.leaf1.dscp_map={26: 4}"}) {
    EXPECT_TRUE(found(clos, {change}).contains("error priority_mismatch")) << change;
  }
  EXPECT_EQ(found(clos, {"nic.dscp=0"}), Kinds{"warning priority_mismatch"});
}

}  // namespace
}  // namespace weft
