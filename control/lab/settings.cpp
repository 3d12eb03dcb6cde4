#include "control/lab/settings.hpp"

#include "control/lab/quantity.hpp"
#include "control/topology/names.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using V = const Value&;

/// Light in fibre.
constexpr double ps_per_metre = 5000;

bool is_off(V value) { return value.is("off") || value.is("false") || value.is("no"); }

std::optional<Bytes> size_or_auto(V value) { return value.is("auto") ? std::nullopt : std::optional(value.as_size()); }

Priority priority_of(V value) { return static_cast<Priority>(value.as_integer(0, priority_count - 1)); }
std::uint8_t dscp_of(V value) { return static_cast<std::uint8_t>(value.as_integer(0, 63)); }

PrioritySet priorities_of(V value) {
  PrioritySet set = 0;
  for (V item : value.as_one_or_more()) set |= only(priority_of(item));
  return set;
}

/// The key of a map's member, as a value to be converted.
Value key_of(V member) { return Value::scalar(member.key, member.place); }

void check_switch(const SwitchConfig& config, V section) {
  const AdmissionConfig& admission = config.admission;
  V pfc = section.find("pfc") != nullptr ? section.at("pfc") : section;
  if (admission.xon && !admission.xoff) pfc.fail("xon needs xoff");
  if (admission.xon && *admission.xon > *admission.xoff) pfc.fail("xon must not be above xoff");
}

}  // namespace

const Schema<LinkConfig>& link_schema() {
  using C = LinkConfig;
  static const Schema<C> schema{
      {"rate", "100Gbps", "Signalling rate less line coding. Also SDR to XDR, for InfiniBand's 4X rates.",
       [](C& c, V v) { c.rate = v.as_rate(); }},
      {"delay", "1us", "One-way propagation delay, up to 1 s.", [](C& c, V v) { c.delay = v.as_time(0s, 1s); }},
      {"length", "", "The cable's length, like `2km`. It sets `delay` at 5 ns a metre.",
       [](C& c, V v) {
         const double metres = v.here([&] { return parse_length(v.as_text()); });
         if (metres > 2e8) v.fail("a cable can be at most 200000km long");
         c.delay = Time(static_cast<std::int64_t>(metres * ps_per_metre));
       }},
      {"loss", "0", "The chance that a frame is lost, in each direction. Pause frames can be lost too.",
       [](C& c, V v) { c.loss = v.as_fraction(); }},
      {"mtu", "4200", "The largest IP packet, from 576 to 9216. Also the MTU of a host's `eth0`.",
       [](C& c, V v) { c.mtu = v.as_size(576, 9216); }},
  };
  return schema;
}

const Schema<SwitchConfig>& switch_schema() {
  using C = SwitchConfig;
  static const Schema<C> schema{
      {{"latency", "0ns", "Time in the pipeline, added to store-and-forward.", [](C& c, V v) { c.latency = v.as_time(0s, 1s); }},
       {"buffer.size", "auto", "The whole buffer. `auto` is `buffer.shared` plus the ports' reserve and headroom.",
        [](C& c, V v) { c.buffer.size = size_or_auto(v); }},
       {"buffer.shared", "32MiB", "The shared pool, where `buffer.size` is `auto`.", [](C& c, V v) { c.buffer.shared = v.as_size(); }},
       {"buffer.cell", "256", "Frames occupy whole cells of this size.", [](C& c, V v) { c.buffer.cell = v.as_size(1, 4096); }},
       {"buffer.alpha", "0.125", "A queue may take this many times the free part of the shared pool.",
        [](C& c, V v) { c.admission.alpha = v.as_fraction(1e-6, 1024); }},
       {"buffer.reserve", "4KiB", "Set aside for each port and lossless priority.", [](C& c, V v) { c.admission.reserve = v.as_size(); }},
       {"buffer.headroom_pool", "auto", "Headroom that all ports share. `auto` sets each port's aside in full.",
        [](C& c, V v) { c.buffer.headroom_pool = size_or_auto(v); }},
       {"trust", "dscp", "What gives a frame its priority: `dscp`, `pcp` or `none`.",
        [](C& c, V v) { c.classifier.trust = v.as_enum<Trust>({"dscp", "pcp", "none"}); }},
       {"dscp_map", "{}", "Exceptions to priority = DSCP / 8, like `{26: 4}`.",
        [](C& c, V v) {
          for (std::size_t dscp = 0; dscp < c.classifier.by_dscp.size(); ++dscp) c.classifier.by_dscp[dscp] = dscp / 8;
          for (V item : v.as_map()) c.classifier.by_dscp[dscp_of(key_of(item))] = priority_of(item);
        }},
       {"scheduling.strict", "[6, 7]", "Priorities that go before all others, the highest first.",
        [](C& c, V v) { c.scheduling.strict = priorities_of(v); }},
       {"scheduling.weights", "{}", "Shares of the other priorities, from 1 to 100, like `{0: 10, 3: 90}`. Those left out have 1.",
        [](C& c, V v) {
          c.scheduling.weights.fill(1);
          for (V item : v.as_map()) c.scheduling.weights[priority_of(key_of(item))] = item.as_integer(1, 100);
        }},
       {"pfc", "on", "`off`, `on`, or the keys below.", [](C& c, V v) { c.pause.enabled = v.as_flag(); }},
       {"pfc.mode", "priority", "`priority` for 802.1Qbb, or `link` for 802.3x, which pauses all priorities together.",
        [](C& c, V v) { c.pause.per_priority = v.as_choice({"priority", "link"}) == 0; }},
       {"pfc.priorities", "[3]", "The lossless priorities.", [](C& c, V v) { c.pause.priorities = priorities_of(v); }},
       {"pfc.send", "on", "Whether ports pause their peers. If not, what they receive is lossy.",
        [](C& c, V v) { c.pause.send = v.as_flag(); }},
       {"pfc.obey", "on", "Whether ports stop when paused.", [](C& c, V v) { c.pause.obey = v.as_flag(); }},
       {"pfc.quanta", "65535", "The time that a pause frame asks for, in units of 512 bit times.",
        [](C& c, V v) { c.pause.quanta = v.as_integer(16, 65535); }},
       {"pfc.headroom", "auto", "Room for what arrives after a pause is sent, for each port and lossless priority.",
        [](C& c, V v) { c.admission.headroom = size_or_auto(v); }},
       {"pfc.xoff", "auto", "Pause when a port holds more than this of a priority. `auto` follows `buffer.alpha`.",
        [](C& c, V v) { c.admission.xoff = size_or_auto(v); }},
       {"pfc.xon", "auto", "Resume at this level. `auto` is 3 KiB below XOFF.", [](C& c, V v) { c.admission.xon = size_or_auto(v); }}},
      check_switch};
  return schema;
}

