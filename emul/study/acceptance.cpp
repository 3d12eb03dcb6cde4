#include "emul/study/acceptance.hpp"

#include <fmt/format.h>

#include "control/lab/document.hpp"
#include "control/lab/quantity.hpp"
#include "control/routing/distances.hpp"
#include "emul/engine/output_folder.hpp"
#include "emul/report/table.hpp"
#include "emul/study/diagnosis.hpp"
#include "emul/study/runs.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using Pairs = std::vector<std::pair<NodeId, NodeId>>;

class Acceptance {
 public:
  Acceptance(const Lab& lab, std::string folder, std::function<void(const Json&)> show)
      : lab_(lab),
        topology_(lab.topology),
        limits_(lab.acceptance),
        folder_(std::move(folder)),
        show_(std::move(show)) {
    if (topology_.machine_count() < 3) throw InputError("an acceptance test needs at least three hosts");
    std::map<NodeId, std::vector<NodeId>> by_switch;
    for (NodeId host = 0; host < topology_.host_count(); ++host)
      by_switch[topology_.port({host, 0}).peer.node].push_back(host);
    for (auto& [node, hosts] : by_switch) leaves_.push_back(std::move(hosts));
  }

  Json run(bool keep_going) {
    const std::array<std::pair<const char*, void (Acceptance::*)()>, 6> stages{
        {{"1 inventory", &Acceptance::inventory},
         {"2 point to point", &Acceptance::point_to_point},
         {"3 collectives", &Acceptance::collectives},
         {"4 contention", &Acceptance::contention},
         {"5 soak", &Acceptance::soak},
         {"6 link failure", &Acceptance::link_failure}}};
    for (const auto& [name, stage] : stages) {
      stage_ = name;
      failed_ && !keep_going ? record("all", "skipped", "an earlier stage failed") : (this->*stage)();
    }
    return checks_;
  }

 private:
  void record(const std::string& name, const char* outcome, const std::string& detail) {
    show_(checks_.emplace_back(
        Json{{"group", stage_}, {"name", name}, {"outcome", outcome}, {"detail", detail}}));
  }

  /// A failure comes with whatever the latest run's counters blame.
  void judge(const std::string& name, bool passed, std::string detail) {
    for (const auto& causes :
         {odd_links(topology_, results_), lossy_cables(results_), overflows(lab_, results_)}) {
      for (std::size_t i = 0; !passed && i < std::min<std::size_t>(causes.size(), 8); ++i)
        detail += "; " + causes[i];
    }
    if (!passed && !results_["deadlocks"].empty())
      detail += "; a deadlock formed at " + cell_text(results_["deadlocks"][0]["cycle"]);
    failed_ = failed_ || !passed;
    record(name, passed ? "passed" : "failed", detail);
  }

  /// Runs the lab's fabric with these keys.
  const Json& launch(const std::string& name, const Json& keys) {
    Value document = lab_.document;
    const std::set<std::string> replaced{"traffic", "programs", "events",  "expect",
                                         "allow",   "duration", "variants"};
    std::erase_if(document.items, [&replaced](const Value& item) { return replaced.contains(item.key); });
    for (const auto& [key, value] : keys.items())
      set_at_path(document, key, parse_document(to_line(value), name));
    const std::string file = fmt::format("{}/.weft-{}.yaml", folder_, name);
    write_whole_file(file, to_yaml(document));
    run_each({{"--out", folder_ + "/" + name, "--timeout", "30min", "--", file}}, 1,
             [this](std::size_t, const Json& results) { results_ = results; });
    std::remove(file.c_str());
    return results_;
  }

  const std::string& name(NodeId node) const { return topology_.name(node); }
  Rate rate(NodeId host) const { return topology_.link_at({host, 0}).rate; }
  static double number(const Json& item, const char* key) {
    return item.value(key, Json()).is_number() ? item[key].get<double>() : 0;
  }
  Json all_reduce(const char* label) const {
    return {{"name", label}, {"collective", "allreduce"}, {"size", limits_.size}};
  }

  void inventory() {
    const Json& counts = launch("inventory", {{"duration", "1us"}})["topology"];
    const bool active = !lab_.infiniband || results_["subnet"]["hosts_active"] == true;
    judge("links", active && odd_links(topology_, results_).empty(),
          fmt::format("{} hosts, {} switches, {} links{}", cell_text(counts["hosts"]),
                      cell_text(counts["switches"]), cell_text(counts["links"]),
                      active ? "" : "; some hosts' ports are not active"));
  }

