// SONiC's QoS and buffer tables, and its table of headroom by speed and cable. Every switch gets what most
// ports have.

#include <fmt/format.h>

#include <cmath>

#include "control/import/formats.hpp"
#include "control/lab/document.hpp"
#include "control/lab/quantity.hpp"
#include "control/lab/text.hpp"
#include "control/shell/grammar.hpp"
#include "control/topology/names.hpp"

namespace weft {
namespace {

using Words = std::vector<std::string>;

class Tables {
 public:
  Tables(const ImportedFile& file, Imported& into)
      : file_(file), into_(into), root_(parse_document(file.text, file.name)) {}

  void read() {
    if (!into_.has_topology()) make_single_switch(file_, "sw1", {}, into_);
    read_ports();
    read_queues();
    read_buffers();
    Words rest;
    for (const Value& each : root_.as_map()) {
      if (!used_.contains(each.key)) rest.push_back(each.key);
    }
    if (!rest.empty()) into_.notes.push_back(file_.name + ": left out " + listing(rest, 100));
  }

 private:
  const Value& table(const char* name) {
    static const Value none;
    used_.insert(name);
    return root_.find(name) != nullptr ? root_.at(name) : none;
  }

  /// Older releases refer to an entry as "[TABLE|name]".
  const Value& entry(const char* name, const Value& reference) {
    std::string key = reference.as_text().substr(reference.text.find('|') + 1);
    std::erase(key, ']');
    if (table(name).find(key) == nullptr) reference.fail(fmt::format("{} has no entry '{}'", name, key));
    return table(name).at(key);
  }

  /// What most entries have for a field. With a queue, most of the entries like "Ethernet0|3-4" that cover
  /// it.
  const Value* usual(const char* name, const char* field, int queue = -1) {
    std::map<std::string, std::pair<int, const Value*>> counts;
    for (const Value& each : table(name).as_map()) {
      const std::string queues = each.key.substr(each.key.rfind('|') + 1);
      if (each.find(field) == nullptr ||
          (queue >= 0 && (queues.size() > 3 || std::ranges::count(shell::numbers_in(queues), queue) == 0)))
        continue;
      counts[each.at(field).text] = {counts[each.at(field).text].first + 1, &each.at(field)};
    }
    if (counts.size() > 1)
      into_.notes.push_back(
          fmt::format("{}: ports differ in {}'s {}, and all get the commonest", file_.name, name, field));
    return counts.empty() ? nullptr : std::ranges::max_element(counts, {}, [](const auto& count) {
                                        return count.second.first;
                                      })->second.second;
  }

