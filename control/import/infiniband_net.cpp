#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "control/import/formats.hpp"
#include "control/import/import.hpp"
#include "control/topology/names.hpp"

namespace weft {
namespace {

/// Takes a line apart from the left.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  bool take(std::string_view word) {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r")));
    const bool there = rest_.starts_with(word);
    if (there) rest_.remove_prefix(word.size());
    return there;
  }
  std::optional<std::uint64_t> number(int base = 10) {
    if (take("") && base == 16) take("0x");
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value, base);
    rest_.remove_prefix(end - rest_.begin());
    return error == std::errc{} ? std::optional(value) : std::nullopt;
  }
  std::optional<std::string> enclosed(std::string_view open, char close) {
    const std::size_t end = take(open) ? rest_.find(close) : std::string_view::npos;
    if (end == std::string_view::npos) return std::nullopt;
    return std::string(std::exchange(rest_, rest_.substr(end + 1)).substr(0, end));
  }
  /// "[3]", with what may follow it: "[ext 1]" and "(guid)".
  std::optional<int> port(std::uint64_t& guid) {
    const std::uint64_t port = take("[") ? number().value_or(0) : 0;
    if (port < 1 || port > 254 || !take("]")) return std::nullopt;
    enclosed("[", ']');
    if (const std::optional<std::string> text = enclosed("(", ')'))
      guid = Cursor(*text).number(16).value_or(0);
    return static_cast<int>(port);
  }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

struct Cable {
  std::string peer;
  int peer_port;
  std::uint64_t guid;  // of an adapter's port
  std::string rate;
  std::string place;
};

struct Record {
  bool is_switch;
  std::uint64_t ports;
  std::string id;
  std::string description;
  std::uint64_t guid;
  std::string place;
  std::map<int, Cable> cables;
  std::string name;
};

/// Of a line that starts a record: whether it is a switch's.
std::optional<bool> record_kind(Cursor& line) {
  for (const std::string_view word : {"Switch", "Ca", "Hca"}) {
    Cursor after = line;
    if (!after.take(word) || !(after.rest().starts_with(' ') || after.rest().starts_with('\t')) ||
        !Cursor(after).number())
      continue;
    line = after;
    return word == "Switch";
  }
  return std::nullopt;
}

/// From "4xNDR" among a line's last words. Empty if there is none.
std::string rate_in(std::string_view comment) {
  constexpr auto lanes = std::to_array<std::pair<std::string_view, double>>({{"SDR", 2},
                                                                             {"DDR", 4},
                                                                             {"QDR", 8},
                                                                             {"FDR10", 10},
                                                                             {"FDR", 13.625},
                                                                             {"EDR", 25},
                                                                             {"HDR", 50},
                                                                             {"NDR", 100},
                                                                             {"XDR", 200}});
  std::istringstream words(std::string(comment.substr(comment.rfind('"') + 1)));
  for (std::string word; words >> word;) {
    Cursor cursor(word);
    const std::uint64_t width = cursor.number().value_or(0);
    if (width < 1 || width > 12 || !cursor.take("x")) continue;
    for (const auto& [speed, gbps] : lanes) {
      if (cursor.rest() == speed)
        return width == 4 && speed.size() == 3 ? std::string(speed)
                                               : fmt::format("{:g}Gbps", gbps * static_cast<double>(width));
    }
  }
  return {};
}

Value list_of(std::vector<Value> items) { return {.kind = Value::Kind::list, .items = std::move(items)}; }

Value map_of(const std::vector<std::pair<std::string, Value>>& members) {
  Value map{.kind = Value::Kind::map};
  for (auto& [key, value] : members) map.items.emplace_back(value).key = key;
  return map;
}

class Net {
 public:
  Net(const ImportedFile& file, Imported& into) : into_(into), source_(file.name) {
    std::istringstream lines(file.text);
    int count = 0;
    for (std::string line; std::getline(lines, line);)
      read_line(line, fmt::format("{}:{}", file.name, ++count));
    join();
    name_nodes();
    write();
  }

