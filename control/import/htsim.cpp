// htsim's connection matrices. Its node n becomes the host numbered n + 1.

#include <fmt/format.h>

#include <cmath>

#include "control/import/formats.hpp"
#include "control/lab/text.hpp"
#include "control/topology/names.hpp"

namespace weft {

bool is_htsim_matrix(const std::string& text) {
  const std::vector<Row> rows = rows_of({{}, text}, 2);
  return rows.size() == 2 && lower_case(rows[0].words[0]) == "nodes" &&
         lower_case(rows[1].words[0]) == "connections";
}

void import_htsim_matrix(const ImportedFile& file, Imported& into) {
  if (into.lab.find("traffic") != nullptr) throw InputError(file.name + ": another file gave the flows");
  const std::vector<Row> rows = rows_of(file);
  const std::int64_t nodes = rows[0].at(1).as_integer(2, 100'000);
  if (!into.has_topology()) {
    const auto k =
        static_cast<std::int64_t>(2 * std::ceil(std::cbrt(4.0 * static_cast<double>(nodes)) / 2 - 1e-9));
    into.set("topology", fmt::format("{{fat_tree: {{k: {}}}}}", k));
    into.notes.push_back(fmt::format(
        "{}: no file gives a topology, so the lab has htsim's usual fat tree, with k = {}", file.name, k));
  }
  const Topology topology = lab_so_far(into).topology;
  if (nodes > topology.host_count())
    rows[0].at(1).fail(
        fmt::format("it has {} nodes, and the topology {} hosts", nodes, topology.host_count()));

  std::vector<std::string> flows;
  std::set<std::string> left_out;
  for (auto row = rows.begin() + 2; row != rows.end(); ++row) {
    const std::size_t arrow = row->words[0].find("->");
    if (arrow == std::string::npos) {
      left_out.insert(lower_case(row->words[0]));
      continue;
    }
    const auto host = [&](const std::string& number) {
      return topology.name(Value::scalar(number, row->place).as_integer(0, nodes - 1));
    };
    std::string keys = fmt::format("from: {}, to: {}", host(row->words[0].substr(0, arrow)),
                                   host(row->words[0].substr(arrow + 2)));
    Bytes size = 0;
    for (std::size_t i = 1; i < row->words.size(); i += 2) {
      const std::string key = lower_case(row->words[i]);
      if (key == "size") size = row->at(i + 1).as_size();
      // In picoseconds.
      if (key == "start" && row->at(i + 1).as_fraction(0, 8e16) > 0)
        keys += fmt::format(", start: {}us", row->at(i + 1).as_fraction(0, 8e16) / 1e6);
      if (key != "size" && key != "start" && key != "id") left_out.insert(key);
    }
    // A flow without a size never ends.
    if (size == 0 && into.lab.find("duration") == nullptr) into.set("duration", "10ms");
    flows.push_back(fmt::format("{{{}{}}}", keys, size > 0 ? fmt::format(", size: {}", size) : ""));
  }
  if (std::ssize(flows) != rows[1].at(1).as_integer(0, INT32_MAX))
    rows[1].at(1).fail(
        fmt::format("it promises {} connections, and {} follow", rows[1].words[1], flows.size()));
  into.set("traffic", fmt::format("[{}]", fmt::join(flows, ", ")));
  if (!left_out.empty())
    into.notes.push_back(fmt::format("{}: left out {}{}", file.name,
                                     listing({left_out.begin(), left_out.end()}),
                                     left_out.contains("trigger") ? "; triggered flows start at once" : ""));
}

}  // namespace weft
