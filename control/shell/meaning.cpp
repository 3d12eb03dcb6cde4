#include "control/shell/meaning.hpp"

#include <fmt/format.h>

#include "control/lab/document.hpp"
#include "control/lab/quantity.hpp"
#include "control/lab/text.hpp"

namespace weft::shell {
namespace {

const Line nothing;

const Line& line_or_nothing(const Line& parent, const std::string& key) {
  return parent.find(key) != nullptr ? *parent.find(key) : nothing;
}

/// The queue that a class of a queuing policy stands for.
std::optional<int> queue_of(const Line& config, const std::string& name) {
  if (const Line* match = line_or_nothing(config, "class-map type queuing " + name).find("match qos-group"))
    return std::stoi(match->words.back());
  const std::string plain = lower_case(name);
  if (plain.ends_with("-default")) return 0;
  const bool built_in = plain.starts_with("c-out-") && plain[plain.size() - 2] == 'q' &&
                        plain.back() >= '0' && plain.back() <= '7';
  return built_in ? std::optional(plain.back() - '0') : std::nullopt;
}

/// Works out one port's settings. A port's own lines win over its profile's, and those over the system's.
class PortMeaning {
 public:
  PortMeaning(const Line& config, const std::string& interface, Rate rate) : config_(config), rate_(rate) {
    const Line& own = line_or_nothing(config, "interface " + interface);
    const Line* profile = own.find("service-profile");
    scopes_ = {
        &config, &line_or_nothing(config, "system qos"),
        profile != nullptr ? &line_or_nothing(config, "qos profile " + profile->words.back()) : &nothing,
        &own};
  }

  Value read() {
    classify();
    queue();
    pause();
    set("lldp",
        last("feature lldp") == "off" || last("lldp transmit") == "off" || last("lldp receive") == "off"
            ? "off"
            : "on");
    set("shutdown", find("shutdown") != nullptr ? "on" : "off");
    return settings_;
  }

 private:
  void set(const std::string& key, const std::string& yaml) {
    set_at_path(settings_, key, parse_assignment("_=" + yaml, "the configuration"));
  }

  const Line* find(const std::string& key) const {
    const Line* found = nullptr;
    for (const Line* scope : scopes_) found = scope->find(key) != nullptr ? scope->find(key) : found;
    return found;
  }
  std::string last(const std::string& key) const {
    return find(key) != nullptr ? find(key)->words.back() : "";
  }

  const Line* policy(const std::string& type, const std::string& direction) const {
    const Line* applied = find("service-policy type " + type + direction);
    return applied != nullptr ? config_.find(fmt::format("policy-map type {} {}", type,
                                                         applied->words[direction.empty() ? 3 : 4]))
                              : nullptr;
  }

  /// Only where they differ from the usual, which is a value's top three bits.
  void set_map(const char* key, const std::vector<int>& priorities) {
    Words pairs;
    for (std::size_t value = 0; value < priorities.size(); ++value) {
      if (priorities[value] != static_cast<int>(value * priority_count / priorities.size()))
        pairs.push_back(fmt::format("{}: {}", value, priorities[value]));
    }
    set(key, fmt::format("{{{}}}", fmt::join(pairs, ", ")));
  }

