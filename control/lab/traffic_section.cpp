#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "control/lab/sections.hpp"
#include "control/lab/size_distribution.hpp"
#include "control/topology/names.hpp"

namespace weft {
namespace {

constexpr std::size_t max_flows = 1'000'000;

/// Turns one entry of `traffic` into its flows.
class EntryReader {
 public:
  EntryReader(const Value& entry, const Lab& lab, std::size_t index, std::vector<FlowSpec>& flows,
              std::size_t& queue_pairs)
      : entry_(entry),
        lab_(lab),
        topology_(lab.topology),
        random_(lab.seed, fmt::format("traffic {}", index)),
        flows_(flows),
        queue_pairs_(queue_pairs),
        first_(flows.size()) {}

  void read() {
    const Value* pattern = entry_.find("pattern");
    const std::vector<std::string> patterns{"incast", "permutation", "random"};
    kind_ = pattern != nullptr              ? patterns[pattern->as_choice(patterns)]
            : entry_.find("cdf") != nullptr ? "random"
                                            : "flow";
    if (kind_ == "flow") {
      read_common({"from", "to", "size", "path", "ack_path"});
      single();
    } else if (kind_ == "incast") {
      read_common({"from", "to", "size"});
      incast();
    } else if (kind_ == "permutation") {
      read_common({"hosts", "size"});
      permutation();
    } else {
      read_common({"hosts", "cdf", "load"});
      arrivals();
    }
  }

 private:
  void read_common(std::vector<std::string> keys) {
    keys.insert(keys.end(), {"name", "pattern", "transport", "message", "start", "stop", "rate", "dscp", "sl",
                             "ttl", "qps"});
    entry_.allow_keys(keys);
    if (const Value* name = entry_.find("name"))
      name->here([&] { check_name(common_.name = name->as_text()); });
    if (const Value* transport = entry_.find("transport"))
      common_.datagrams = transport->as_choice({"rc", "ud"}) == 1;
    if (const Value* size = entry_.find("size")) common_.size = size->as_size();
    if (const Value* message = entry_.find("message")) common_.message = message->as_size(1, Bytes{1} << 30);
    if (const Value* start = entry_.find("start")) common_.start = start->as_time();
    if (const Value* stop = entry_.find("stop")) {
      common_.stop = stop->as_time();
      if (*common_.stop <= common_.start) stop->fail("must come after start");
    }
    if (const Value* rate = entry_.find("rate")) common_.rate = rate->as_rate();
    if (const Value* dscp = entry_.find("dscp")) common_.dscp = dscp->as_integer(0, 63);
    if (const Value* level = entry_.find("sl")) common_.level = level->as_integer(0, 15);
    if (const Value* ttl = entry_.find("ttl")) common_.ttl = ttl->as_integer(1, 255);
    if (const Value* qps = entry_.find("qps")) common_.qps = qps->as_integer(1, 4096);
    if (!common_.size && !common_.stop && !lab_.duration) {
      entry_.fail(kind_ == "random"
                      ? "these flows never end: give a stop, or the lab a duration"
                      : "this flow never ends: give it a size or a stop, or the lab a duration");
    }
  }

  FlowSpec& add(NodeId from, NodeId to) {
    if (from == to) entry_.fail("a flow needs two different hosts");
    for (const NodeId host : {from, to}) {
      if (lab_.nic_config(host).endpoint == Endpoint::external)
        entry_.fail(topology_.name(host) + " is external, so it has no built-in traffic");
    }
    if ((queue_pairs_ += common_.qps) > max_flows)
      entry_.fail(fmt::format("a lab can have at most {} flows, counting each queue pair", max_flows));
    FlowSpec& flow = flows_.emplace_back(common_);
    flow.from = from;
    flow.to = to;
    if (flow.name.empty()) {
      flow.name = fmt::format("{}{}", kind_, flows_.size());
    } else if (kind_ != "flow") {
      flow.name += "-" + (kind_ == "random" ? std::to_string(flows_.size() - first_) : topology_.name(from));
    }
    return flow;
  }

  /// The hosts that a key lists, or all but one.
  std::vector<NodeId> hosts(const char* key, std::size_t least, std::optional<NodeId> except = {}) const {
    std::vector<NodeId> chosen;
    const Value* listed = entry_.find(key);
    if (listed == nullptr) {
      chosen.resize(topology_.host_count());
      std::iota(chosen.begin(), chosen.end(), 0);
      std::erase(chosen, except);
    } else {
      for (const Value& name : listed->as_one_or_more()) chosen.push_back(read_host(name, topology_));
      if (std::set(chosen.begin(), chosen.end()).size() < chosen.size())
        listed->fail("a host is listed twice");
    }
    if (chosen.size() < least) entry_.fail("there are too few hosts for this pattern");
    return chosen;
  }

