#include "emul/report/picture.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "control/lab/quantity.hpp"
#include "emul/report/summary.hpp"
#include "emul/report/table.hpp"

namespace weft {
namespace {

using Frames = std::vector<Timeline::Frame>;

/// The indices of the greatest values above zero.
std::vector<std::size_t> greatest(const std::vector<double>& values, std::size_t most) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&values](std::size_t i) { return values[i] <= 0; });
  std::ranges::stable_sort(order, std::greater{}, [&values](std::size_t i) { return values[i]; });
  order.resize(std::min(order.size(), most));
  return order;
}

class Painter {
 public:
  Painter(const Emulation& emulation, const Json& results)
      : emulation_(emulation),
        topology_(emulation.lab().topology),
        results_(results),
        frames_(emulation.timeline().frames(emulation.fabric(), emulation.flows())) {
    frames_.erase(std::unique(frames_.begin(), frames_.end(),
                              [](const auto& a, const auto& b) { return a.at == b.at; }),
                  frames_.end());
    for (NodeId node = 0; node < topology_.node_count(); ++node) {
      first_port_.push_back(ports_.size());
      for (const PortId port : topology_.ports(node)) ports_.push_back(port);
    }
  }

  Json paint() const {
    Json times = Json::array();
    for (std::size_t i = 1; i < frames_.size(); ++i)
      times.push_back(to_us(frames_[i].at - emulation_.origin()));
    Json picture{{"format", 1},
                 {"kind", "run"},
                 {"name", results_["name"]},
                 {"fabric", results_["fabric"]},
                 {"verdict", results_["ending"] == "running" ? "running"
                             : results_["passed"] == true    ? "passed"
                                                             : "failed"},
                 {"statement", statement()},
                 {"summary", summarise(results_)},
                 {"times_us", times},
                 {"deadlocks", results_["deadlocks"]},
                 {"queues", queues()},
                 {"rates", rates()},
                 {"latency", latency()}};
    draw_topology(picture);
    return picture;
  }

 private:
  template <typename Read>
  Json series(Read read) const {
    Json values = Json::array();
    for (std::size_t i = 1; i < frames_.size(); ++i) values.push_back(read(frames_[i - 1], frames_[i]));
    return values;
  }

  template <typename Measure>
  std::vector<double> by_port(Measure measure) const {
    std::vector<double> values;
    for (const Json& port : results_["ports"]) values.push_back(measure(port));
    return values;
  }

  std::vector<double> totals_by_port(const char* counter) const {
    return by_port([counter](const Json& port) { return port_total(port, counter); });
  }

  std::size_t index_of(PortId port) const { return first_port_[port.node] + port.port; }

  /// A digit for each frame: tenths, from 0 to 9.
  template <typename Share>
  std::string digits(Share share) const {
    std::string text;
    for (std::size_t i = 1; i < frames_.size(); ++i)
      text += static_cast<char>('0' + std::clamp(std::ceil(10 * share(frames_[i - 1], frames_[i]) /
                                                               to_us(frames_[i].at - frames_[i - 1].at) -
                                                           0.6),
                                                 0.0, 9.0));
    return text;
  }

