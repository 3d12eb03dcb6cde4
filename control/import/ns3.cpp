// ns-3's node n becomes the host hN or the switch swN.

#include <fmt/format.h>

#include <cmath>

#include "control/import/formats.hpp"
#include "control/lab/document.hpp"
#include "control/lab/quantity.hpp"
#include "control/lab/size_distribution.hpp"
#include "control/lab/text.hpp"
#include "control/topology/names.hpp"

namespace weft {
namespace {

using Names = std::vector<std::string>;
constexpr std::int64_t most_nodes = 1'000'000;

/// Like ns-3, it reads as many lines as the header counts.
std::vector<Row> counted_rows(const std::vector<Row>& rows, std::size_t first, std::size_t count,
                              const char* what, Imported& into) {
  const auto end = std::find_if(rows.begin() + static_cast<std::ptrdiff_t>(std::min(first, rows.size())),
                                rows.end(), [](const Row& row) { return !row.is_numbers(2); });
  const std::size_t there =
      std::max<std::ptrdiff_t>(0, end - rows.begin() - static_cast<std::ptrdiff_t>(first));
  if (there < count) rows[0].at(0).fail(fmt::format("it promises {} {}, and {} follow", count, what, there));
  if (first + count < rows.size())
    into.notes.push_back(fmt::format(
        "{}: left out this and the {} lines after it, which are beyond the {} {} that the header counts",
        rows[first + count].place, rows.size() - first - count - 1, count, what));
  return {rows.begin() + static_cast<std::ptrdiff_t>(first),
          rows.begin() + static_cast<std::ptrdiff_t>(first + count)};
}

/// A quantity, whose unit may stand apart.
Value quantity(const Row& row, std::size_t& index) {
  Value value = row.at(index++);
  if (index < row.words.size() && std::isdigit(static_cast<unsigned char>(row.words[index][0])) == 0)
    value.text += row.words[index++];
  return value;
}

class Settings {
 public:
  Settings(const ImportedFile& file, Imported& into) : file_(file), into_(into) {
    for (Row& row : rows_of(file)) {
      std::string key = row.words[0];
      std::ranges::transform(key, key.begin(), [](unsigned char letter) { return std::toupper(letter); });
      rows_[key] = std::move(row);
    }
  }

  void read() {
    if (!into_.has_topology()) make_single_switch(file_, "sw1", {}, into_);
    // Constants of that simulator's source: bytes for cells, and every mark returned on an acknowledgement.
    into_.set("switch.buffer", "{cell: 1, alpha: 1/8, reserve: 4KiB}");
    into_.set("nic.dcqcn", "{cnp_interval: 0us, cnp_dscp: 26}");
    copy("BUFFER_SIZE", "switch.buffer.size", "MiB");
    copy("PACKET_PAYLOAD_SIZE", "nic.mtu");
    copy("ALPHA_RESUME_INTERVAL", "nic.dcqcn.alpha_period", "us");
    copy("RATE_DECREASE_INTERVAL", "nic.dcqcn.cut_interval", "us");
    copy("RP_TIMER", "nic.dcqcn.increase_period", "us");
    copy("EWMA_GAIN", "nic.dcqcn.gain");
    copy("FAST_RECOVERY_TIMES", "nic.dcqcn.fast_recovery_steps");
    copy("RATE_AI", "nic.dcqcn.additive_step");
    copy("RATE_HAI", "nic.dcqcn.hyper_step");
    copy("MIN_RATE", "nic.dcqcn.min_rate");
    copy("ERROR_RATE_PER_LINK", "link.loss");
    if (number("CLAMP_TARGET_RATE", 0) != 0) into_.set("nic.dcqcn.clamp_target", "on");
    if (number("L2_BACK_TO_ZERO", 0) != 0) into_.set("nic.recovery", "go_back_0");
    if (number("ENABLE_PFC", 1) == 0) into_.set("switch.pfc", "off");
    if (number("ENABLE_IRN", 0) != 0) into_.set("nic.recovery", "selective");
    into_.set("nic.ack_every",
              fmt::format(
                  "{}", std::max(1.0, std::floor(number("L2_ACK_INTERVAL", 1) /
                                                 static_cast<double>(lab_so_far(into_).nic_defaults.mtu)))));
    if (const double mode = number("CC_MODE", 1); mode != 1)
      into_.notes.push_back(
          fmt::format("{}: CC_MODE {} is not modelled (3 is HPCC, 7 TIMELY, 8 DCTCP), so the lab has DCQCN",
                      file_.name, mode));
    number("ENABLE_QCN", 1) != 0 ? read_marking() : into_.set("switch.ecn", "off");
    Names rest;
    for (const auto& [key, row] : rows_) rest.push_back(key);
    if (!rest.empty()) into_.notes.push_back(file_.name + ": left out " + listing(rest, 100));
  }

