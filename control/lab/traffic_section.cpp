#include <fmt/core.h>

#include "control/lab/sections.hpp"
#include "control/topology/names.hpp"

namespace weft {
namespace {

/// What all the flows of one entry share.
FlowSpec read_common(const Value& entry, const Lab& lab) {
  FlowSpec flow{.ttl = 64};
  if (const Value* size = entry.find("size")) flow.size = size->as_size();
  if (const Value* message = entry.find("message")) flow.message = message->as_size(1, Bytes{1} << 30);
  if (const Value* start = entry.find("start")) flow.start = start->as_time();
  if (const Value* stop = entry.find("stop")) {
    flow.stop = stop->as_time();
    if (*flow.stop <= flow.start) stop->fail("must come after start");
  }
  if (const Value* rate = entry.find("rate")) flow.rate = rate->as_rate();
  if (const Value* dscp = entry.find("dscp")) flow.dscp = dscp->as_integer(0, 63);
  if (const Value* ttl = entry.find("ttl")) flow.ttl = ttl->as_integer(1, 255);
  if (!flow.size && !flow.stop && !lab.duration) entry.fail("this flow never ends: give it a size or a stop, or the lab a duration");
  return flow;
}

}  // namespace

std::vector<FlowSpec> read_traffic(const Value& section, const Lab& lab) {
  std::vector<FlowSpec> flows;
  std::set<std::string> names;
  for (const Value& entry : section.as_list()) {
    entry.allow_keys({"name", "from", "to", "size", "message", "start", "stop", "rate", "dscp", "ttl"});
    FlowSpec flow = read_common(entry, lab);
    flow.from = read_host(entry.at("from"), lab.topology);
    flow.to = read_host(entry.at("to"), lab.topology);
    if (flow.from == flow.to) entry.fail("a flow needs two different hosts");
    const Value* name = entry.find("name");
    flow.name = name != nullptr ? name->as_text() : fmt::format("flow{}", flows.size() + 1);
    entry.here([&] { check_name(flow.name); });
    if (!names.insert(flow.name).second) entry.fail(fmt::format("two flows are named '{}'", flow.name));
    flows.push_back(std::move(flow));
  }
  return flows;
}

}  // namespace weft