  const Json& perftest(const std::string& label, const Pairs& pairs, const char* tool) {
    Json programs;
    for (const bool server : {true, false}) {
      for (std::size_t i = 0; i < pairs.size(); ++i) {
        const NodeId nic = server ? pairs[i].second : pairs[i].first;
        const std::vector<NodeId> nics = topology_.nics_of(topology_.owner(nic));
        const std::string device = fmt::format("$(ibv_devices | awk 'NR == {} {{print $1}}')",
                                               std::ranges::find(nics, nic) - nics.begin() + 3);
        programs.push_back({{"host", name(nic)},
                            {"server", server},
                            {"run", fmt::format("{} -p {} -d {} {}", tool, 18515 + i, device,
                                                server ? "" : name(topology_.owner(pairs[i].second)))}});
      }
    }
    return launch(label, {{"programs", programs}})["programs"];
  }

  void measure_pairs(const std::string& kind, const Pairs& pairs) {
    if (pairs.empty()) return record(kind, "skipped", "the fabric has no such pair");
    const auto worst = [&](const Json& programs, const auto& merit) {
      std::size_t found = 0;
      for (std::size_t i = 0; i < pairs.size(); ++i) {
        if (merit(programs[pairs.size() + i], pairs[i]) < merit(programs[pairs.size() + found], pairs[found]))
          found = i;
      }
      const Json& program = programs[pairs.size() + found];
      return std::tuple(merit(program, pairs[found]), program,
                        fmt::format("worst of {} pairs, {} to {}: ", pairs.size(), name(pairs[found].first),
                                    name(pairs[found].second)));
    };
    const auto [share, sender, pair] = worst(
        perftest(kind + "-bandwidth", pairs, "ib_write_bw --report_gbits -n 1000"),
        [&](const Json& program, auto ends) {
          return number(program, "bandwidth_gbps") / std::min(rate(ends.first), rate(ends.second)).gbps();
        });
    judge(kind + " ib_write_bw", share >= limits_.bandwidth,
          pair + fmt::format("{:.2f} Gb/s, {:.0f}% of the link; at least {:.0f}% is wanted",
                             number(sender, "bandwidth_gbps"), 100 * share, 100 * limits_.bandwidth));

    Distances distances(topology_, lab_.switch_defaults.latency);
    const auto [speed, prober, ends] =
        worst(perftest(kind + "-latency", pairs, "ib_write_lat -n 100"), [&](const Json& program, auto each) {
          const double measured = number(program, "latency_us");
          return measured > 0
                     ? to_us(distances.transfer_time(each.first, each.second, 2, 4096, 82)) / 2 / measured
                     : 0;
        });
    judge(kind + " ib_write_lat", speed * limits_.latency >= 1,
          ends + fmt::format("{:.2f} us; at most {:.2f} us is wanted", number(prober, "latency_us"),
                             number(prober, "latency_us") * speed * limits_.latency));
  }