 private:
  std::optional<Row> take(const char* key) {
    auto entry = rows_.extract(key);
    return entry ? std::optional(entry.mapped()) : std::nullopt;
  }

  double number(const char* key, double otherwise) {
    const std::optional<Row> row = take(key);
    return row ? row->at(1).as_fraction(0, 1e12) : otherwise;
  }

  void copy(const char* key, const char* path, const char* unit = "") {
    const std::optional<Row> row = take(key);
    if (!row) return;
    std::size_t index = 1;
    Value value = quantity(*row, index);
    if (Row{{}, {value.text}}.is_numbers(1)) value.text += unit;
    set_at_path(into_.lab, path, value);
  }

  /// From a link's rate to a value.
  std::map<double, double> rate_map(const char* key) {
    std::map<double, double> values;
    const std::optional<Row> row = take(key);
    for (std::int64_t i = 0; row && i < row->at(1).as_integer(0, 100); ++i)
      values[row->at(2 + 2 * i).as_fraction(1, 1e14)] = row->at(3 + 2 * i).as_fraction(0, 1e12);
    return values;
  }

  void read_marking() {
    const std::array maps{rate_map("KMIN_MAP"), rate_map("KMAX_MAP"), rate_map("PMAX_MAP")};
    if (std::ranges::any_of(maps, [](const auto& map) { return map.empty(); })) return;
    const Topology topology = lab_so_far(into_).topology;
    std::set<std::string> scaled;
    const auto ramp = [&](Rate rate) {
      std::array<double, 3> values{};
      for (std::size_t i = 0; i < maps.size(); ++i) {
        const auto& [listed, value] =
            maps[i].contains(rate.bits_per_second) ? *maps[i].find(rate.bits_per_second) : *maps[i].rbegin();
        values[i] = i < 2 ? std::round(1000 * value * rate.bits_per_second / listed) : value;
        if (listed != rate.bits_per_second) scaled.insert(format_rate(rate));
      }
      return fmt::format("{{min: {:.0f}, max: {:.0f}, probability: {}}}", values[0], values[1], values[2]);
    };
    const Rate usual = topology.links().empty() ? Rate{100e9} : topology.links().front().config.rate;
    into_.set("switch.ecn", ramp(usual));
    for (const LinkSpec& link : topology.links()) {
      for (const PortId end : link.ends) {
        if (link.config.rate != usual && !topology.is_host(end.node))
          into_.set_node(topology.name(end), parse_document("ecn: " + ramp(link.config.rate), file_.name));
      }
    }
    for (const std::string& rate : scaled)
      into_.notes.push_back(fmt::format(
          "{}: it has no ECN thresholds for {}, so the fastest rate's are scaled", file_.name, rate));
  }