  void read_ports() {
    if (const Value* name = usual("PORT_QOS_MAP", "dscp_to_tc_map")) {
      Words pairs;
      for (const Value& item : entry("DSCP_TO_TC_MAP", *name).as_map()) {
        const std::int64_t dscp = Value::scalar(item.key, item.place).as_integer(0, 63);
        pairs.push_back(
            fmt::format("{}: {}", dscp, classes_[dscp] = std::min<std::int64_t>(item.as_integer(0, 15), 7)));
      }
      into_.set("switch.dscp_map", fmt::format("{{{}}}", fmt::join(pairs, ", ")));
    }
    const Value* enabled = usual("PORT_QOS_MAP", "pfc_enable");
    if (enabled == nullptr) return;
    const std::vector<int> lossless = shell::numbers_in(
        enabled->text.size() < 16 && enabled->text.find('-') == std::string::npos ? enabled->text : "");
    into_.set("switch.pfc.priorities", fmt::format("[{}]", fmt::join(lossless, ", ")));
    const auto dscp = std::ranges::find_if(
        classes_, [&lossless](const auto& each) { return std::ranges::count(lossless, each.second) > 0; });
    if (dscp != classes_.end()) into_.set("nic.dscp", std::to_string(dscp->first));
    if (const Value* detect = usual("PFC_WD", "detection_time"))
      into_.set("switch.pfc.watchdog.detect", fmt::format("{}ms", detect->as_integer(1, 100'000)));
    if (const Value* restore = usual("PFC_WD", "restoration_time"))
      into_.set("switch.pfc.watchdog.restore", fmt::format("{}ms", restore->as_integer(1, 100'000)));
    if (const Value* action = usual("PFC_WD", "action"))
      set_at_path(into_.lab, "switch.pfc.watchdog.action", *action);
  }

  void read_queues() {
    if (table("QUEUE").items.empty()) return;
    std::vector<int> strict;
    std::vector<int> marked;
    Words weights;
    Words ramps;
    for (int queue = 0; queue < priority_count; ++queue) {
      if (const Value* name = usual("QUEUE", "scheduler", queue)) {
        const Value& scheduler = entry("SCHEDULER", *name);
        scheduler.at("type").is("strict")
            ? strict.push_back(queue)
            : weights.push_back(fmt::format("{}: {}", queue, scheduler.at("weight").as_integer(1, 100)));
      }
      if (const Value* name = usual("QUEUE", "wred_profile", queue)) {
        const Value& red = entry("WRED_PROFILE", *name);
        if (red.at("ecn").is("ecn_none")) continue;
        marked.push_back(queue);
        ramps.push_back(fmt::format("min: {}, max: {}, probability: {}%",
                                    red.at("green_min_threshold").as_size(),
                                    red.at("green_max_threshold").as_size(),
                                    red.find("green_drop_probability") != nullptr
                                        ? red.at("green_drop_probability").as_integer(0, 100)
                                        : 100));
      }
    }
    into_.set("switch.scheduling", fmt::format("{{strict: [{}], weights: {{{}}}}}", fmt::join(strict, ", "),
                                               fmt::join(weights, ", ")));
    into_.set("switch.ecn", marked.empty()
                                ? "off"
                                : fmt::format("{{priorities: [{}], {}}}", fmt::join(marked, ", "), ramps[0]));
    for (std::size_t i = 1; i < marked.size(); ++i) {
      if (ramps[i] != ramps[0])
        into_.set(fmt::format("switch.ecn.queues.{}", marked[i]), "{" + ramps[i] + "}");
    }
  }

  void read_buffers() {
    for (const Value& pool : table("BUFFER_POOL").as_map()) {
      if (pool.key != "ingress_lossless_pool" || pool.find("size") == nullptr) {
        into_.notes.push_back(
            fmt::format("{}: left out the pool {}, since a switch here has one", file_.name, pool.key));
        continue;
      }
      into_.set("switch.buffer.shared", std::to_string(pool.at("size").as_size()));
      if (const Value* headroom = pool.find("xoff"))
        into_.set("switch.buffer.headroom_pool", std::to_string(headroom->as_size()));
    }
    if (const Value* name = usual("BUFFER_PG", "profile", 3); name != nullptr && !name->is("null")) {
      const Value& profile = entry("BUFFER_PROFILE", *name);
      if (const Value* headroom = profile.find("xoff"))
        into_.set("switch.pfc.headroom", std::to_string(headroom->as_size()));
      if (const Value* exponent = profile.find("dynamic_th"))
        into_.set("switch.buffer.alpha", fmt::format("{}", std::exp2(exponent->as_integer(-10, 10))));
    }
    if (const Value* cables = root_.find("CABLE_LENGTH");
        cables != nullptr && !cables->items.empty() && into_.lab.find("link") == nullptr) {
      std::map<std::string, int> counts;
      for (const Value& port : table("CABLE_LENGTH").items[0].as_map()) ++counts[port.as_text()];
      if (counts.empty()) return;
      const std::string length =
          std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
      set_at_path(into_.lab, "link.length", Value::scalar(length, cables->place));
      if (counts.size() > 1)
        into_.notes.push_back(
            fmt::format("{}: cables differ, and all get the commonest length, {}", file_.name, length));
    }
  }

  const ImportedFile& file_;
  Imported& into_;
  Value root_;
  std::set<std::string> used_;
  std::map<std::int64_t, std::int64_t> classes_;  // by DSCP
};

}  // namespace

bool is_sonic_tables(const std::string& text) {
  return std::ranges::any_of(
      std::array{"\"PORT_QOS_MAP\"", "\"BUFFER_POOL\"", "\"WRED_PROFILE\"", "\"DSCP_TO_TC_MAP\""},
      [&text](const char* table) { return text.find(table) != std::string::npos; });
}

void import_sonic_tables(const ImportedFile& file, Imported& into) { Tables(file, into).read(); }

bool is_sonic_headroom(const std::string& text) {
  const std::vector<Row> rows = rows_of({{}, text}, 1);
  return !rows.empty() && rows[0].words.size() >= 6 && rows[0].is_numbers(1) &&
         lower_case(rows[0].words[1]).ends_with('m');
}

// Each link gets the row for its speed with the shortest cable that is long enough.
void import_sonic_headroom(const ImportedFile& file, Imported& into) {
  constexpr double metres_per_us = 200;
  if (!into.has_topology()) make_single_switch(file, "sw1", {}, into);
  const Topology topology = lab_so_far(into).topology;
  const std::vector<Row> rows = rows_of(file);
  std::set<std::string> unlisted;
  for (const LinkSpec& link : topology.links()) {
    const auto length = [](const Row& row) {
      return row.at(1).here([&row] { return parse_length(row.words[1]); });
    };
    const Row* best = nullptr;
    for (const Row& row : rows) {
      if (row.at(0).as_fraction(1, 1e7) * 1e6 == link.config.rate.bits_per_second &&
          length(row) + 1e-6 >= metres_per_us * to_us(link.config.delay) &&
          (best == nullptr || length(row) < length(*best)))
        best = &row;
    }
    if (best == nullptr)
      unlisted.insert(fmt::format("{} over {:.0f} m", format_rate(link.config.rate),
                                  metres_per_us * to_us(link.config.delay)));
    for (const PortId end : link.ends) {
      if (best == nullptr || topology.is_host(end.node)) continue;
      into.set_node(
          topology.name(end),
          parse_document(fmt::format("{{pfc: {{headroom: {}}}, buffer: {{alpha: {}}}}}",
                                     best->at(4).as_size(), std::exp2(best->at(5).as_integer(-10, 10))),
                         best->place));
    }
  }
  for (const std::string& link : unlisted)
    into.notes.push_back(
        fmt::format("{}: it has no row for {}, whose headroom stays automatic", file.name, link));
  into.notes.push_back(file.name + ": left out the size and xon columns");
}

}  // namespace weft