  void classify() {
    std::map<std::string, std::vector<int>> maps{{"dscp", std::vector<int>(64)},
                                                 {"cos", std::vector<int>(8)}};
    for (auto& [field, priorities] : maps) {
      for (std::size_t value = 0; value < priorities.size(); ++value)
        priorities[value] = static_cast<int>(value * priority_count / priorities.size());
    }
    for (const Line& line : config_.children) {
      if (!line.key.starts_with("qos map ")) continue;
      for (const int value : numbers_in(line.words[3]))
        maps[line.words[2]][value] = std::stoi(line.after("traffic-class"));
    }
    const std::string trusted = last("qos trust");
    std::string trust = trusted == "cos" ? "pcp" : trusted.empty() ? "dscp" : trusted;

    // The first class that matches wins, and what matches none goes to class-default.
    const Line* classes = policy("qos", " input");
    std::map<std::string, std::map<int, int>> matched;
    int otherwise = 0;
    for (const Line& entry : (classes != nullptr ? *classes : nothing).children) {
      const int group =
          entry.find("set qos-group") != nullptr ? std::stoi(entry.find("set qos-group")->words.back()) : 0;
      if (entry.words.back() == "class-default") otherwise = group;
      for (const Line& match :
           line_or_nothing(config_, "class-map type qos " + entry.words.back()).children) {
        for (const int value : numbers_in(match.words.back())) matched[match.words[1]].emplace(value, group);
      }
    }
    for (const auto& [field, groups] : matched) {
      std::ranges::fill(maps[field], otherwise);
      for (const auto& [value, group] : groups) maps[field][value] = group;
      trust = matched.size() == 2 ? "both" : field == "cos" ? "pcp" : "dscp";
    }
    set("trust", trust);
    set_map("dscp_map", maps["dscp"]);
    set_map("pcp_map", maps["cos"]);
  }

  Bytes size_of(const std::string& text) const {
    constexpr Bytes packet_bytes = 4200;
    constexpr Bytes segment_bytes = 256;
    const Words parts = words_of(text);
    if (parts[1] == "packets" || parts[1] == "segments")
      return parse_size(parts[0]) * (parts[1] == "packets" ? packet_bytes : segment_bytes);
    return parts[1].ends_with("bytes") || parts[1].ends_with("ib") ? parse_size(text)
                                                                   : rate_.bytes_in(parse_time(text));
  }

  void read_queue(int number, const Line& lines) {
    for (const Line& line : lines.children) {
      if (line.key == "bandwidth") weights_[number] = std::max(1, std::stoi(line.words.back()));
      if (line.key == "priority")
        line.words.back() != "none" ? void(strict_.insert(number)) : void(strict_.erase(number));
      if (line.words[0] != "random-detect") continue;
      const std::string chance = line.after("drop-probability") + line.after("max-mark-probability");
      (std::ranges::count(line.words, "ecn") > 0 ? marks_ : drops_)[number] =
          fmt::format("min: {}, max: {}, probability: {}%", size_of(line.after("minimum-threshold")),
                      size_of(line.after("maximum-threshold")), chance.empty() ? "100" : chance);
    }
  }

  void set_ramps(const char* key, const std::map<int, std::string>& ramps) {
    if (ramps.empty()) return set(key, "off");
    std::vector<int> queues;
    Words others;
    for (const auto& [number, ramp] : ramps) {
      queues.push_back(number);
      if (ramp != ramps.begin()->second) others.push_back(fmt::format("{}: {{{}}}", number, ramp));
    }
    set(key, fmt::format("{{priorities: [{}], {}, queues: {{{}}}}}", fmt::join(queues, ", "),
                         ramps.begin()->second, fmt::join(others, ", ")));
  }

  void queue() {
    if (const Line* classes = policy("queuing", " output")) {
      strict_.clear();
      for (const Line& entry : classes->children) {
        if (const std::optional<int> number = queue_of(config_, entry.words.back()))
          read_queue(*number, entry);
      }
    }
    for (const Line* scope : scopes_) {
      for (int number = 0; number < priority_count; ++number)
        read_queue(number, line_or_nothing(*scope, fmt::format("tx-queue {}", number)));
    }
    Words weights;
    for (const auto& [number, weight] : weights_) weights.push_back(fmt::format("{}: {}", number, weight));
    set("scheduling",
        fmt::format("{{strict: [{}], weights: {{{}}}}}", fmt::join(strict_, ", "), fmt::join(weights, ", ")));
    set_ramps("ecn", marks_);
    set_ramps("wred", drops_);
  }