  void draw_topology(Json& picture) const {
    constexpr std::size_t most_links = 4096;
    const std::vector<double> paused = totals_by_port("paused_us");
    std::vector<double> interest;
    for (const LinkSpec& link : topology_.links()) {
      interest.push_back(1);
      for (const PortId end : link.ends)
        interest.back() +=
            paused[index_of(end)] + results_["ports"][index_of(end)]["utilisation"].get<double>();
    }
    std::vector<std::size_t> shown = greatest(interest, most_links);
    std::ranges::sort(shown);
    const std::vector<int> tiers = tiers_of(topology_);
    std::map<NodeId, std::size_t> places;
    for (const std::size_t link : shown) {
      for (const PortId end : topology_.links()[link].ends) places[end.node];
    }
    picture["nodes"] = picture["ports"] = Json::array();
    for (auto& [node, place] : places) {
      place = picture["nodes"].size();
      picture["nodes"].push_back(
          {{"name", topology_.name(node)}, {"tier", tiers[node] < 0 ? 1 : tiers[node]}});
    }
    // A link's two ports come together.
    for (const std::size_t link : shown) {
      for (const PortId end : topology_.links()[link].ends) {
        const std::size_t i = index_of(end);
        const Rate rate = topology_.link_at(end).rate;
        picture["ports"].push_back(
            {{"name", topology_.name(end)},
             {"node", places[end.node]},
             {"up", results_["ports"][i]["up"]},
             {"paused_us", paused[i]},
             {"load", digits([&](const auto& a, const auto& b) {
                return to_us(rate.time_for(static_cast<Bytes>(b.ports[i].sent - a.ports[i].sent)));
              })},
             {"pause", digits([&](const auto& a, const auto& b) {
                return to_us(b.ports[i].stopped - a.ports[i].stopped);
              })}});
      }
    }
    picture["links_left_out"] = topology_.links().size() - shown.size();
  }

  /// The longest egress queues, each with the port of its switch that held the most.
  Json queues() const {
    std::vector<double> peaks(ports_.size());
    std::vector<double> holdings(ports_.size());
    for (const Timeline::Frame& frame : frames_) {
      for (std::size_t i = 0; i < ports_.size(); ++i) {
        peaks[i] = std::max<double>(peaks[i], frame.ports[i].queued);
        holdings[i] = std::max<double>(holdings[i], frame.ports[i].held);
      }
    }
    Json charts = Json::array();
    for (const std::size_t egress : greatest(peaks, 4)) {
      const PortId id = ports_[egress];
      const auto first = holdings.begin() + static_cast<std::ptrdiff_t>(first_port_[id.node]);
      const std::size_t ingress =
          std::max_element(first, first + std::ssize(topology_.nodes()[id.node].ports)) - holdings.begin();
      const auto read = [this](std::size_t port, float Timeline::PortReading::*member) {
        return series([=](const auto& /*before*/, const auto& frame) {
          return static_cast<Bytes>(frame.ports[port].*member);
        });
      };
      Json chart{{"port", topology_.name(id)},
                 {"peer", topology_.name(topology_.port(id).peer.node)},
                 {"bytes", read(egress, &Timeline::PortReading::queued)}};
      Priority priority = 0;
      Count longest = 0;
      for (const auto& [name, counters] : results_["ports"][egress]["priorities"].items()) {
        if (counters["peak_queue_bytes"] <= longest) continue;
        longest = counters["peak_queue_bytes"];
        priority = static_cast<Priority>(std::stoi(name) % priority_count);
      }
      if (const RedProfile& ecn = emulation_.fabric().settings().settings_at(id).ecn;
          ecn.covers(priority) && !emulation_.lab().infiniband)
        chart["ecn"] = {ecn.ramp(priority).min, ecn.ramp(priority).max};
      if (holdings[ingress] > 0)
        chart["ingress"] = {{"port", topology_.name(ports_[ingress])},
                            {"bytes", read(ingress, &Timeline::PortReading::held)},
                            {"xoff", read(ingress, &Timeline::PortReading::xoff)}};
      charts.push_back(std::move(chart));
    }
    return charts;
  }

  /// Of flows where there are few, and else of the hosts that sent the most.
  Json rates() const {
    Json lines = Json::array();
    const auto add = [&](const std::string& name, const auto& total) {
      lines.push_back(
          {{"name", name}, {"gbps", series([&](const auto& a, const auto& b) {
                              return std::round((total(b) - total(a)) * 0.8 / to_us(b.at - a.at)) / 100;
                            })}});
    };
    const std::size_t flows = emulation_.flows().size();
    if (flows > 0 && flows <= Timeline::most_flows && results_["programs"].empty() &&
        results_["collectives"].empty()) {
      for (std::size_t i = 0; i < flows; ++i)
        add(emulation_.flows()[i].spec().name, [i](const Timeline::Frame& frame) {
          return i < frame.flows.size() ? static_cast<double>(frame.flows[i]) : 0;
        });
      return lines;
    }
    std::vector<double> sent =
        by_port([](const Json& port) { return port["tx_data_packets"].get<double>(); });
    sent.resize(topology_.host_count());
    for (const std::size_t host : greatest(sent, Timeline::most_flows))
      add("from " + topology_.name(host),
          [host](const Timeline::Frame& frame) { return static_cast<double>(frame.ports[host].sent); });
    return lines;
  }

