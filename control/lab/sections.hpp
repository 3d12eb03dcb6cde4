#pragma once

#include <filesystem>

#include "control/lab/document.hpp"
#include "control/lab/lab.hpp"

// The loader's parts, one for each section of a lab file that is more than settings.

namespace weft {

Topology read_topology(const Value& section, const LinkConfig& link);
/// Applies the top-level `links`: exceptions for single links.
void read_link_exceptions(const Value& section, Topology& topology);
/// The links between the two ends that a value names, like [leaf1, spine1].
std::vector<std::uint32_t> read_links_between(const Value& ends, const Topology& topology);

/// The topology, with the settings and routes that can change while a lab runs.
void read_fabric(const Value& root, Lab& lab);

void read_subnet(const Value& root, Lab& lab);

/// Files are found from `folder`, and their contents take the place of their names.
std::vector<FlowSpec> read_traffic(Value& section, const Lab& lab, const std::filesystem::path& folder);
std::vector<EventSpec> read_events(const Value& section, const Lab& lab);

inline NodeId read_host(const Value& value, const Topology& topology) {
  return value.here([&] { return topology.find_host(value.as_text()); });
}

}  // namespace weft
