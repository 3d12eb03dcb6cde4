#pragma once

#include <string>
#include <vector>

#include "control/shell/grammar.hpp"

namespace weft::shell {

/// A line of a device's configuration, and those under it. The root has no words.
struct Line {
  std::string key;
  Words words;
  std::vector<Line> children;

  const Line* find(const std::string& child_key) const;
  /// The child with this key, which gets these words. It is made if need be.
  Line& put(const std::string& child_key, const Words& child_words);
  /// The word after `keyword`, or nothing.
  std::string after(const std::string& keyword) const;
};

/// The commands that turn `start` into `config`. With `whole`, those that would change nothing too.
std::string config_text(const Line& config, const Line& start, bool whole, const std::string& indent = {});

/// How a port is named in the shell: the lab's "3" is Ethernet1/3.
std::string interface_name(const std::string& port);

/// Those of `known` that text like "Eth1/1-4, e1/7" names. Without any known, it may name any Ethernet ports.
/// Throws InputError.
Words find_interfaces(const std::string& text, const Words& known);

}  // namespace weft::shell
