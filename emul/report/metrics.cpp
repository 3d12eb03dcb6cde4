#include "emul/report/metrics.hpp"

#include <fmt/core.h>

#include "dataplane/link/counters.hpp"
#include "emul/nic/counters.hpp"

namespace weft {
namespace {

class Exposition {
 public:
  /// Starts a family. All but gauges end in "_total".
  void declare(std::string_view scope, std::string_view name, std::string_view help, bool gauge = false) {
    name_ = fmt::format("weft_{}_{}{}", scope, name, gauge ? "" : "_total");
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, gauge ? "gauge" : "counter");
  }
  void add(const std::string& labels, const Json& value) {
    text += fmt::format("{}{{{}}} {}\n", name_, labels, value.dump());
  }

  std::string text;

 private:
  std::string name_;
};

std::string labels_of(const Json& port) {
  return fmt::format("node={},port={},peer={}", to_line(port["node"]), to_line(port["port"]),
                     to_line(port["peer"]));
}

}  // namespace

std::string to_prometheus(const Json& results) {
  Exposition out;
  const auto for_each_member = [&](const char* group, const char* label, const auto& value_of) {
    for (const Json& port : results["ports"]) {
      for (const auto& [key, value] : port[group].items())
        out.add(fmt::format("{},{}=\"{}\"", labels_of(port), label, key), value_of(value));
    }
  };
  out.declare("fabric", "seconds", "Fabric time since the lab began");
  out.add("", results["fabric_time_us"].get<double>() / 1e6);
  out.declare("fabric", "deadlocks", "Deadlocks detected");
  out.add("", results["totals"]["deadlocks"]);
  for (const auto& field : port_counter_fields) {
    out.declare("port", field.name, field.help);
    for (const Json& port : results["ports"]) out.add(labels_of(port), port[std::string(field.name)]);
  }
  out.declare("port", "drops", "Frames dropped, by reason");
  for_each_member("drops", "reason", [](const Json& count) { return count; });
  for (const auto& field : priority_counter_fields) {
    out.declare("priority", field.name, field.help, field.name.starts_with("peak"));
    for_each_member("priorities", "priority",
                    [&field](const Json& counters) { return counters[std::string(field.name)]; });
  }
  out.declare("priority", "paused_seconds", "Fabric time for which the peer held the port");
  for_each_member("priorities", "priority",
                  [](const Json& counters) { return Json(counters["paused_us"].get<double>() / 1e6); });
  for (const auto& field : nic_counter_fields) {
    out.declare("host", field.name, field.help);
    for (const Json& host : results["hosts"])
      out.add("host=" + to_line(host["name"]), host[std::string(field.name)]);
  }
  return out.text;
}

}  // namespace weft
