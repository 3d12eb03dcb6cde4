#pragma once

#include <cstdint>

#include "control/shell/config_tree.hpp"

namespace weft::shell {

/// Where a person, or a file, has got to in the shell's modes.
struct Position {
  /// The lines that entered each mode, from the outermost. The first is "configure".
  Words headers;
  /// Lines indented more than this are under one that was not understood.
  int skipping = -1;
};

struct Outcome {
  enum class Kind : std::uint8_t { done, not_modelled, mistake, action };

  Kind kind = Kind::done;
  /// For a person. A mistake's has a caret under the line.
  std::string message;
  /// An action is for the caller: show, clear, copy or quit, in full. `filter` is what followed a bar.
  Words action;
  Words filter;
};

/// Runs the shell's lines against one switch's configuration.
class Session {
 public:
  /// Without `interfaces`, any Ethernet port may be named.
  Session(Line& config, Words interfaces, Position position);

  Outcome run(std::string line);
  /// What `?` shows at the end of this line.
  std::vector<std::pair<std::string, std::string>> help(const std::string& line) const;

  const Position& position() const { return position_; }
  /// Like "(config-if)".
  std::string mode_text() const;

 private:
  /// Of the mode at a depth, where 1 is configuration mode itself.
  Match header_at(std::size_t depth) const;
  std::string mode_at(std::size_t depth) const;
  std::vector<Line*> lines_at(std::size_t depth);
  Outcome apply(const Match& match, std::size_t depth, bool negated);
  Outcome act(const Words& words, const Words& filter);

  Line& config_;
  Words interfaces_;
  Position position_;
};

/// Runs a whole configuration, as a device does when it starts. Returns what it left out, a line for each.
/// Throws InputError for a line of QoS that is wrong.
Words load_config(Line& config, const Words& interfaces, const std::string& text, const std::string& source);

}  // namespace weft::shell