 private:
  [[noreturn]] static void fail(const std::string& place, const std::string& problem) {
    throw InputError(place + ": " + problem);
  }

  void read_line(const std::string& text, const std::string& place) {
    Cursor line(text);
    line.take("\xEF\xBB\xBF");
    if (line.take("#") || line.rest().empty()) return;
    if (line.take("switchguid=") || line.take("caguid=")) {
      guid_ = line.number(16).value_or(0);
    } else if (const std::optional<bool> is_switch = record_kind(line)) {
      read_record(*is_switch, line, place);
    } else if (line.rest().starts_with('[')) {
      read_cable(line, place);
    } else if (line.take("Rt") || line.take("rtguid=") || line.take("include")) {
      fail(place, "routers and included files are not supported");
    } else if (line.rest().find('=') == std::string_view::npos && !line.take("Chassis") &&
               !line.take("Non-Chassis") && !line.take("Hostname")) {
      into_.notes.push_back(place + ": left out: " + std::string(line.rest().substr(0, 60)));
    }
  }

  void read_record(bool is_switch, Cursor& line, const std::string& place) {
    const std::uint64_t ports = line.number().value_or(0);
    const std::optional<std::string> id = line.enclosed("\"", '"');
    if (!id || ports < 1 || ports > 255)
      fail(place, "a record is like: Switch 36 \"name\", with 1 to 255 ports");
    if (!by_id_.emplace(*id, records_.size()).second)
      fail(place, fmt::format("\"{}\" has a record already", *id));
    const std::string description = line.take("#") ? line.enclosed("\"", '"').value_or(*id) : *id;
    records_.push_back({is_switch, std::min<std::uint64_t>(ports, 254), *id, description.substr(0, 64),
                        std::exchange(guid_, 0), place});
  }

  void read_cable(Cursor& line, const std::string& place) {
    std::uint64_t own_guid = 0;
    std::uint64_t peer_guid = 0;
    const std::optional<int> port = line.port(own_guid);
    const std::optional<std::string> peer = line.enclosed("\"", '"');
    const std::optional<int> peer_port = line.port(peer_guid);
    if (records_.empty() || !port || !peer || !peer_port)
      fail(place, "a port's line follows its node's, and is like: [1] \"other\"[3]");
    if (!records_.back()
             .cables.emplace(*port, Cable{*peer, *peer_port, own_guid, rate_in(line.rest()), place})
             .second)
      fail(place, fmt::format("port {} is listed twice", *port));
  }

  /// A cable may be listed at one end or at both.
  void join() {
    for (Record& record : records_) {
      for (const auto& [port, cable] : record.cables) {
        if (!by_id_.contains(cable.peer))
          fail(cable.place, fmt::format("\"{}\" has no record; is the file cut short?", cable.peer));
        if (static_cast<std::uint64_t>(port) > record.ports)
          fail(cable.place, fmt::format("\"{}\" has only {} ports", record.id, record.ports));
        Record& other = records_[by_id_[cable.peer]];
        const Cable& back =
            other.cables.try_emplace(cable.peer_port, Cable{record.id, port, 0, cable.rate, cable.place})
                .first->second;
        if (back.peer != record.id || back.peer_port != port)
          fail(cable.place, fmt::format("{} says that port {} of \"{}\" leads elsewhere", back.place,
                                        cable.peer_port, cable.peer));
      }
    }
    if (std::all_of(records_.begin(), records_.end(),
                    [](const Record& record) { return record.cables.empty(); }))
      fail(records_.back().place, "the file has no links; is it cut short?");
  }

  void name_nodes() {
    std::set<std::string> taken;
    for (Record& record : records_) {
      // A managed switch describes itself as "MF0;name:model".
      std::string_view text = record.description;
      if (text.starts_with("MF0;")) text = text.substr(4, text.find(':') - 4);
      const std::string stem = sanitised_name(std::string(text)).substr(0, 48);
      record.name = stem;
      for (int count = 2; !taken.insert(record.name).second; ++count)
        record.name = fmt::format("{}-{}", stem, count);
    }
  }

