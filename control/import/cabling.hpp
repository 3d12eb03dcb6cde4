#pragma once

#include <set>

#include "control/import/import.hpp"

namespace weft {

/// Collects a topology from files that name each cable's ends.
class Cabling {
 public:
  struct End {
    std::string node;
    std::string port;
    auto operator<=>(const End&) const = default;
  };

  void add_switch(const std::string& name) { switches_.insert(name); }
  /// A cable that is given again, from either end, counts once.
  void add_cable(End a, End b, const std::string& place);
  /// Nodes that are not switches are hosts.
  void write(Imported& into) const;

 private:
  std::set<std::string> switches_;
  std::vector<std::pair<End, End>> cables_;
  std::map<End, End> peers_;
};

/// One spelling of a port's name: "Eth1/3" is "Ethernet1/3".
std::string port_name_for(const std::string& text);

}  // namespace weft
