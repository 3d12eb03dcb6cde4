#include <fmt/core.h>

#include "emul/report/summary.hpp"
#include "labs.hpp"

namespace weft {
namespace {

/// With the hardware that a lab has by default.
Json run_real(const std::string& yaml, const Overrides& overrides = {}, unsigned threads = 1) {
  return run_lab(parse_lab(yaml, "lab.yaml", overrides), threads);
}

bool says(const Json& results, const std::string& text) {
  return summarise(read_results(results)).find(text) != std::string::npos;
}

const std::string one_write = "topology: {star: {hosts: 2}}\ntraffic: [{from: h1, to: h2, size: 4096}]\n";
const std::string long_flow = "topology: {star: {hosts: 2}}\ntraffic: [{from: h1, to: h2, size: 50MB}]\n";

// The write is 4,194 bytes on the wire and its acknowledgement 86, at 80 ps each, over cables of 1 us.
TEST(Chips, StoreAndForwardOrCutThroughAndAddTheirLatency) {
  const auto takes = [](const Overrides& settings) {
    return real(run(one_write, settings)["flows"][0]["fct_us"]);
  };
  const double wire = (4194 + 86) * 80e-6;
  EXPECT_NEAR(takes({}), 4 + 2 * wire, 1e-5);
  EXPECT_NEAR(takes({"switch.model={latency: 300ns, fec: 100ns}"}), 4 + 2 * wire + 0.8, 1e-5);
  EXPECT_NEAR(takes({"switch.model={like: spectrum-2, fec: 0ns}"}), 4 + wire + 0.6, 1e-5);
  EXPECT_NEAR(takes({"switch.model=auto", "switch.latency=50ns"}), 4 + 2 * wire + 0.1, 1e-5);
  // Toward a faster port, a frame has to be stored.
  EXPECT_NEAR(takes({"switch.model={cut_through: on}", "links=[{endpoints: [h2, sw1], rate: 400G}]"}),
              4 + wire + 4194 * 20e-6, 1e-5);
}

TEST(Adapters, TakeTheirDoorbellFetchAndBothCrossingsOfPcie) {
  const double crossing = (4096 + 16 * 32) * 8 / (16 * 8e3 * 128 / 130);
  const double added = real(run(one_write, {"nic.model=connectx-5"})["flows"][0]["fct_us"]) -
                       real(run(one_write)["flows"][0]["fct_us"]);
  EXPECT_NEAR(added, 0.55 + 0.465 + 2 * crossing + 2 * 0.4, 1e-5);
  EXPECT_NEAR(real(run_real(one_write)["flows"][0]["slowdown"]), 1, 0.01);
}

TEST(Adapters, CompleteAMessageOnlyOnceItsLatePacketHasCrossedPcie) {
  double reordered = 0;
  for (int seed = 1; seed <= 20; ++seed) {
    const Json results =
        run_real("topology: {star: {hosts: 2}}\ntraffic: [{from: h1, to: h2, size: 8000}]\n",
                 {fmt::format("seed={}", seed), "link.reorder=0.2", "nic.recovery=selective"});
    reordered += real(results["hosts"][1]["rx_out_of_order"]);
    EXPECT_GE(real(results["flows"][0]["slowdown"]), 1) << seed;
  }
  EXPECT_GT(reordered, 0);
}

TEST(Adapters, LimitMessagesForAQueuePairAndForAllOfThem) {
  const auto millions = [](int qps) {
    const Json results =
        run_real(fmt::format("topology: {{star: {{hosts: 2}}}}\nlink: {{rate: 400G}}\nnic: {{model: "
                             "connectx-5}}\nduration: 200us\n"
                             "traffic: [{{from: h1, to: h2, message: 8, qps: {}}}]",
                             qps));
    return real(results["flows"][0]["bytes_delivered"]) / 8 / 200;
  };
  EXPECT_NEAR(millions(1), 1000 / 33.0, 0.5);
  EXPECT_NEAR(millions(16), 1000 / 5.0, 3);
}

TEST(Adapters, ASlowSlotLimitsASenderAndMakesAReceiverPause) {
  const double slot_gbps = 8 * 8 * 128.0 / 130 * 256 / 288;
  for (const std::string host : {"h1", "h2"}) {
    const Json results =
        run_real(long_flow, {"nodes." + host + ".pcie.lanes=8", "nic.congestion_control=none"});
    EXPECT_NEAR(real(results["flows"][0]["goodput_gbps"]), slot_gbps, 0.1);
    EXPECT_EQ(real(port_of(results, "h2:1")["priorities"]["3"]["pauses"]) > 0, host == "h2");
    EXPECT_EQ(results["totals"]["drops"], 0);
    EXPECT_TRUE(says(results, host + ":1  " + (host == "h1" ? "sending" : "receiving") + ", by PCIe 3 x8"));
  }
}

TEST(HeldBack, CreditsAndWindowsAreNamedOnlyWhenTheyLimit) {
  EXPECT_FALSE(says(run_real(long_flow), "Held below"));
  EXPECT_TRUE(says(run_real(long_flow, {"fabric=infiniband", "link.length=5km"}), "by credits"));
  EXPECT_TRUE(says(
      run_real(long_flow, {"traffic=[{from: h1, to: h2, size: 5MB, transport: tcp}]", "nic.tcp.window=16kB"}),
      "by the nic.tcp.window of 16 kB"));
}

TEST(Defaults, CablesGrowWithTheTierAndHardwareWithTheRate) {
  const Lab lab =
      parse_lab("topology: {fat_tree: {k: 4}}\nlinks: [{endpoints: [h1, edge1], rate: 400G}]", "lab.yaml");
  const auto delay = [&lab](const char* a, const char* b) {
    return lab.topology.link_at(lab.topology.find_ports_between(a, b).front()).delay;
  };
  EXPECT_EQ(std::tuple(delay("h1", "edge1"), delay("edge1", "agg1"), delay("agg1", "core1")),
            std::tuple(10ns, 100ns, 500ns));
  EXPECT_EQ(std::pair(lab.nic_config(0).adapter.pcie_generation, lab.nic_config(1).adapter.pcie_generation),
            std::pair(5U, 3U));
  EXPECT_EQ(lab.settings_at(lab.topology.port({0, 0}).peer).ecn.min, 1'600'000);
  EXPECT_EQ(lab.settings_at(lab.topology.port({1, 0}).peer).ecn.min, 400'000);
  EXPECT_EQ(lab.look_ahead().least(), 410ns);
}

TEST(Defaults, ALinkThatSlowsDownKeepsItsHardware) {
  const Json results =
      run_real(long_flow, {"link.rate=800G", "events=[{at: 100us, set: {link.rate: 200G}}]"});
  EXPECT_EQ(results["passed"], true);
  EXPECT_NEAR(real(results["flows"][0]["fct_us"]), 100 + (50e6 * 8 / 0.98 - 80e6) / 200e3, 10);
}

TEST(Defaults, ALoneFlowFillsItsLinkOnEveryFabricAtEveryRate) {
  for (const std::string fabric : {"roce", "infiniband", "ultra-ethernet"}) {
    for (const int gbps : {10, 25, 40, 50, 100, 200, 400, 800, 1600}) {
      const Json results =
          run_real(fmt::format("fabric: {}\ntopology: {{fat_tree: {{k: 4}}}}\nlink: {{rate: {}G}}\ntraffic: "
                               "[{{from: h1, to: h16, size: {}kB}}]",
                               fabric, gbps, 125 * gbps));
      EXPECT_GT(real(results["flows"][0]["goodput_gbps"]), 0.95 * gbps) << fabric << " " << gbps;
    }
  }
}

TEST(Defaults, AFlowIsBackAtItsRateWithin20MsOfALosslessBurst) {
  for (const int gbps : {100, 400, 800}) {
    const auto until = [gbps](int ms) {
      return run_real(
          fmt::format("topology: {{star: {{hosts: 10}}}}\nlink: {{rate: {}G}}\nduration: {}ms\n"
                      "traffic: [{{from: h1, to: h10}}, {{pattern: incast, from: h2..h9, to: h10, size: 4MB, "
                      "start: 100us}}]",
                      gbps, ms));
    };
    const Json before = until(19);
    const Json after = until(20);
    EXPECT_GT(after["totals"]["cnps"], 0);
    EXPECT_EQ(after["totals"]["drops"], 0);
    EXPECT_GT(
        (real(after["flows"][0]["bytes_delivered"]) - real(before["flows"][0]["bytes_delivered"])) * 8e-6,
        0.9 * gbps);
  }
}

TEST(Defaults, IncastsStayLosslessAtEveryRate) {
  for (const std::string fabric : {"roce", "infiniband"}) {
    for (const int gbps : {10, 100, 400, 800, 1600}) {
      const Json results = run_real(
          fmt::format("fabric: {}\ntopology: {{fat_tree: {{k: 4}}}}\nlink: {{rate: {}G}}\n"
                      "nic: {{congestion_control: none}}\ntraffic: [{{pattern: incast, to: h1, size: 20MB}}]",
                      fabric, gbps));
      EXPECT_EQ(results["totals"]["drops"], 0) << fabric << " " << gbps;
      EXPECT_TRUE(fabric == "infiniband" || results["totals"]["pauses"] > 0);
    }
  }
}

TEST(Models, AMistakeInOneIsNamed) {
  EXPECT_NE(refusal(one_write, {"nic.model=connectx-9"}).find("connectx-8"), std::string::npos);
  EXPECT_NE(refusal(one_write, {"switch.model={like: auto}"}), "accepted");
  EXPECT_NE(refusal(one_write, {"switch.model={latncy: 1us}"}).find("'latency'"), std::string::npos);
}

}  // namespace
}  // namespace weft