  void pause() {
    const std::string mode = last("priority-flow-control mode");
    if (mode.empty() || mode == "off" || last("priority-flow-control all") == "off") return set("pfc", "off");
    std::set<int> lossless;
    const Line* classes = policy("network-qos", "");
    for (const Line& entry : (classes != nullptr ? *classes : nothing).children) {
      const Line& line = line_or_nothing(entry, "pause");
      for (const int priority : numbers_in(line.after("pfc-cos"))) lossless.insert(priority);
      if (line.after("buffer-size").empty()) continue;
      const Bytes headroom =
          std::stoll(line.after("buffer-size")) - std::stoll(line.after("pause-threshold"));
      if (headroom < 0) throw InputError("the pause threshold must not be above the buffer size");
      set("pfc", fmt::format("{{xoff: {}, xon: {}, headroom: {}}}", line.after("pause-threshold"),
                             line.after("resume-threshold"), headroom));
    }
    for (int priority = 0; priority < priority_count; ++priority) {
      const std::string own = last(fmt::format("priority-flow-control priority {}", priority));
      if (!own.empty()) own == "no-drop" ? void(lossless.insert(priority)) : void(lossless.erase(priority));
    }
    set("pfc.priorities", fmt::format("[{}]", fmt::join(lossless, ", ")));
    set("pfc.negotiate", mode == "auto" ? "on" : "off");
    watch();
  }

  void watch() {
    const std::string eos = "priority-flow-control pause watchdog";
    const std::string switched = last("priority-flow-control watch-dog-interval");
    if (switched == "off" ||
        (switched.empty() && find(eos) == nullptr && find(eos + " default timeout") == nullptr))
      return set("pfc.watchdog", "off");
    const Line& timer = find(eos + " port timer") != nullptr ? *find(eos + " port timer") : nothing;
    const auto seconds = [](std::initializer_list<std::string> choices, double otherwise) {
      for (const std::string& choice : choices) {
        if (!choice.empty()) return parse_fraction(choice);
      }
      return otherwise;
    };
    const double detect = seconds({timer.after("timeout"), last(eos + " default timeout")},
                                  seconds({last("priority-flow-control watch-dog interval")}, 100) / 1000);
    const double restore =
        seconds({timer.after("recovery-time"), last(eos + " default recovery-time")},
                detect * seconds({last("priority-flow-control watch-dog auto-restore multiplier")}, 10));
    const std::string action =
        find(eos + " port action") != nullptr ? last(eos + " port action") : last(eos + " action");
    set("pfc.watchdog", fmt::format("{{detect: {}s, restore: {}s, action: {}}}", detect, restore,
                                    action == "no-drop"       ? "forward"
                                    : action == "notify-only" ? "alert"
                                                              : "drop"));
  }

  const Line& config_;
  Rate rate_;
  std::array<const Line*, 4> scopes_{};
  std::set<int> strict_{6, 7};
  std::map<int, int> weights_;
  std::map<int, std::string> marks_;
  std::map<int, std::string> drops_;
  Value settings_{.kind = Value::Kind::map, .place = "the configuration"};
};

void find_loose_ends(const Line& config, const Line& parent, std::set<std::string>& found) {
  for (const Line& line : parent.children) {
    std::string wanted;
    if (line.words[0] == "service-policy")
      wanted = fmt::format("policy-map type {} {}", line.words[2],
                           line.words[line.words[2] == "network-qos" ? 3 : 4]);
    if (line.words[0] == "service-profile") wanted = "qos profile " + line.words[1];
    if (parent.key.starts_with("policy-map type qos ") && line.words.back() != "class-default")
      wanted = "class-map type qos " + line.words.back();
    if (parent.key.starts_with("policy-map type queuing ") && !queue_of(config, line.words.back()))
      wanted = "class-map type queuing " + line.words.back();
    if (!wanted.empty() && config.find(wanted) == nullptr)
      found.insert(fmt::format("'{}' is used but not defined, so it has no effect", wanted));
    find_loose_ends(config, line, found);
  }
}

}  // namespace

Value settings_of(const Line& config, const std::string& interface, Rate rate) {
  return PortMeaning(config, interface, rate).read();
}

Words loose_ends(const Line& config) {
  std::set<std::string> found;
  find_loose_ends(config, config, found);
  return {found.begin(), found.end()};
}

}  // namespace weft::shell
