// What "show lldp neighbors" and "show ip route" print on NX-OS, EOS and SONiC. A table's switch is named by
// the last prompt before it, or else by its file.

#include <fmt/format.h>

#include <filesystem>

#include "control/import/cabling.hpp"
#include "control/import/formats.hpp"
#include "control/lab/text.hpp"
#include "control/topology/names.hpp"

namespace weft {
namespace {

using Words = std::vector<std::string>;

/// Without its domain or serial number.
std::string device_name(const std::string& text) {
  return sanitised_name(text.substr(0, text.find_first_of(".(")));
}

/// Calls back with each line's switch, place and words. A prompt has no words.
template <typename Visit>
void for_each_line(const ImportedFile& file, Visit visit) {
  std::string device = device_name(std::filesystem::path(file.name).stem());
  int number = 0;
  for (std::string line : lines_of(file.text)) {
    const std::string place = fmt::format("{}:{}", file.name, ++number);
    if (const std::string prompt = take_prompt(line);
        prompt.size() > 1 || (!prompt.empty() && line.starts_with("sh"))) {
      device = device_name(prompt);
      visit(device, place, Words{});
    } else if (const Words words = words_of(line); !words.empty()) {
      visit(device, place, words);
    }
  }
}

struct Columns {
  std::size_t local;
  std::size_t peer;
  std::size_t least;
};

/// The far port is the last column on NX-OS, and the third elsewhere.
std::optional<Columns> columns_under(const Words& heading) {
  const std::string text = lower_case(joined(heading));
  if (text.starts_with("device id local intf")) return Columns{1, 0, 4};
  if (text.starts_with("port neighbor device id") || text.starts_with("localport remotedevice"))
    return Columns{0, 1, 3};
  return std::nullopt;
}

bool is_prefix(const std::string& word) {
  return std::ranges::count(word, '.') == 3 && word.find('/') != std::string::npos &&
         word.find_first_not_of("0123456789./,") == std::string::npos;
}

struct TableRoute {
  std::string device;
  std::string prefix;
  bool connected = false;
  std::vector<PortId> ports;
};

std::vector<TableRoute> read_routes(const ImportedFile& file, const Topology& topology) {
  std::vector<TableRoute> routes;
  bool open = false;
  for_each_line(file, [&](const std::string& device, const std::string& place, const Words& words) {
    open = open && !words.empty() && !columns_under(words);
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::string word = words[i].substr(0, words[i].find(','));
      if (i < 3 && is_prefix(word)) {
        open = true;
        routes.push_back({device, word});
      }
      if (!open) continue;
      const std::string plain = lower_case(word);
      routes.back().connected = routes.back().connected || plain == "attached" || plain == "connected";
      for (const PortId port :
           topology.ports(Value::scalar(device, place).here([&] { return topology.find_switch(device); }))) {
        if (word.find_first_not_of("0123456789") != std::string::npos &&
            topology.port(port).name == port_name_for(word))
          routes.back().ports.push_back(port);
      }
    }
  });
  return routes;
}

/// The first address and the length.
std::pair<std::uint32_t, int> bits_of(std::string prefix) {
  std::ranges::replace_if(
      prefix, [](char letter) { return letter == '.' || letter == '/'; }, ' ');
  const Row row{prefix, words_of(prefix)};
  std::uint32_t address = 0;
  for (std::size_t i = 0; i < 4; ++i) address = address << 8 | row.at(i).as_integer(0, 255);
  return {address, row.at(4).as_integer(0, 32)};
}

/// For each host, the subnet that its switch has on its port, or else that switch's one subnet on a VLAN.
std::map<NodeId, std::uint32_t> place_hosts(const std::vector<TableRoute>& routes, const Topology& topology) {
  std::map<NodeId, std::uint32_t> addresses;
  for (NodeId host = 0; host < topology.host_count(); ++host) {
    const PortId port = topology.port({host, 0}).peer;
    std::set<std::uint32_t> on_vlans;
    for (const TableRoute& route : routes) {
      const auto [address, length] = bits_of(route.prefix);
      if (!route.connected || length == 32 || route.device != topology.name(port.node)) continue;
      if (std::ranges::count(route.ports, port) > 0) addresses[host] = address + 1;
      if (route.ports.empty()) on_vlans.insert(address + 1);
    }
    if (on_vlans.size() == 1) addresses.emplace(host, *on_vlans.begin());
  }
  return addresses;
}

}  // namespace

