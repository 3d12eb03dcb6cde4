#include <fmt/core.h>

#include "control/lab/document.hpp"
#include "labs.hpp"

namespace weft {
namespace {

std::string example(const std::string& name) {
  return read_text_file(WEFT_SOURCE "/topologies/deadlock/" + name + ".yaml");
}

bool loop_locks(int switches, double link_gbps, int ttl, double injected_gbps) {
  std::string routes;
  for (int i = 1; i <= switches; ++i)
    routes += fmt::format("{{at: sw{}, to: h2, via: sw{}}},", i, i % switches + 1);
  return run(example("routing-loop"),
             {fmt::format("topology.ring.switches={}", switches), fmt::format("link.rate={}G", link_gbps),
              "routing.static=[" + routes + "]", fmt::format("traffic.0.ttl={}", ttl),
              fmt::format("traffic.0.rate={}G", injected_gbps)})["totals"]["deadlocks"] > 0;
}

TEST(Deadlock, ALoopLocksAboveNTimesBOverTtl) {
  for (const auto& [switches, gbps, ttl] : std::vector<std::tuple<int, double, int>>{
           {2, 40, 16}, {2, 40, 32}, {2, 100, 16}, {3, 40, 24}, {4, 25, 32}, {3, 100, 64}, {5, 10, 40}}) {
    const double boundary = switches * gbps / ttl;
    EXPECT_FALSE(loop_locks(switches, gbps, ttl, 0.9 * boundary)) << switches << " " << gbps << " " << ttl;
    EXPECT_TRUE(loop_locks(switches, gbps, ttl, 1.1 * boundary)) << switches << " " << gbps << " " << ttl;
  }
}

TEST(Deadlock, TheRingsCycleItsMakersAndItsVictimAreNamed) {
  const Json results = run(example("ring-four-flows"));
  const Json& deadlock = results["deadlocks"].at(0);
  EXPECT_EQ(deadlock["cycle"], Json::array({"sw1:3", "sw2:4", "sw3:4", "sw4:4"}));
  EXPECT_EQ(deadlock["flows"], Json::array({"a", "b", "c", "d"}));
  EXPECT_EQ(deadlock["victims"], Json::array({"bystander"}));
  EXPECT_EQ(deadlock["priority"], 3);
  EXPECT_EQ(results["ending"], "deadlock");
  EXPECT_FALSE(run(example("ring-four-flows"), {"allow=[unfinished_flows]"})["passed"]);
}

TEST(Deadlock, ItIsFoundWithinMicrosecondsOfTheLastPause) {
  const Json results = run(example("ring-four-flows"));
  const double at = real(results["deadlocks"].at(0)["at_us"]);
  // Shortly before, some port of the cycle was still sending.
  const Json before = run(example("ring-four-flows"), {fmt::format("duration={}us", at - 10)});
  const auto sent = [](const Json& run_results) {
    double packets = 0;
    for (const char* port : {"sw1:3", "sw2:4", "sw3:4", "sw4:4"})
      packets += real(port_of(run_results, port)["tx_data_packets"]);
    return packets;
  };
  EXPECT_LT(sent(before), sent(results));
}

TEST(Deadlock, AFlowElsewhereRunsToItsEnd) {
  const Json results = run(example("ring-four-flows"), {"traffic.bystander.dscp=0"});
  EXPECT_TRUE(results["flows"][4]["completed"]);
  EXPECT_EQ(results["deadlocks"].at(0)["victims"], Json::array());
}

TEST(Deadlock, TheWatchdogClearsItAfterItsDetectionTime) {
  const Json deadlock = run(example("ring-watchdog"))["deadlocks"].at(0);
  EXPECT_NEAR(real(deadlock["cleared_at_us"]) - real(deadlock["at_us"]), 200'000, 100);
  EXPECT_EQ(deadlock["cleared_by"], "watchdog");
}

TEST(Deadlock, AWatchdogThatOnlyAlertsLeavesItLocked) {
  const Json results = run(example("ring-watchdog"), {"switch.pfc.watchdog.action=alert"});
  EXPECT_TRUE(results["deadlocks"].at(0)["cleared_at_us"].is_null());
  EXPECT_EQ(port_of(results, "sw1:3")["priorities"]["3"]["watchdog_storms"], 1);
  EXPECT_EQ(results["totals"]["drops"], 0);
}

TEST(Deadlock, AFailedLinkOrTurningPfcOffClearsIt) {
  const Json cut = run(example("ring-four-flows"), {"events=[{at: 5ms, link_down: [sw1, sw2]}]"});
  EXPECT_EQ(cut["deadlocks"].at(0)["cleared_by"], "link_down");
  const Json lossy = run(example("ring-four-flows"), {"events=[{at: 5ms, set: {switch.pfc: off}}]"});
  EXPECT_EQ(lossy["deadlocks"].at(0)["cleared_by"], "change");
  for (const Json& flow : lossy["flows"]) EXPECT_TRUE(flow["completed"]);
}

TEST(Deadlock, LinkLevelPauseLocksToo) {
  EXPECT_EQ(run(example("ring-four-flows"), {"switch.pfc.mode=link"})["totals"]["deadlocks"], 1);
}

}  // namespace
}  // namespace weft