  /// Up to 200 quantiles of each group's completion times.
  Json latency() const {
    std::map<std::string, std::vector<double>> groups;
    for (std::size_t i = 0; i < results_["flows"].size(); ++i) {
      const std::string& group = emulation_.flows()[i].spec().group;
      if (const Json& time = results_["flows"][i]["fct_us"]; !time.is_null())
        groups[group.empty() ? "flows" : group].push_back(time);
    }
    Json lines = Json::array();
    for (auto& [name, times] : groups) {
      std::ranges::sort(times);
      const std::size_t points = std::min<std::size_t>(times.size(), 200);
      Json quantiles;
      for (std::size_t i = 1; i <= points; ++i) quantiles.push_back(times[i * times.size() / points - 1]);
      if (lines.size() < Timeline::most_flows) lines.push_back({{"name", name}, {"us", quantiles}});
    }
    return lines;
  }

  std::vector<std::string> statement() const {
    const Json& totals = results_["totals"];
    const auto where = [this](const char* counter) {
      return topology_.name(ports_[greatest(totals_by_port(counter), 1).at(0)]);
    };
    std::vector<std::string> said{fmt::format(
        "{} hosts and {} switches ran for {} of fabric time.", cell_text(results_["topology"]["hosts"]),
        cell_text(results_["topology"]["switches"]), time_text(results_["fabric_time_us"]))};
    if (const Json& flows = results_["statistics"]; flows["flows"] > 0)
      said.push_back(fmt::format("{} of {} flows completed, and the mean goodput was {} Gb/s.",
                                 cell_text(flows["completed"]), cell_text(flows["flows"]),
                                 cell_text(flows["mean_goodput_gbps"])));
    for (const Json& each : results_["collectives"]) {
      said.push_back(each["completed"] == true
                         ? fmt::format("{} took {}, at a busbw of {} Gb/s.", cell_text(each["name"]),
                                       time_text(each["time_us"]), cell_text(each["busbw_gbps"]))
                         : cell_text(each["name"]) + " did not complete.");
    }
    if (!results_["deadlocks"].empty()) {
      const Json& first = results_["deadlocks"][0];
      said.push_back(fmt::format("The fabric deadlocked at {}: {}. A cure is to {}.",
                                 time_text(first["at_us"]), cell_text(first["cause"]),
                                 cell_text(first["cures"][0])));
    }
    if (totals["pauses"] > 0)
      said.push_back(fmt::format("Ports paused their peers {} times, {} most often.",
                                 cell_text(totals["pauses"]), where("pauses")));
    if (totals["ecn_marks"] > 0)
      said.push_back(fmt::format("{} packets were marked, most of them at {}.",
                                 cell_text(totals["ecn_marks"]), where("ecn_marks")));
    const std::vector<std::size_t> worst = greatest(totals_by_port("drops"), 1);
    said.push_back(worst.empty() ? "No packet was dropped."
                                 : fmt::format("{} packets were dropped, most of them at {} ({}).",
                                               cell_text(totals["drops"]), where("drops"),
                                               cell_text(results_["ports"][worst[0]]["drops"])));
    for (const Json& failure : results_["failures"]) {
      if (results_["ending"] != "running") said.push_back("Failed: " + cell_text(failure));
    }
    return said;
  }

  const Emulation& emulation_;
  const Topology& topology_;
  const Json& results_;
  Frames frames_;
  std::vector<PortId> ports_;
  std::vector<std::size_t> first_port_;
};

}  // namespace

Json make_picture(const Emulation& emulation, const Json& results) {
  return Painter(emulation, results).paint();
}

}  // namespace weft