bool has_neighbour_table(const std::string& text) {
  return std::ranges::any_of(
      lines_of(text), [](const std::string& line) { return columns_under(words_of(line)).has_value(); });
}

bool has_route_table(const std::string& text) {
  const std::string plain = lower_case(text);
  return std::ranges::any_of(
      std::array{"ip route table for vrf", "ubest/mbest", "is directly connected", "gateway of last resort"},
      [&plain](const char* mark) { return plain.find(mark) != std::string::npos; });
}

void import_neighbour_tables(const std::vector<ImportedFile>& files, Imported& into) {
  Cabling cabling;
  for (const ImportedFile& file : files) {
    std::optional<Columns> columns;
    Words wrapped;  // NX-OS puts a long name on a line of its own
    for_each_line(file, [&](const std::string& device, const std::string& place, Words words) {
      if (words.empty() || columns_under(words) || lower_case(words[0]) == "total") {
        if ((columns = columns_under(words))) cabling.add_switch(device);
        return;
      }
      if (!columns || words[0].starts_with("--")) return;
      words.insert(words.begin(), wrapped.begin(), wrapped.end());
      wrapped = words.size() == 1 ? words : Words{};
      if (!wrapped.empty()) return;
      if (words.size() < columns->least)
        throw InputError(place +
                         ": this is no row of the table above it; put a prompt between two commands' output");
      const std::string local = lower_case(words[columns->local]);
      if (local.starts_with("m") || local == "eth0")
        return into.notes.push_back(place + ": left out a management link");
      cabling.add_cable({device, words[columns->local]},
                        {device_name(words[columns->peer]), columns->local == 1 ? words.back() : words[2]},
                        place);
    });
  }
  cabling.write(into);
  into.notes.emplace_back(
      "a neighbour without a table of its own is taken for a host, and links have the usual rate");
}

void import_route_tables(const ImportedFile& file, Imported& into) {
  if (!into.has_topology())
    throw InputError(file.name +
                     ": routes need a topology; import the switches' 'show lldp neighbors' with them");
  into.route_tables.push_back(file);
  const Topology topology = lab_so_far(into).topology;
  std::vector<TableRoute> routes;
  for (const ImportedFile& table : into.route_tables) {
    const std::vector<TableRoute> more = read_routes(table, topology);
    routes.insert(routes.end(), more.begin(), more.end());
  }
  const std::map<NodeId, std::uint32_t> addresses = place_hosts(routes, topology);
  Words entries;
  Words unplaced;
  for (NodeId host = 0; host < topology.host_count(); ++host) {
    if (!addresses.contains(host)) unplaced.push_back(topology.name(host));
  }
  for (const auto& [host, address] : addresses) {
    std::map<std::string, std::pair<int, const TableRoute*>> longest;
    for (const TableRoute& route : routes) {
      const auto [first, length] = bits_of(route.prefix);
      if (std::uint64_t{first ^ address} >> (32 - length) == 0 &&
          (!longest.contains(route.device) || longest[route.device].first < length))
        longest[route.device] = {length, &route};
    }
    for (const auto& [device, best] : longest) {
      Words ways;
      for (const PortId port : best.second->ports)
        ways.push_back('"' + topology.name(topology.port(port).peer) + '"');
      if (!best.second->connected && !ways.empty())
        entries.push_back(fmt::format("{{at: \"{}\", to: \"{}\", via: [{}]}}", device, topology.name(host),
                                      fmt::join(ways, ", ")));
    }
  }
  into.set("routing.static", fmt::format("[{}]", fmt::join(entries, ", ")));
  std::erase_if(into.notes, [](const std::string& note) { return note.starts_with("routes: "); });
  into.notes.push_back(
      fmt::format("routes: kept {} toward hosts, and left out the rest; hosts have Weft's own addresses",
                  entries.size()));
  if (!unplaced.empty())
    into.notes.push_back("routes: no one connected subnet places " + listing(unplaced) +
                         ", so shortest paths lead there");
}

}  // namespace weft
