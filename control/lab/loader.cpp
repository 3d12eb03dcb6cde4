#include "control/lab/loader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "control/congestion/congestion_control.hpp"
#include "control/lab/document.hpp"
#include "control/lab/hardware.hpp"
#include "control/lab/quantity.hpp"
#include "control/lab/sections.hpp"
#include "control/lab/settings.hpp"
#include "control/routing/distances.hpp"
#include "control/shell/meaning.hpp"
#include "control/topology/names.hpp"

namespace weft {
namespace {

bool is_port(const Value& entry) { return entry.key.find(':') != std::string::npos; }

void read_port_exception(const Value& entry, Lab& lab) {
  const PortId port = entry.here([&] { return lab.topology.find_ports(entry.key); }).front();
  if (lab.topology.is_host(port.node)) {
    lab.nic_exceptions[port.node] = nic_schema().read(&entry, lab.nic_config(port.node));
    return;
  }
  if (const Value* buffer = entry.find("buffer")) {
    for (const Value& item : buffer->as_map()) {
      if (item.key != "alpha" && item.key != "reserve")
        item.fail("a port can set only alpha and reserve; the buffer is the switch's");
    }
  }
  for (const char* key : {"model", "mac_ageing", "flooding"}) {
    if (const Value* item = entry.find(key))
      item->fail("this is a setting of the whole switch, not of a port");
  }
  lab.port_exceptions[port] = switch_schema().read(&entry, lab.switch_config(port.node));
}

/// A host's settings are those of all its NICs, but for its addresses, and that a NIC which is slow or has
/// stalled is so alone.
void read_further_nics(const Value& section, Lab& lab) {
  const Topology& topology = lab.topology;
  for (NodeId nic = topology.machine_count(); nic < topology.host_count(); ++nic) {
    if (!lab.nic_exceptions.contains(topology.owner(nic))) continue;
    NicConfig& config = lab.nic_exceptions[nic] = lab.nic_config(topology.owner(nic));
    config.receive_rate = lab.nic_defaults.receive_rate;
    if (!config.attachment.bonded) config.attachment = lab.nic_defaults.attachment;
  }
  for (const Value& entry : section.items) {
    if (is_port(entry)) continue;
    if (const NodeId node = topology.find(entry.key); topology.owner(node) != node)
      lab.nic_exceptions[node] = nic_schema().read(&entry, lab.nic_config(node));
  }
}

void read_node_exceptions(const Value& section, Lab& lab) {
  for (const Value& entry : section.as_map()) {
    if (is_port(entry)) continue;
    const NodeId node = entry.here([&] { return lab.topology.find(entry.key); });
    if (lab.topology.is_host(node)) {
      if (lab.topology.owner(node) == node)
        lab.nic_exceptions[node] = nic_schema().read(&entry, lab.nic_defaults);
    } else {
      Value settings = entry;
      std::erase_if(settings.items, [](const Value& item) { return item.key == "commands"; });
      lab.switch_exceptions[node] = switch_schema().read(&settings, lab.switch_defaults);
    }
  }
  read_further_nics(section, lab);
  for (const Value& entry : section.items) {
    if (is_port(entry)) read_port_exception(entry, lab);
  }
}

void read_commands(const Value& root, Lab& lab) {
  const Value* nodes = root.find("nodes");
  std::map<NodeId, std::string> derived;
  if (const Value* tenants = root.find("tenants")) derived = read_tenants(*tenants, lab);
  for (const Value& entry : nodes != nullptr ? nodes->items : std::vector<Value>{}) {
    if (const Value* commands = entry.find("commands")) {
      const NodeId node = lab.topology.find(entry.key);
      shell::configure_switch(lab, node, *commands, derived[node]);
    }
  }
  for (NodeId node = lab.topology.host_count(); lab.addressed && node < lab.topology.node_count(); ++node) {
    if (!lab.devices.contains(node))
      shell::configure_switch(lab, node, Value::scalar("", "tenants"), derived[node]);
  }
}

/// Commands can set ports' speeds, and the hardware follows from those. Nothing if no switch has commands.
std::optional<Topology> with_configured_speeds(const Value& root, const Topology& topology) {
  const Value* nodes = root.find("nodes");
  const auto has_commands = [](const Value& entry) { return entry.find("commands") != nullptr; };
  if (nodes == nullptr || std::ranges::none_of(nodes->items, has_commands)) return std::nullopt;
  Lab trial;
  Value document = root;
  read_fabric(document, trial, &topology);
  return std::move(trial.topology);
}

/// A file's text takes its name's place, so that the resolved lab stands alone.
void read_startup_files(Value& nodes, Lab& lab, const std::filesystem::path& folder) {
  for (Value& entry : nodes.items) {
    const Value* name = entry.find("startup_config");
    if (name == nullptr) continue;
    if (entry.find("commands") != nullptr) name->fail("give a startup_config or commands, not both");
    const std::string path = folder / name->as_text();
    const Value text =
        Value::scalar(shell::erase_first + name->here([&] { return read_text_file(path); }), path);
    lab.startup_files[entry.key] = std::filesystem::absolute(path);
    std::erase_if(entry.items, [](const Value& item) { return item.key == "startup_config"; });
    set_at_path(entry, "commands", text);
  }
}

void negotiate_pfc(Lab& lab) {
  for (const LinkSpec& link : lab.topology.links()) {
    for (const PortId port : link.ends) {
      if (lab.topology.is_host(port.node)) continue;
      const SwitchConfig& asked = lab.settings_at(port);
      if (!asked.negotiates || !asked.pause.enabled || lab.dcbx_obstacle(port).empty()) continue;
      SwitchConfig& settled = lab.port_exceptions.try_emplace(port, asked).first->second;
      settled.pause.enabled = false;
      settled.refused = true;
    }
  }
}

/// A NIC's packets must fit its own link. What lies beyond is for `weft check` and the run to show.
void check_mtus(const Value& root, const Lab& lab) {
  for (NodeId host = 0; host < lab.topology.host_count(); ++host) {
    const Bytes payload = lab.nic_config(host).mtu;
    const Bytes room = lab.topology.link_at({host, 0}).mtu;
    const Bytes needed = payload + lab.rdma_header_bytes(host);
    if (needed <= room) continue;
    const Value* link = root.find("link");
    const Value* blamed = link != nullptr && link->find("mtu") != nullptr ? link : root.find("nic");
    (blamed != nullptr ? *blamed : root.at("topology"))
        .fail(fmt::format("{}'s RDMA packets of {} bytes do not fit its link's MTU of {}: raise link.mtu to "
                          "{}, or lower nic.mtu",
                          lab.topology.name(host), payload, room, needed));
  }
}

void check_external_hosts(const Value& root, const Lab& lab) {
  std::set<std::string> interfaces;
  for (NodeId host = 0; host < lab.topology.host_count(); ++host) {
    const NicConfig& nic = lab.nic_config(host);
    if (nic.endpoint != Endpoint::external) continue;
    const std::string& name = lab.topology.name(host);
    const Value* nodes = root.find("nodes");
    const Value& blamed = nodes != nullptr && nodes->find(name) != nullptr
                              ? nodes->at(name)
                              : root.at(nodes != nullptr ? "nodes" : "nic");
    if (nic.interface.empty() || !interfaces.insert(nic.interface).second)
      blamed.fail(name + " is external, and needs an interface of its own");
    if (lab.topology.is_host(lab.topology.port({host, 0}).peer.node))
      blamed.fail("an external host must be on a switch");
  }
}

void check_endpoints(const Value& root, const Lab& lab) {
  const Topology& topology = lab.topology;
  const Value& blamed = root.at(root.find("nodes") != nullptr ? "nodes"
                                : root.find("nic") != nullptr ? "nic"
                                                              : "topology");
  bool has_telemetry = false;
  bool has_others = false;
  for (NodeId host = 0; host < topology.host_count(); ++host) {
    const NicConfig& nic = lab.nic_config(host);
    if (nic.endpoint == Endpoint::rxe && !nic.device.starts_with("rxe"))
      blamed.fail(
          "with endpoint: rxe, libibverbs picks its provider by name, so device must start with 'rxe'");
    if (nic.roce_v1 && (nic.endpoint == Endpoint::rxe || nic.endpoint == Endpoint::rxe_vm))
      blamed.fail("Linux's soft-RoCE has only RoCEv2; roce_version: 1 needs endpoint: builtin");
    has_telemetry = has_telemetry || nic.congestion_control->header_bytes() > 0;
    has_others = has_others || nic.endpoint != Endpoint::builtin;
    if (has_telemetry && has_others)
      blamed.fail("only built-in endpoints can return telemetry, so with hpcc all must be");
    if (nic.endpoint != Endpoint::builtin && topology.nics_of(topology.owner(host)).size() > 1)
      blamed.fail(fmt::format("{} has several NICs, which needs endpoint: builtin",
                              topology.name(topology.owner(host))));
  }
}

void resolve_automatic(NicConfig& config, const Lab& lab, Time round_trip) {
  if (config.recovery == Recovery::automatic) {
    const bool reorders = lab.routing.spreads_packets() || lab.switch_defaults.trim.enabled;
    config.recovery = reorders ? Recovery::selective : Recovery::go_back_n;
  }
  // The subnet manager must still see whether `fecn` was asked for.
  if (const CongestionControl& acting = in_effect(*config.congestion_control, lab.infiniband);
      !acting.uses_cnps())
    config.congestion_control = &acting;
  config.longest_round_trip = round_trip;
}

void set_default(Value& root, const std::string& key, const std::string& text) {
  set_if_missing(root, key, Value::scalar(text, root.at("fabric").place));
}

/// The usual MTU grows by what a control adds to each packet.
void make_room_for_telemetry(Value& root) {
  std::vector<const Value*> sections{root.find("nic")};
  if (const Value* nodes = root.find("nodes")) {
    for (const Value& entry : nodes->items) sections.push_back(&entry);
  }
  for (const Value* section : sections) {
    const Value* name = section != nullptr ? section->find("congestion_control") : nullptr;
    for (const CongestionControl& control : congestion_controls()) {
      if (name == nullptr || !name->is(control.name) || control.header_bytes() == 0) continue;
      const Bytes mtu = link_schema().read(nullptr).mtu + control.header_bytes();
      return set_if_missing(root, "link.mtu", Value::scalar(std::to_string(mtu), name->place));
    }
  }
}

/// Queues and marks are sized by what the longest round trip holds, as in ultraethernet/uet-htsim.
void apply_ultra_ethernet(Value& root, const Lab& lab, Time round_trip) {
  const Bytes product =
      lab.topology.host_count() > 0 ? lab.topology.link_at({0, 0}).rate.bytes_in(round_trip) + 1 : 1;
  set_default(root, "switch.pfc", "off");
  if (const Value* trim = root.at("switch").find("trim"); trim != nullptr && trim->is("on"))
    set_at_path(root, "switch.trim", {});
  set_default(root, "switch.trim.threshold", std::to_string(product));
  set_default(root, "switch.ecn.min", std::to_string(product / 5));
  set_default(root, "switch.ecn.max", std::to_string(product * 4 / 5));
  set_default(root, "switch.ecn.probability", "1");
  set_default(root, "routing.balance", "spray");
  set_default(root, "nic.congestion_control", "nscc");
  set_default(root, "nic.reorder_timeout",
              format_time(std::min<Time>(20 * round_trip, std::chrono::seconds(1))));
  set_default(root, "nic.ack_timeout", format_time(100 * round_trip));
}

void read_variants(const Value& section, Lab& lab) {
  for (const Value& variant : section.as_map()) {
    std::vector<std::string>& changes =
        lab.variants.emplace_back(variant.key, std::vector<std::string>{}).second;
    for (const Value& change : variant.as_map()) changes.push_back(change.key + "=" + to_yaml(change));
  }
}

std::uint64_t seed_of(const Value& root) {
  return root.find("seed") != nullptr ? root.at("seed").as_integer(0, INT64_MAX) : 1;
}

/// The changes that the seed picks take the list's place, so that the resolved lab stands alone.
void draw_changes(Value& root, std::uint64_t seed) {
  const Value choices = root.at("draw");
  if (choices.as_list().empty()) choices.fail("list the changes that the seed picks from");
  std::erase_if(root.items, [](const Value& item) { return item.key == "draw"; });
  for (const Value& change : choices.items[seed % choices.items.size()].as_map())
    set_at_path(root, change.key, change);
}

void read_programs(const Value& section, Lab& lab) {
  std::set<std::string> names;
  for (const Value& entry : section.as_list()) {
    entry.allow_keys({"name", "host", "run", "server", "expect_exit"});
    ProgramSpec program{.host = read_host(entry.at("host"), lab.topology), .run = entry.at("run").as_text()};
    program.host = lab.topology.owner(program.host);
    if (program.run.find_first_not_of(" \t\n") == std::string::npos)
      entry.at("run").fail("the command is empty");
    if (lab.nic_config(program.host).endpoint == Endpoint::external)
      entry.at("host").fail("an external host is not the lab's to run programs on");
    const Value* name = entry.find("name");
    program.name = name != nullptr ? name->as_text() : fmt::format("program{}", lab.programs.size() + 1);
    entry.here([&] { check_name(program.name); });
    if (!names.insert(program.name).second)
      entry.fail(fmt::format("two programs are named '{}'", program.name));
    if (const Value* server = entry.find("server")) program.server = server->as_flag();
    if (const Value* code = entry.find("expect_exit"))
      program.expect_exit = static_cast<int>(code->as_integer(0, 255));
    lab.programs.push_back(std::move(program));
  }
}

void read_verdict(const Value& root, Lab& lab) {
  if (const Value* allow = root.find("allow")) {
    for (const Value& item : allow->as_one_or_more()) {
      lab.allow.insert(item.as_enum<Fault>({"deadlock", "lossless_drops", "unfinished_flows"}));
    }
  }
  if (const Value* expect = root.find("expect")) {
    for (const Value& item : expect->as_one_or_more())
      lab.expect.push_back(item.here([&] { return parse_expectation(item.as_text()); }));
  }
}

void fill_defaults(Value& root, const Lab& lab) {
  set_at_path(root, "name", Value::scalar(lab.name));
  set_at_path(root, "seed", Value::scalar(std::to_string(lab.seed)));
  for (const auto& [key, schema] : settings_sections()) {
    if ((key == "subnet" && !lab.infiniband) ||
        ((key == "acceptance" || key == "gpus") && root.find(key) == nullptr))
      continue;
    if (root.find(key) == nullptr) set_at_path(root, key, {});
    schema->fill_defaults(*root.find(key));
  }
}

}  // namespace

std::vector<StaticRoute> read_static_route(const Value& entry, const Lab& lab) {
  const Topology& topology = lab.topology;
  if (lab.addressed) entry.fail("this lab has its own addresses, so give the switch an 'ip route' command");
  entry.allow_keys({"at", "to", "via"});
  const Value& at = entry.at("at");
  const NodeId node = at.here([&] { return topology.find_switch(at.as_text()); });
  if (lab.infiniband && topology.is_router(node))
    at.fail("a router's ways follow from the subnets' prefixes");
  std::vector<PortId> ports;
  for (const Value& via : entry.at("via").as_one_or_more()) {
    if (via.is("auto")) continue;
    const std::vector<PortId> found =
        via.here([&] { return topology.find_ports_between(at.text, via.as_text()); });
    ports.insert(ports.end(), found.begin(), found.end());
  }
  std::vector<StaticRoute> routes;
  for (const Value& to : entry.at("to").as_one_or_more())
    routes.push_back({node, read_host(to, topology), ports});
  return routes;
}

void read_fabric(Value& root, Lab& lab, const Topology* built) {
  const std::vector<std::string> fabrics{"roce", "infiniband", "ultra-ethernet"};
  if (const Value* fabric = root.find("fabric")) lab.fabric = fabrics[fabric->as_choice(fabrics)];
  lab.infiniband = lab.fabric == "infiniband";
  if (lab.fabric == "ultra-ethernet") set_default(root, "link.retry", "on");
  if (!lab.infiniband) make_room_for_telemetry(root);
  LinkConfig link = link_schema().read(root.find("link"));
  link.infiniband = lab.infiniband;
  lab.gpus = read_gpus(root);
  lab.topology = read_topology(root.at("topology"), link);
  lab.addressed = is_addressed(root);
  if (root.find("tenants") != nullptr) widen_trunks(lab.topology, link.mtu);
  if (const Value* links = root.find("links")) read_link_exceptions(*links, lab.topology);
  const std::optional<Topology> configured =
      built == nullptr ? with_configured_speeds(root, lab.topology) : std::nullopt;
  const Topology& hardware = built != nullptr ? *built : configured ? *configured : lab.topology;
  fit_cables(lab.topology, hardware);
  const auto read_settings = [&](const Value* nodes) {
    lab.switch_exceptions.clear();
    lab.port_exceptions.clear();
    lab.nic_exceptions.clear();
    lab.switch_defaults = switch_schema().read(root.find("switch"));
    lab.nic_defaults = nic_schema().read(root.find("nic"));
    if (nodes != nullptr) read_node_exceptions(*nodes, lab);
    fit_hardware(lab, hardware);
  };
  // Some defaults follow from the round trip, which follows from the hardware.
  read_settings(nullptr);
  const Time round_trip = lab.distances().longest_round_trip(lab.nic_defaults.mtu);
  if (lab.fabric == "ultra-ethernet") apply_ultra_ethernet(root, lab, round_trip);
  read_settings(root.find("nodes"));
  place_hosts(root, lab);
  if (lab.addressed) free_trunk_mtus(lab);
  read_commands(root, lab);
  negotiate_pfc(lab);
  lab.routing = routing_schema().read(root.find("routing"));
  for (const Value& entry : lab.routing.static_entries)
    std::ranges::move(read_static_route(entry, lab), std::back_inserter(lab.static_routes));
  read_subnet(root, lab);
  resolve_automatic(lab.nic_defaults, lab, round_trip);
  for (auto& [host, config] : lab.nic_exceptions) resolve_automatic(config, lab, round_trip);
  check_mtus(root, lab);
  check_external_hosts(root, lab);
  check_endpoints(root, lab);
}

static std::optional<double> read_cpu_speed(const Value& cpu) {
  if (cpu.is("measured")) return 1;
  if (cpu.is("free")) return std::nullopt;
  try {
    return cpu.as_fraction(0.01, 1000);
  } catch (const InputError&) {
    cpu.fail(
        "expected measured, free, or how many times faster the hosts are than this machine, from 0.01 to "
        "1000");
  }
}

static std::optional<std::chrono::sys_seconds> read_date(const Value& date) {
  using namespace std::chrono;
  if (date.is("now")) return std::nullopt;
  std::tm parts{};
  const char* end = strptime(date.as_text().c_str(), "%F", &parts);
  const year_month_day given = year(1900 + parts.tm_year) / (parts.tm_mon + 1) / parts.tm_mday;
  if (end == nullptr || *end != '\0' || !given.ok() || given.year() < 1971y || given.year() > 2099y)
    date.fail("expected now, or a day from 1971 to 2099, like 2030-01-31");
  return sys_days(given);
}

Lab parse_lab(const std::string& text, const std::string& source, const std::vector<std::string>& overrides) {
  Lab lab;
  Value& root = lab.document = parse_document(text, source);
  root.as_map();
  for (const std::string& assignment : overrides) apply_override(root, assignment);
  if (root.find("draw") != nullptr) draw_changes(root, seed_of(root));
  root.allow_keys(
      {"name",           "fabric",   "seed",    "duration", "slowdown",     "topology",         "link",
       "links",          "switch",   "nic",     "nodes",    "routing",      "subnet",           "traffic",
       "start_together", "programs", "events",  "allow",    "expect",       "variants",         "acceptance",
       "unsettled",      "cpu",      "tenants", "gpus",     "fast_forward", "compute_together", "date"});

  const Value* name = root.find("name");
  lab.name = name != nullptr ? name->as_text() : std::filesystem::path(source).stem().string();

  lab.seed = seed_of(root);
  if (const Value* duration = root.find("duration")) lab.duration = duration->as_time(Time{1});
  if (const Value* slowdown = root.find("slowdown")) lab.slowdown = slowdown->as_fraction(1, 1e6);
  if (const Value* cpu = root.find("cpu")) lab.cpu_speed = read_cpu_speed(*cpu);
  if (!lab.cpu_speed) lab.date = std::chrono::sys_days(std::chrono::year(2026) / 1 / 1);
  if (const Value* date = root.find("date")) lab.date = read_date(*date);
  if (const Value* together = root.find("start_together")) lab.start_together = together->as_flag();
  if (const Value* together = root.find("compute_together")) lab.compute_together = together->as_flag();
  if (const Value* skips = root.find("fast_forward")) lab.fast_forward = skips->as_flag();

  if (const Value* unsettled = root.find("unsettled")) {
    for (const Value& line : unsettled->as_one_or_more()) lab.unsettled.push_back(line.as_text());
  }

  if (Value* nodes = root.find("nodes"))
    read_startup_files(*nodes, lab, std::filesystem::path(source).parent_path());
  read_fabric(root, lab);
  if (Value* traffic = root.find("traffic"))
    read_traffic(*traffic, lab, std::filesystem::path(source).parent_path());
  if (const Value* programs = root.find("programs")) read_programs(*programs, lab);
  read_verdict(root, lab);
  if (const Value* variants = root.find("variants")) read_variants(*variants, lab);
  lab.acceptance = acceptance_schema().read(root.find("acceptance"));
  fill_defaults(root, lab);
  if (const Value* events = root.find("events")) read_events(*events, lab);
  return lab;
}

Lab load_lab(const std::string& path, const std::vector<std::string>& overrides) {
  return parse_lab(read_text_file(path), path, overrides);
}

}  // namespace weft