  // Each leaf sends one and receives one, so no two pairs need share a link.
  void point_to_point() {
    Pairs near;
    Pairs far;
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
      if (leaves_[i].size() > 1) near.emplace_back(leaves_[i][0], leaves_[i][1]);
      if (leaves_.size() > 1) far.emplace_back(leaves_[i].back(), leaves_[(i + 1) % leaves_.size()].front());
    }
    measure_pairs("same-leaf", near);
    measure_pairs("cross-leaf", far);
  }

  void collectives() {
    baseline_ = launch("allreduce", {{"traffic", {all_reduce("ring")}}});
    const double busbw = number(baseline_["collectives"][0], "busbw_gbps");
    judge("ring all-reduce", busbw >= limits_.busbw * rate(0).gbps(),
          fmt::format("busbw {:.1f} Gb/s; at least {:.1f} is wanted", busbw, limits_.busbw * rate(0).gbps()));
    launch("alltoall", {{"traffic", {{{"collective", "alltoall"}, {"size", limits_.size / 4}}}}});
    judge(
        "all-to-all", results_["passed"],
        fmt::format("busbw {:.1f} Gb/s; it must complete", number(results_["collectives"][0], "busbw_gbps")));
  }

  void keeps_baseline(const std::string& label, const Json& collective, const Json& alone) {
    const double share = number(collective, "busbw_gbps") / std::max(1e-9, number(alone, "busbw_gbps"));
    judge(label, share >= limits_.contention,
          fmt::format("all-reduce keeps {:.1f}% of its busbw; at least {:.0f}% is wanted", 100 * share,
                      100 * limits_.contention));
  }

  void contention() {
    // The last host of each leaf stores; the others compute.
    Json stores;
    Json ring = all_reduce("ring");
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
      for (const NodeId host : leaves_[i])
        (host == leaves_[i].back() && (i == 0 || leaves_[i].size() > 1) ? stores : ring["hosts"])
            .push_back(name(host));
    }
    const Json alone = launch("isolated", {{"traffic", {ring}}})["collectives"][0];
    const Json writes{{"pattern", "checkpoint"},
                      {"to", stores},
                      {"qps", 16},
                      {"rate", format_rate({limits_.storage_load * rate(0).bits_per_second})},
                      {"stop", fmt::format("{}us", 1 + 2 * number(alone, "time_us"))}};
    keeps_baseline("under storage traffic",
                   launch("contention", {{"traffic", {ring, writes}}})["collectives"][0], alone);

    // Congestion control would hide a hole in PFC until the worst moment.
    Json keys{{"duration", "6ms"}};
    if (lab_.nic_defaults.uses_cnps()) keys["nic.congestion_control"] = "none";
    keys["allow"] = {"unfinished_flows"};
    keys["traffic"] = {
        {{"pattern", "incast"}, {"to", name(0)}, {"qps", 4}, {"stop", "3ms"}},
        {{"pattern", "incast"}, {"to", name(topology_.host_count() - 1)}, {"qps", 4}, {"start", "3ms"}}};
    launch("incast", keys);
    judge("incast", overflows(lab_, results_).empty() && results_["deadlocks"].empty(),
          fmt::format("{} pauses; no queue may overflow", cell_text(results_["totals"]["pauses"])));
  }

  // Many queue pairs, so that every path has some.
  void soak() {
    Json flows;
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
      const std::vector<NodeId>& next = leaves_[(i + 1) % leaves_.size()];
      for (std::size_t j = 0; j < leaves_[i].size(); ++j) {
        flows.push_back({{"from", name(leaves_[i][j])},
                         {"to", name(next[(j + 1) % next.size()])},
                         {"qps", 16},
                         {"rate", format_rate({rate(leaves_[i][j]).bits_per_second / 2})},
                         {"stop", format_time(limits_.soak)}});
      }
    }
    const Json& ports = launch("soak", {{"traffic", flows}})["ports"];
    judge("every link loaded",
          results_["passed"] == true && results_["totals"]["drops"] == 0 && lossy_cables(results_).empty(),
          fmt::format(
              "data left {} of {} ports for {}; no frame may be lost",
              std::ranges::count_if(ports, [](const Json& port) { return port["tx_data_packets"] > 0; }),
              ports.size(), format_time(limits_.soak)));
  }

  void link_failure() {
    const Json* busiest = nullptr;
    for (const Json& port : baseline_["ports"]) {
      const bool trunk = !topology_.is_host(topology_.find(port["node"])) &&
                         !topology_.is_host(topology_.find(port["peer"]));
      if (trunk && (busiest == nullptr || port["tx_bytes"] > (*busiest)["tx_bytes"])) busiest = &port;
    }
    if (busiest == nullptr) return record("all", "skipped", "no link joins two switches");
    const Json ends{cell_text((*busiest)["node"]) + ":" + cell_text((*busiest)["port"]), (*busiest)["peer"]};
    const Json& alone = baseline_["collectives"][0];
    const Time usual(std::llround(number(alone, "time_us") * 1e6));
    const Time back = usual / 2 + 4 * (usual + lab_.routing.reconverge + lab_.nic_defaults.ack_timeout) + 1ms;
    Json after = all_reduce("after");
    after["start"] = format_time(back + 2 * lab_.routing.reconverge + 10ms);
    launch("link-failure", {{"traffic", {all_reduce("during"), after}},
                            {"events",
                             {{{"at", format_time(usual / 2)}, {"link_down", ends}},
                              {{"at", format_time(back)}, {"link_up", ends}}}}});
    const double took = number(results_["collectives"][0], "time_us");
    judge("failure", took > 0 && took < to_us(back),
          fmt::format(
              "with {} down, all-reduce {}", cell_text(ends[0]),
              took > 0 && took < to_us(back) ? "completes in " + time_text(took) : "finds no way round"));
    keeps_baseline("recovery", results_["collectives"][1], alone);
  }

  const Lab& lab_;
  const Topology& topology_;
  const AcceptanceConfig& limits_;
  std::string folder_;
  std::function<void(const Json&)> show_;
  std::vector<std::vector<NodeId>> leaves_;  // their hosts
  std::string stage_;
  Json results_;
  Json baseline_;
  Json checks_;
  bool failed_ = false;
};

}  // namespace

Json run_acceptance(const Lab& lab, const std::string& folder, bool keep_going,
                    const std::function<void(const Json&)>& show) {
  return Acceptance(lab, folder, show).run(keep_going);
}

}  // namespace weft