  /// An adapter's ports are the NICs of one host.
  static std::string nic_name(const Record& record, int port) {
    const auto index = std::distance(record.cables.begin(), record.cables.find(port));
    return index == 0 ? record.name : fmt::format("{}-eth{}", record.name, index);
  }
  static Value end_of(const Record& record, int port) {
    return Value::scalar(record.is_switch ? fmt::format("{}:{}", record.name, port) : nic_name(record, port));
  }

  std::string usual_rate() const {
    std::map<std::string, int> counts;
    for (const Record& record : records_) {
      for (const auto& [port, cable] : record.cables) counts[cable.rate] += cable.rate.empty() ? 0 : 1;
    }
    return std::max_element(counts.begin(), counts.end(),
                            [](const auto& a, const auto& b) { return a.second < b.second; })
        ->first;
  }

  static Value identity(const Record& record, std::uint64_t guid) {
    std::vector<std::pair<std::string, Value>> members{{"description", Value::scalar(record.description)}};
    if (guid != 0) members.emplace_back("guid", Value::scalar(fmt::format("{:#018x}", guid)));
    if (record.is_switch) members.emplace_back("ports", Value::scalar(std::to_string(record.ports)));
    return map_of(members);
  }

  void write() {
    const std::string rate = usual_rate();
    if (rate.empty()) into_.notes.push_back(source_ + " gives no rates, so its links are EDR");
    std::vector<Value> hosts, switches, links;
    std::vector<std::pair<std::string, Value>> identities;
    for (const Record& record : records_) {
      if (!record.is_switch && record.cables.empty()) {
        into_.notes.push_back(fmt::format("{}: left out \"{}\", which has no link", record.place, record.id));
        continue;
      }
      (record.is_switch ? switches : hosts).push_back(Value::scalar(record.name));
      identities.emplace_back(record.name, identity(record, record.guid));
      for (const auto& [port, cable] : record.cables) {
        const Record& other = records_[by_id_[cable.peer]];
        if (!record.is_switch && nic_name(record, port) != record.name)
          identities.emplace_back(nic_name(record, port),
                                  identity(record, cable.guid != record.guid ? cable.guid : 0));
        if (&other == &record && port < cable.peer_port)
          into_.notes.push_back(cable.place + ": left out a cable from a node to itself");
        // An adapter's cables are written in the order of its ports, which numbers its NICs.
        if (record.is_switch == other.is_switch ? &record >= &other : record.is_switch) continue;
        const Value ends =
            list_of({record.is_switch ? end_of(record, port) : Value::scalar(record.name),
                     other.is_switch ? end_of(other, cable.peer_port) : Value::scalar(other.name)});
        links.push_back(cable.rate.empty() || cable.rate == rate
                            ? ends
                            : map_of({{"endpoints", ends}, {"rate", Value::scalar(cable.rate)}}));
      }
    }
    into_.lab = map_of(
        {{"fabric", Value::scalar("infiniband")},
         {"link", map_of({{"rate", Value::scalar(rate.empty() ? "EDR" : rate)}})},
         {"topology",
          map_of({{"hosts", list_of(hosts)}, {"switches", list_of(switches)}, {"links", list_of(links)}})},
         {"subnet", map_of({{"nodes", map_of(identities)}})}});
  }

  Imported& into_;
  std::string source_;
  std::vector<Record> records_;
  std::map<std::string, std::size_t> by_id_;
  std::uint64_t guid_ = 0;  // for the next record
};

}  // namespace

bool is_infiniband_net(const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    Cursor cursor(line);
    if (cursor.take("\xEF\xBB\xBF"); record_kind(cursor)) return true;
  }
  return false;
}

void import_infiniband_net(const ImportedFile& file, Imported& into) { const Net net(file, into); }

}  // namespace weft
