#include <fmt/core.h>

#include <cmath>

#include "emul/lab/emulation.hpp"
#include "emul/report/results.hpp"
#include "emul/report/trace.hpp"
#include "labs.hpp"

namespace weft {
namespace {

const std::string eight_flows = R"(
topology: {leaf_spine: {leaves: 2, spines: 8, hosts_per_leaf: 8}}
traffic: [{from: h1, to: h9, size: 4kB}, {from: h2, to: h10, size: 4kB}, {from: h3, to: h11, size: 4kB},
          {from: h4, to: h12, size: 4kB}, {from: h5, to: h13, size: 4kB}, {from: h6, to: h14, size: 4kB},
          {from: h7, to: h15, size: 4kB}, {from: h8, to: h16, size: 4kB}]
)";

const std::string permutation = R"(
topology: {leaf_spine: {leaves: 4, spines: 8, hosts_per_leaf: 8}}
duration: 2ms
traffic: [{pattern: permutation}]
)";

int uplinks_used(const Json& results) {
  int used = 0;
  for (int port = 9; port <= 16; ++port)
    used += port_of(results, fmt::format("leaf1:{}", port))["tx_data_packets"] > 0 ? 1 : 0;
  return used;
}

double mean_goodput(const Json& results) { return real(results["statistics"]["mean_goodput_gbps"]); }

TEST(Balance, EcmpCollidesAsBallsInBinsDo) {
  constexpr int seeds = 300;
  double used = 0;
  for (int seed = 1; seed <= seeds; ++seed)
    used += uplinks_used(run(eight_flows, {fmt::format("seed={}", seed)}));
  // One draw has a deviation of 0.9, so this is three of the mean's.
  EXPECT_NEAR(used / seeds, 8 * (1 - std::pow(7.0 / 8, 8)), 0.16);
}

TEST(Balance, TheHashReadsOnlyTheChosenFields) {
  const std::string many = "traffic=[{from: h1, to: h9, size: 1MB, qps: 128}]";
  EXPECT_EQ(uplinks_used(run(eight_flows, {many, "routing.hash=[source, destination]"})), 1);
  EXPECT_EQ(uplinks_used(run(eight_flows, {many, "routing.hash=[source, destination, qp]"})), 8);
}

TEST(Balance, AFlowUnderWayFollowsANewRouteOrANewWayOfBalancing) {
  const std::string one = "traffic=[{from: h1, to: h9, size: 2MB}]";
  EXPECT_EQ(uplinks_used(run(eight_flows, {one})), 1);
  EXPECT_EQ(uplinks_used(run(eight_flows, {one, "events=[{at: 20us, set: {routing.balance: spray}}]"})), 8);
  const Json moved = run(eight_flows, {one,
                                       "events=[{at: 20us, route: {at: leaf1, to: h9, via: spine1}},"
                                       " {at: 40us, route: {at: leaf1, to: h9, via: spine2}},"
                                       " {at: 60us, route: {at: leaf1, to: h9, via: spine3}}]"});
  // A packet takes 334 ns, so 20 us bring at least 59.
  for (const char* uplink : {"leaf1:9", "leaf1:10", "leaf1:11"})
    EXPECT_GE(port_of(moved, uplink)["tx_data_packets"], 59);
}

TEST(Balance, AdaptiveRoutingAndSprayingFillAPermutationWhereEcmpDoesNot) {
  EXPECT_LT(mean_goodput(run(permutation)), 80);
  for (const char* fabric : {"fabric=roce", "fabric=infiniband"}) {
    for (const char* balance : {"routing.balance=adaptive", "routing.balance=spray"})
      EXPECT_GT(mean_goodput(run(permutation, {fabric, balance})), 90) << fabric << " " << balance;
  }
}

// Long flows at line rate show whether each keeps to one path. A fat tree does not block, and headers
// leave 98.
TEST(Balance, AdaptiveRoutingFillsThreeTiersBecauseItSortsQueuesIntoBands) {
  constexpr const char* fat_tree = R"(
topology: {fat_tree: {k: 6}}
routing: {balance: adaptive}
nic: {congestion_control: none}
traffic: [{pattern: permutation, size: 20MB}]
)";
  const Json banded = run(fat_tree);
  EXPECT_GT(mean_goodput(banded), 93);
  EXPECT_EQ(banded["totals"]["retransmits"], 0);
  EXPECT_EQ(banded["totals"]["pauses"], 0);
  EXPECT_LT(mean_goodput(run(fat_tree, {"routing.adaptive_band=0"})), 90);
}

