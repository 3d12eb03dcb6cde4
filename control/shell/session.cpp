#include "control/shell/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "control/lab/text.hpp"
#include "control/lab/value.hpp"
#include "control/shell/meaning.hpp"
#include "control/topology/names.hpp"

namespace weft::shell {
namespace {

using Kind = Outcome::Kind;

/// One spelling, where the dialects have several for one thing.
Match normalised(Match match) {
  Words& words = match.words;
  const auto swap = [&](const Words& from, const Words& to) {
    if (words.size() < from.size() || !std::equal(from.begin(), from.end(), words.begin())) return;
    words.erase(words.begin(), words.begin() + std::ssize(from));
    words.insert(words.begin(), to.begin(), to.end());
    match.key_size += to.size() - from.size();
  };
  swap({"policy-map", "type", "quality-of-service"}, {"policy-map", "type", "qos"});
  for (const char* kind : {"policy-map", "class-map"}) {
    if (words.size() < 4) swap({kind}, {kind, "type", "qos"});
  }
  swap({"service-policy", "input"}, {"service-policy", "type", "qos", "input"});
  swap({"uc-tx-queue"}, {"tx-queue"});
  swap({"match", "ip"}, {"match"});
  swap({"set", "traffic-class"}, {"set", "qos-group"});
  if (words[0] == "priority-flow-control" && match.key_size == 1) swap({words[0]}, {words[0], "mode"});
  return match;
}

std::string key_of(const Match& match) {
  Words key(match.words.begin(), match.words.begin() + static_cast<std::ptrdiff_t>(match.key_size));
  if (key[0] == "class") return "class " + key.back();
  if (key[0] == "class-map") key = {key[0], key[1], key[2], key.back()};
  return joined(key);
}

/// What is on unless it is said to be off has a word for that.
std::optional<std::string> off_word(const std::string& key, const std::string& mode) {
  if (key == "qos trust" || (key == "priority" && mode == "txq")) return "none";
  return key == "feature lldp" || key.starts_with("lldp ") ? std::optional("off") : std::nullopt;
}

std::string caret_under(const std::string& line, std::size_t word, const std::string& what) {
  std::size_t at = line.find_first_not_of(" \t");
  for (std::size_t i = 0; i < word && at != std::string::npos; ++i)
    at = line.find_first_not_of(" \t", line.find_first_of(" \t", at));
  std::string shown = line;
  std::ranges::replace(shown, '\t', ' ');
  return fmt::format("{}\n{:>{}}\n% {} at '^' marker.", shown, '^', std::min(at, line.size() + 1) + 1, what);
}

}  // namespace

Session::Session(Line& config, Words interfaces, Position position)
    : config_(config), interfaces_(std::move(interfaces)), position_(std::move(position)) {}

Match Session::header_at(std::size_t depth) const {
  Mistake unused;
  const std::optional<Match> match =
      match_command(mode_at(depth - 1), words_of(position_.headers[depth - 1]), false, unused);
  if (!match) throw InputError("the shell is in no such mode");
  return *match;
}

std::string Session::mode_at(std::size_t depth) const {
  return depth == 0 ? "any" : depth == 1 ? "config" : header_at(depth).command->enters;
}

std::string Session::mode_text() const {
  const std::size_t depth = position_.headers.size();
  return depth == 0 ? "" : depth == 1 ? "(config)" : "(config-" + mode_at(depth) + ")";
}

std::vector<Line*> Session::lines_at(std::size_t depth) {
  if (depth == 1) return {&config_};
  const Match header = header_at(depth);
  std::vector<Line*> lines;
  if (header.words[0] != "interface") {
    // Entering a block by a shorter spelling changes nothing.
    for (Line* parent : lines_at(depth - 1)) {
      const Line* there = parent->find(key_of(header));
      lines.push_back(&parent->put(key_of(header), there != nullptr ? Words(there->words) : header.words));
    }
    return lines;
  }
  const Words names = find_interfaces(header.words[1], interfaces_);
  // All are made first, since adding one moves the others.
  for (const bool made : {false, true}) {
    for (const std::string& name : std::set(names.begin(), names.end())) {
      Line& line = config_.put("interface " + name, {"interface", name});
      if (made) lines.push_back(&line);
    }
  }
  return lines;
}

Outcome Session::apply(const Match& match, std::size_t depth, bool negated) {
  position_.headers.resize(depth);
  if (match.command->enters[0] == '!') return {Kind::not_modelled, match.command->help};
  const std::string key = key_of(match);
  if (match.words[0] == "interface") {
    find_interfaces(match.words[1], interfaces_);
    if (negated) throw InputError("a port cannot be removed; use shutdown");
  }
  if (match.command->enters[0] != '\0' && !negated) {
    position_.headers.push_back(joined(match.words));
    lines_at(depth + 1);
    return {};
  }
  const std::optional<std::string> off = off_word(key, mode_at(depth));
  for (Line* line : lines_at(depth)) {
    if (!negated || off) {
      line->put(key, negated ? words_of(key + " " + *off) : match.words);
    } else {
      std::erase_if(line->children, [&key](const Line& child) { return child.key == key; });
    }
  }
  const std::string weight = Line{{}, match.words}.after("weight");
  if (!weight.empty() && weight != "0")
    return {Kind::not_modelled, "queue lengths are not averaged, so the weight is left out"};
  return {};
}

Outcome Session::act(const Words& words, const Words& filter) {
  Words& headers = position_.headers;
  if (words[0] == "configure") {
    headers = {"configure"};
  } else if (words[0] == "end") {
    headers.clear();
  } else if (words[0] != "exit" && words[0] != "quit") {
    return {Kind::action, {}, words, filter};
  } else if (headers.empty()) {
    return {Kind::action, {}, {"quit"}};
  } else {
    headers.pop_back();
  }
  return {};
}

Outcome Session::run(std::string line) {
  take_prompt(line);
  Words typed = words_of(line);
  if (typed.empty() || typed[0][0] == '!' || typed[0][0] == '#') return {};
  const auto indent = static_cast<int>(line.find_first_not_of(" \t"));
  if (position_.skipping >= 0 && indent > position_.skipping)
    return {Kind::not_modelled, "it is under a line that was left out"};
  position_.skipping = -1;

  const std::size_t bar = lower_case(typed[0]).starts_with("desc") ? std::string::npos : line.find('|');
  const Words filter = bar != std::string::npos ? words_of(line.substr(bar + 1)) : Words{};
  typed = words_of(line.substr(0, bar));
  const std::string first = typed.empty() ? "" : lower_case(typed[0]);
  const bool negated = first == "no";
  const std::size_t skipped = negated || first == "do" ? 1 : 0;
  typed.erase(typed.begin(), typed.begin() + static_cast<std::ptrdiff_t>(skipped));

  // As on a real switch, a command of an outer mode leaves the inner ones.
  std::vector<std::size_t> depths;
  for (std::size_t depth = position_.headers.size(); depth > 0 && first != "do"; --depth)
    depths.push_back(depth);
  Mistake mistake;
  for (const std::size_t depth : depths) {
    const std::optional<Match> match = match_command(mode_at(depth), typed, negated, mistake);
    if (!match) continue;
    try {
      Outcome outcome = apply(normalised(*match), depth, negated);
      if (match->command->enters[0] == '!') position_.skipping = indent;
      return outcome;
    } catch (const InputError& error) {
      position_.skipping = indent;
      return {Kind::mistake, fmt::format("% {}", error.what())};
    }
  }
  if (const std::optional<Match> match = negated ? std::nullopt : match_command("any", typed, false, mistake))
    return match->command->enters[0] == '!' ? Outcome{Kind::not_modelled, match->command->help}
                                            : act(match->words, filter);
  position_.skipping = indent;
  return {Kind::mistake, caret_under(line, mistake.word + skipped, mistake.what)};
}

std::vector<std::pair<std::string, std::string>> Session::help(const std::string& line) const {
  Words typed = words_of(line);
  const std::string partial = typed.empty() || line.back() == ' ' ? "" : typed.back();
  if (!partial.empty()) typed.pop_back();
  if (!typed.empty() && (typed[0] == "no" || typed[0] == "do")) typed.erase(typed.begin());
  auto found = continuations("any", typed, partial);
  for (std::size_t depth = position_.headers.size(); depth > 0; --depth) {
    const auto own = continuations(mode_at(depth), typed, partial);
    found.insert(found.begin(), own.begin(), own.end());
    if (!own.empty()) break;
  }
  return found;
}

Words load_config(Line& config, const Words& interfaces, const std::string& text, const std::string& source) {
  // A slip in one of these would change what the switch does. Anything else unknown is about something else.
  const Words essential{"random-detect", "pause", "bandwidth"};
  Session session(config, interfaces, {{"configure"}});
  std::map<std::string, std::vector<std::string>> left_out;
  int number = 0;
  for (const std::string& line : lines_of(text)) {
    ++number;
    if (session.position().headers.empty()) session.run("configure");
    const bool in_queue = session.mode_text().ends_with("-c)") || session.mode_text().ends_with("-c-que)") ||
                          session.mode_text().ends_with("txq)");
    const Outcome outcome = session.run(line);
    if (outcome.kind == Kind::mistake && in_queue &&
        std::ranges::count(essential, lower_case(words_of(line).at(0))) > 0)
      throw PlacedError(fmt::format("{}:{}:\n{}", source, number, outcome.message));
    if (outcome.kind == Kind::done || outcome.kind == Kind::action) continue;
    const std::string why = outcome.kind == Kind::not_modelled ? outcome.message
                            : outcome.message[0] == '%'        ? outcome.message.substr(2)
                                                               : "it is no command that Weft knows";
    left_out[why].push_back(fmt::format("{} '{}'", number, joined(words_of(line)).substr(0, 60)));
  }
  Words notes;
  for (const auto& [why, lines] : left_out)
    notes.push_back(fmt::format("{}: left out, since {}: line {}", source, why, listing(lines, 8)));
  for (const std::string& loose : loose_ends(config)) notes.push_back(fmt::format("{}: {}", source, loose));
  return notes;
}

}  // namespace weft::shell