  const ImportedFile& file_;
  Imported& into_;
  std::map<std::string, Row> rows_;
};

}  // namespace

bool is_ns3_topology(const std::string& text) {
  const std::vector<Row> rows = rows_of({{}, text}, 3);
  return rows.size() == 3 && rows[0].is_numbers(3) && rows[2].is_numbers(2) && rows[2].words.size() >= 4 &&
         !rows[2].is_numbers(4);
}

void import_ns3_topology(const ImportedFile& file, Imported& into) {
  into.claim_topology(file);
  const std::vector<Row> rows = rows_of(file);
  // SimAI's header has the GPUs of a server, and the NVSwitches, before the switches and the links.
  const bool simai = rows[0].is_numbers(5);
  const std::int64_t nodes = rows[0].at(0).as_integer(1, most_nodes);
  const std::size_t inner = simai ? rows[0].at(2).as_integer(0, nodes) : 0;
  const std::size_t switches = rows[0].at(simai ? 3 : 1).as_integer(0, nodes);
  if (switches > 0 && rows[1].words.size() != inner + switches)
    rows[1].at(0).fail(fmt::format("the header counts {} switches, and this line lists {}", inner + switches,
                                   rows[1].words.size()));
  Names names;
  for (std::int64_t node = 0; node < nodes; ++node) names.push_back(fmt::format("h{}", node));
  for (std::size_t i = 0; i < inner + switches; ++i) {
    const std::int64_t node = rows[1].at(i).as_integer(0, nodes - 1);
    names[node] = i < inner ? "" : fmt::format("sw{}", node);
  }
  if (inner > 0)
    into.notes.push_back(fmt::format(
        "{}: left out {} NVSwitches and their links, so traffic within a server crosses the fabric",
        file.name, inner));

  Names links;
  Names usual;
  std::set<std::string> linked;
  for (const Row& row :
       counted_rows(rows, switches > 0 ? 2 : 1, rows[0].at(simai ? 4 : 2).as_integer(1, 2 * most_nodes),
                    "links", into)) {
    const Names ends{names[row.at(0).as_integer(0, nodes - 1)], names[row.at(1).as_integer(0, nodes - 1)]};
    if (ends[0].empty() || ends[1].empty()) continue;
    std::size_t index = 2;
    const Names own{fmt::format("rate: {}Gbps", quantity(row, index).as_rate().gbps()),
                    fmt::format("delay: {}us", to_us(quantity(row, index).as_time())),
                    fmt::format("loss: {}", index < row.words.size() ? row.at(index).as_fraction() : 0)};
    if (usual.empty()) usual = own;
    links.push_back(
        own == usual ? fmt::format("[{}]", fmt::join(ends, ", "))
                     : fmt::format("{{endpoints: [{}], {}}}", fmt::join(ends, ", "), fmt::join(own, ", ")));
    linked.insert(ends.begin(), ends.end());
  }
  std::map<char, Names> kinds;
  for (const std::string& name : names)
    kinds[name.empty() ? '-' : linked.contains(name) ? name[0] : '?'].push_back(name);
  if (kinds.contains('?'))
    into.notes.push_back(fmt::format("{}: left out {}, which no link names", file.name, listing(kinds['?'])));
  into.set("link", fmt::format("{{{}}}", fmt::join(usual, ", ")));
  into.set("topology",
           fmt::format("{{hosts: [{}], switches: [{}], links: [{}]}}", fmt::join(kinds['h'], ", "),
                       fmt::join(kinds['s'], ", "), fmt::join(links, ", ")));
}

bool is_ns3_flows(const std::string& text) {
  const std::vector<Row> rows = rows_of({{}, text}, 2);
  return rows.size() == 2 && rows[0].words.size() == 1 && rows[0].is_numbers(1) && rows[1].is_numbers(5);
}

void import_ns3_flows(const ImportedFile& file, Imported& into) {
  if (into.lab.find("traffic") != nullptr) throw InputError(file.name + ": another file gave the flows");
  const std::vector<Row> all = rows_of(file);
  const std::vector<Row> rows = counted_rows(all, 1, all[0].at(0).as_integer(1, most_nodes), "flows", into);
  // ConWeave leaves out the port, which comes before the size.
  const std::size_t size_column = rows[0].words.size() == 5 ? 3 : 4;
  const auto start_of = [&](const Row& row) {
    return std::llround(1e12 * row.at(size_column + 1).as_fraction(0, 86'400));
  };
  std::int64_t first = INT64_MAX;
  std::set<std::int64_t> hosts;
  std::set<std::int64_t> groups;
  for (const Row& row : rows) {
    if (row.words.size() != size_column + 2)
      row.at(0).fail(fmt::format(
          "the line has {} values, and the first flow has {}; a comma may be a decimal point, so use points",
          row.words.size(), size_column + 2));
    first = std::min<std::int64_t>(first, start_of(row));
    hosts.insert({row.at(0).as_integer(0, most_nodes), row.at(1).as_integer(0, most_nodes)});
    groups.insert(row.at(2).as_integer(0, 7));
  }
  if (!into.has_topology()) {
    into.set("topology", fmt::format("{{hosts: [h{0}], switches: [sw], links: [[h{1}, sw]]}}",
                                     fmt::join(hosts, ", h"), fmt::join(hosts, ", sw], [h")));
    into.notes.push_back(file.name + ": no file gives a topology, so its hosts are on one switch");
  }
  const Topology topology = lab_so_far(into).topology;
  Names flows;
  for (const Row& row : rows) {
    const auto host = [&](std::size_t column) {
      return row.at(column).here([&] {
        return topology.name(
            topology.find_host(fmt::format("h{}", row.at(column).as_integer(0, most_nodes))));
      });
    };
    const std::int64_t group = row.at(2).as_integer(0, 7);
    flows.push_back(fmt::format(
        "{{from: {}, to: {}, size: {}{}{}}}", host(0), host(1), row.at(size_column).as_size(),
        start_of(row) > first ? fmt::format(", start: {}us", to_us(Time(start_of(row) - first))) : "",
        group != 3 ? fmt::format(", dscp: {}", 8 * group + 2) : ""));
  }
  into.set("traffic", fmt::format("[{}]", fmt::join(flows, ", ")));
  if (groups != std::set<std::int64_t>{3})
    into.set("switch.pfc.priorities", fmt::format("[{}]", fmt::join(groups, ", ")));
  if (first > 0)
    into.notes.push_back(
        fmt::format("{}: times count from the first flow, at {}", file.name, format_time(Time(first))));
}

bool is_ns3_settings(const std::string& text) {
  const std::set<std::string> keys{"packet_payload_size", "cc_mode", "enable_qcn", "kmax_map"};
  return std::ranges::any_of(rows_of({{}, text}),
                             [&keys](const Row& row) { return keys.contains(lower_case(row.words[0])); });
}

void import_ns3_settings(const ImportedFile& file, Imported& into) { Settings(file, into).read(); }

bool is_size_distribution(const std::string& text) {
  const std::vector<Row> rows = rows_of({{}, text}, 3);
  return rows.size() >= 2 && std::all_of(rows.begin() + 1, rows.end(), [](const Row& row) {
           return row.words.size() == 2 && row.is_numbers(2);
         });
}

void import_size_distribution(const ImportedFile& file, Imported& into) {
  const Value points = SizeDistribution::read_text(file.text, file.name);
  const SizeDistribution checked(points);
  if (!into.has_topology()) make_single_switch(file, "sw1", Names(16), into);
  Value entry = parse_document("{pattern: random, load: 30%, stop: 5ms}", file.name);
  set_at_path(entry, "cdf", points);
  if (into.lab.find("traffic") == nullptr) into.set("traffic", "[]");
  into.lab.find("traffic")->items.push_back(entry);
  into.notes.push_back(file.name + ": it gives only sizes, so the lab has random flows at 30% load for 5 ms");
}

}  // namespace weft