// The uplinks can carry all that is offered, so their queues stay in the lowest bands.
TEST(Balance, WeightsDoNotWidenAdaptiveRoutingsBands) {
  const Json results =
      run(permutation, {"routing={weighted: on, balance: adaptive}", "nic.congestion_control=none"});
  for (int port = 9; port <= 16; ++port)
    EXPECT_LT(port_of(results, fmt::format("leaf1:{}", port))["priorities"]["3"]["peak_queue_bytes"],
              3 * 16'000);
}

TEST(Balance, SprayingOntoGoBackNSuffers) {
  const Json results = run(permutation, {"routing.balance=random", "nic.recovery=go_back_n"});
  EXPECT_LT(mean_goodput(results), 50);
  EXPECT_GT(results["totals"]["retransmits"], 1000);
  EXPECT_EQ(results["totals"]["drops"], 0);
}

TEST(Balance, AFlowletMovesOnlyAfterAGap) {
  const auto used = [](const char* rate) {
    return uplinks_used(
        run(eight_flows, {"routing.balance=flowlet",
                          fmt::format("traffic=[{{from: h1, to: h9, size: 1MB, rate: {}}}]", rate)}));
  };
  // A packet every 3.3 us, or every 33, against a gap of 16.
  EXPECT_EQ(used("10G"), 1);
  EXPECT_EQ(used("1G"), 8);
}

TEST(Balance, WeightsFollowTheCapacityThatAFailureLeavesFurtherOn) {
  const std::string lab = R"(
topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 1, links_per_spine: 2}}
events: [{at: 0us, link_down: ["leaf2:2", spine1]}]
traffic: [{from: h1, to: h2, size: 4MB, qps: 2000, start: 2ms}]
)";
  const auto share = [&lab](const char* weighted) {
    const Json results = run(lab, {weighted});
    return (real(port_of(results, "leaf1:2")["tx_data_packets"]) +
            real(port_of(results, "leaf1:3")["tx_data_packets"])) /
           2000;
  };
  EXPECT_NEAR(share("routing.weighted=off"), 1.0 / 2, 0.035);
  EXPECT_NEAR(share("routing.weighted=on"), 1.0 / 3, 0.035);
  EXPECT_NEAR(share("routing={weighted: on, balance: adaptive}"), 1.0 / 3, 0.035);
}

TEST(Trace, NamesThePathThatTheFlowTakesAndLeavesNoMark) {
  for (const char* change : {"seed=1", "seed=2", "seed=3", "fabric=infiniband"}) {
    const Overrides overrides{change, "traffic=[{from: h1, to: h9, size: 40kB}]"};
    const Lab lab = ideal_lab(eight_flows, overrides);
    Emulation emulation(lab);
    emulation.boot();
    emulation.begin();
    const Json rows = trace_path(emulation.fabric(), "h1", "h9", 0, 2);
    ASSERT_EQ(rows.size(), 5);
    EXPECT_EQ(rows[4]["why"], "delivered");
    const Json results = json_of(make_results(emulation, emulation.run_freely()));
    EXPECT_EQ(port_of(results, "leaf1:" + rows[1]["out"].get<std::string>())["tx_data_packets"], 10);
    EXPECT_EQ(results["ports"], run(eight_flows, overrides)["ports"]);
    EXPECT_TRUE(results["passed"]);
  }
}

TEST(Trace, FollowsALoopUntilTheTtlRunsOut) {
  const Lab lab = ideal_lab(
      eight_flows, {"routing.static=[{at: leaf1, to: h9, via: spine1}, {at: spine1, to: h9, via: leaf1}]"});
  Emulation emulation(lab);
  const Json rows = trace_path(emulation.fabric(), "h1", "h9", 0, 2);
  EXPECT_EQ(rows.size(), 1 + 64);
  EXPECT_EQ(rows.back()["why"], "dropped: the TTL ran out");
}

}  // namespace
}  // namespace weft