  /// The egress ports along a list of switches.
  std::vector<PortId> path(const Value* switches, NodeId from, NodeId to) const {
    if (switches == nullptr) return {};
    if (lab_.infiniband)
      switches->fail(
          "InfiniBand forwards by destination alone, so a flow has no path of its own; use routing.static");
    std::vector<std::string> names;
    for (const Value& name : switches->as_list()) names.push_back(name.as_text());
    if (!names.empty() && names.front() == topology_.name(from)) names.erase(names.begin());
    if (names.empty() || names.back() != topology_.name(to)) names.push_back(topology_.name(to));
    return switches->here([&] {
      topology_.find_ports_between(topology_.name(from), split_port_name(names.front()).first);
      std::vector<PortId> ports;
      std::set<NodeId> visited;
      for (std::size_t i = 0; i + 1 < names.size(); ++i) {
        if (!visited.insert(topology_.find_switch(split_port_name(names[i]).first)).second) {
          throw InputError(
              fmt::format("a path can pass '{}' only once; make a loop with routing.static", names[i]));
        }
        ports.push_back(topology_.find_ports_between(names[i], split_port_name(names[i + 1]).first).front());
      }
      return ports;
    });
  }

  void single() {
    const NodeId from = read_host(entry_.at("from"), topology_);
    FlowSpec& flow = add(from, read_host(entry_.at("to"), topology_));
    flow.path = path(entry_.find("path"), flow.from, flow.to);
    flow.ack_path = path(entry_.find("ack_path"), flow.to, flow.from);
  }

  void incast() {
    const NodeId to = read_host(entry_.at("to"), topology_);
    for (const NodeId from : hosts("from", 1, to)) add(from, to);
  }

  // Sattolo's shuffle, which leaves no host in its own place.
  void permutation() {
    const std::vector<NodeId> sources = hosts("hosts", 2);
    std::vector<NodeId> destinations = sources;
    for (std::size_t i = destinations.size() - 1; i > 0; --i)
      std::swap(destinations[i], destinations[random_.below(i)]);
    for (std::size_t i = 0; i < sources.size(); ++i) add(sources[i], destinations[i]);
  }

  // Each host starts flows as a Poisson process, so that their payload averages `load` of its link.
  void arrivals() {
    const std::vector<NodeId> members = hosts("hosts", 2);
    const SizeDistribution sizes(entry_.at("cdf"));
    const double load = entry_.at("load").as_fraction(1e-6, 10);
    const auto end = static_cast<double>((common_.stop ? *common_.stop : *lab_.duration).count());
    common_.stop.reset();
    for (std::size_t i = 0; i < members.size(); ++i) {
      const double mean_gap = sizes.mean() * topology_.link_at({members[i], 0}).rate.ps_per_byte() / load;
      for (auto at = static_cast<double>(common_.start.count());
           (at -= mean_gap * std::log1p(-random_.fraction())) < end;) {
        FlowSpec& flow =
            add(members[i], members[(i + 1 + random_.below(members.size() - 1)) % members.size()]);
        flow.start = Time(static_cast<std::int64_t>(at));
        flow.size = sizes.draw(random_);
      }
    }
  }

  const Value& entry_;
  const Lab& lab_;
  const Topology& topology_;
  Random random_;
  std::vector<FlowSpec>& flows_;
  std::size_t& queue_pairs_;
  std::size_t first_;
  std::string kind_;
  FlowSpec common_{.ttl = 64};
};

}  // namespace

std::vector<FlowSpec> read_traffic(Value& section, const Lab& lab, const std::filesystem::path& folder) {
  std::vector<FlowSpec> flows;
  std::size_t queue_pairs = 0;
  std::set<std::string> names;
  for (std::size_t index = 0; index < section.as_list().size(); ++index) {
    Value& entry = section.items[index];
    // The points take the file's place, so that the resolved lab stands alone.
    if (const Value* cdf = entry.find("cdf"); cdf != nullptr && cdf->kind == Value::Kind::scalar) {
      set_at_path(entry, "cdf", cdf->here([&] { return SizeDistribution::read_file(folder / cdf->text); }));
    }
    EntryReader(entry, lab, index, flows, queue_pairs).read();
    for (std::size_t i = names.size(); i < flows.size(); ++i) {
      if (!names.insert(flows[i].name).second)
        entry.fail(fmt::format("two flows are named '{}'", flows[i].name));
    }
  }
  return flows;
}

}  // namespace weft
