#include <fmt/core.h>

#include "control/import/cabling.hpp"
#include "control/import/formats.hpp"
#include "control/lab/document.hpp"
#include "control/lab/text.hpp"
#include "control/topology/names.hpp"

namespace weft {
namespace {

std::string kind_of(const Value& node, const Value& topology) {
  const Value* groups = topology.find("groups");
  const Value* group =
      node.find("group") != nullptr && groups != nullptr ? groups->find(node.at("group").text) : nullptr;
  for (const Value* source : {&node, group, topology.find("defaults")}) {
    if (source != nullptr && source->find("kind") != nullptr) return lower_case(source->at("kind").as_text());
  }
  return {};
}

Cabling::End end_of(const Value& endpoint) {
  if (endpoint.kind == Value::Kind::map)
    return {endpoint.at("node").as_text(), endpoint.at("interface").as_text()};
  const auto [node, port] = split_port_name(endpoint.as_text());
  if (port.empty()) endpoint.fail("an endpoint is a node and an interface, like leaf1:e1-1");
  return {node, port};
}

}  // namespace

bool is_containerlab(const std::string& text) {
  const auto has_key = [lines = lines_of(text)](const char* key) {
    return std::ranges::any_of(
        lines, [key](const std::string& line) { return joined(words_of(line)).starts_with(key); });
  };
  return has_key("topology:") && has_key("nodes:") && text.find("kind") != std::string::npos;
}

void import_containerlab(const ImportedFile& file, Imported& into) {
  into.claim_topology(file);
  const Value root = parse_document(file.text, file.name);
  const Value& topology = root.at("topology");
  const Value& nodes = topology.at("nodes");
  std::vector<std::pair<Cabling::End, Cabling::End>> cables;
  std::map<std::string, int> degrees;
  Cabling cabling;
  for (const Value& link : topology.at("links").as_list()) {
    const Value* endpoints = link.find("endpoints");
    const bool pair = endpoints != nullptr && endpoints->as_list().size() == 2;
    if (!pair || nodes.find(end_of(endpoints->items[0]).node) == nullptr ||
        nodes.find(end_of(endpoints->items[1]).node) == nullptr) {
      into.notes.push_back(link.place + ": left out a link that does not join two of the lab's nodes");
      continue;
    }
    std::array ends{end_of(endpoints->items[0]), end_of(endpoints->items[1])};
    for (Cabling::End& end : ends) {
      ++degrees[end.node];
      end.node = sanitised_name(end.node);
    }
    cabling.add_cable(ends[0], ends[1], link.place);
  }
  for (const Value& node : nodes.as_map()) {
    // FRR and the like are Linux containers that route.
    const Value* image = node.find("image");
    const bool routes = image != nullptr && (image->text.find("frr") != std::string::npos ||
                                             image->text.find("cumulus") != std::string::npos);
    if (degrees[node.key] == 0)
      into.notes.push_back(fmt::format("{}: left out {}, which has no link", node.place, node.key));
    if (degrees[node.key] > 0 && (kind_of(node, topology) != "linux" || routes))
      cabling.add_switch(sanitised_name(node.key));
  }
  if (const Value* name = root.find("name")) set_at_path(into.lab, "name", *name);
  cabling.write(into);
  into.notes.push_back(file.name +
                       ": left out images, startup configurations and commands; Linux nodes are hosts, and "
                       "links have the usual rate");
}

}  // namespace weft