const Schema<NicConfig>& nic_schema() {
  using C = NicConfig;
  static const Schema<C> schema{
      {"endpoint", "builtin", "The RDMA device behind the NIC. `builtin` is the only one.",
       [](C& /*c*/, V v) { v.as_choice({"builtin"}); }},
      {"device", "rxe0", "The device's name. It must start with `rxe`.",
       [](C& c, V v) {
         c.device = v.as_text();
         v.here([&] { check_name(c.device); });
         if (!c.device.starts_with("rxe")) v.fail("libibverbs picks its provider by name, so this must start with 'rxe'");
       }},
      {"mtu", "4096", "The RDMA path MTU. Built-in traffic takes any size from 64; programs get the next power of two down.",
       [](C& c, V v) { c.mtu = v.as_size(64, 9000); }},
      {"ack_every", "16", "Packets for each acknowledgement asked for. A message's last packet always asks.",
       [](C& c, V v) { c.ack_every = v.as_integer(1, 1'000'000); }},
      {"ack_timeout", "67ms", "How long built-in traffic waits before it sends again. It never gives up.",
       [](C& c, V v) { c.ack_timeout = v.as_time(1us, 1h); }},
      {"dscp", "26", "For built-in traffic, and for programs that leave their traffic class at 0.", [](C& c, V v) { c.dscp = dscp_of(v); }},
      {"pcp", "off", "A priority, to send RDMA in priority-tagged frames.",
       [](C& c, V v) { c.pcp = is_off(v) ? std::nullopt : std::optional(priority_of(v)); }},
      {"pfc", "on", "`off`, `on`, or the keys below.", [](C& c, V v) { c.pause.enabled = v.as_flag(); }},
      {"pfc.priorities", "[0, 1, 2, 3, 4, 5, 6, 7]", "The priorities on which the NIC obeys pause frames.",
       [](C& c, V v) { c.pause.priorities = priorities_of(v); }},
      {"congestion_control", "none", "`none` is the only choice.", [](C& /*c*/, V v) { v.as_choice({"none"}); }},
  };
  return schema;
}

const Schema<RoutingConfig>& routing_schema() {
  using C = RoutingConfig;
  static const Schema<C> schema{
      {"balance", "ecmp", "How flows are spread over equal paths. `ecmp` hashes addresses, protocol and ports.",
       [](C& /*c*/, V v) { v.as_choice({"ecmp"}); }},
      {"reconverge", "1ms", "How long after a link changes the routes follow.", [](C& c, V v) { c.reconverge = v.as_time(); }},
      {"static", "[]", "Routes like `{at: leaf1, to: h3, via: spine2}`, which win over computed ones while their link is up.",
       [](C& c, V v) { c.static_entries = v.as_list(); }},
  };
  return schema;
}

std::vector<std::pair<std::string, const SchemaBase*>> settings_sections() {
  return {{"link", &link_schema()}, {"switch", &switch_schema()}, {"nic", &nic_schema()}, {"routing", &routing_schema()}};
}

}  // namespace weft
