#include "control/import/cabling.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "control/lab/text.hpp"
#include "control/topology/names.hpp"

namespace weft {

std::string port_name_for(const std::string& text) {
  const std::size_t digit = text.find_first_of("0123456789");
  const bool ethernet = digit != std::string::npos && digit >= 2 &&
                        std::string_view("ethernet").starts_with(lower_case(text.substr(0, digit)));
  std::string name = ethernet ? "Ethernet" + text.substr(digit) : text;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '/' && letter != '.'; },
      '-');
  return name;
}

void Cabling::add_cable(End a, End b, const std::string& place) {
  for (End* end : {&a, &b}) end->port = port_name_for(end->port);
  if (peers_.contains(a) && peers_.at(a) == b) return;
  for (const End& end : {a, b}) {
    if (const auto other = peers_.find(end); other != peers_.end())
      throw InputError(fmt::format("{}: another line says that {}:{} leads to {}:{}", place, end.node,
                                   end.port, other->second.node, other->second.port));
  }
  peers_.insert({{a, b}, {b, a}});
  cables_.emplace_back(a, b);
}

void Cabling::write(Imported& into) const {
  std::vector<std::string> hosts;
  std::set<std::string> seen;
  std::vector<std::string> links;
  const auto text_of = [&](const End& end) {
    if (switches_.contains(end.node)) return fmt::format("\"{}:{}\"", end.node, end.port);
    if (seen.insert(end.node).second) hosts.push_back('"' + end.node + '"');
    return '"' + end.node + '"';
  };
  for (const auto& [a, b] : cables_) {
    const std::string first = text_of(a);
    links.push_back(fmt::format("[{}, {}]", first, text_of(b)));
  }
  std::vector<std::string> switches;
  for (const std::string& name : switches_) switches.push_back('"' + name + '"');
  into.set("topology", fmt::format("{{hosts: [{}], switches: [{}], links: [{}]}}", fmt::join(hosts, ", "),
                                   fmt::join(switches, ", "), fmt::join(links, ", ")));
}

}  // namespace weft
