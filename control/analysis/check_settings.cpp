#include <fmt/format.h>

#include "control/analysis/check.hpp"
#include "control/lab/quantity.hpp"
#include "control/topology/names.hpp"
#include "dataplane/switch/buffer_plan.hpp"

namespace weft {
namespace {

using Severity = Finding::Severity;

std::string priorities_text(PrioritySet set) {
  std::vector<int> members;
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (contains(set, priority)) members.push_back(priority);
  }
  return fmt::format("{} {}", members.size() == 1 ? "priority" : "priorities", fmt::join(members, ", "));
}

class SettingsCheck {
 public:
  explicit SettingsCheck(const Lab& lab) : lab_(lab), topology_(lab.topology) {
    for (NodeId host = 0; host < topology_.host_count(); ++host) {
      const NicConfig& nic = lab.nic_config(host);
      payloads_.insert(nic.mtu);
      markings_.emplace(nic.dscp, nic.pcp);
      uses_dcqcn_ = uses_dcqcn_ || nic.congestion_control == CongestionControl::dcqcn;
    }
  }

  std::vector<Finding> run() {
    for (NodeId node = topology_.host_count(); node < topology_.node_count() && !lab_.infiniband; ++node)
      check_switch(node);
    if (lab_.infiniband && lab_.subnet.managers.empty())
      add(Severity::info, "no_manager", "subnet.managers",
          "it is off, so routes are checked as if the other manager had the built-in engine");
    for (const LinkSpec& link : topology_.links()) {
      if (link.config.credited() != 0) check_credits(link);
      if (lab_.infiniband) continue;
      check_direction(link.ends[0], link.ends[1]);
      check_direction(link.ends[1], link.ends[0]);
    }
    std::vector<Finding> findings;
    for (const auto& [what, places] : places_) {
      const auto& [severity, kind, message] = what;
      findings.push_back({kind, severity, listing(places, 4) + ": " + message});
    }
    return findings;
  }

 private:
  /// Places with the same complaint share one finding.
  void add(Severity severity, const char* kind, const std::string& place, const std::string& message) {
    places_[{severity, kind, message}].push_back(place);
  }

  /// The headroom that a port needs for frames of the lab's RDMA MTU.
  Bytes usual_need(const SwitchPortConfig& port, Bytes cell) const {
    constexpr Bytes framing = 62;
    double waste = 1;
    for (const Bytes payload : payloads_) waste = std::max(waste, cell_waste(payload + framing, cell));
    return static_cast<Bytes>(static_cast<double>(bytes_in_flight(port)) * waste);
  }

  void check_switch(NodeId node) {
    const BufferConfig& buffer = lab_.switch_config(node).buffer;
    const std::vector<SwitchPortConfig> ports = lab_.port_configs(node);
    const BufferPlan plan = plan_buffer(buffer, ports);
    if (!plan.fits) {
      add(Severity::error, "headroom", topology_.name(node),
          fmt::format("a buffer of {} cannot hold the {} of headroom and reserve that its ports set aside; "
                      "raise buffer.size, or leave it auto",
                      format_size(*buffer.size), format_size(plan.wanted)));
    }
    Bytes need_of_all = 0;
    for (const PortId id : topology_.ports(node)) {
      const SwitchPortConfig& port = ports[id.port];
      if (port.settings.pause.lossless() == 0) continue;
      need_of_all += usual_need(port, buffer.cell);
      if (plan.fits)
        check_headroom(id, port, std::min(plan.ports[id.port].headroom, plan.headroom_pool), buffer.cell);
      check_thresholds(id, port.settings, plan);
    }
    if (plan.fits && buffer.headroom_pool && plan.headroom_pool < need_of_all) {
      add(Severity::warning, "headroom", topology_.name(node),
          fmt::format("if all ports pause at once they need {} of headroom, and their pool has {}",
                      format_size(need_of_all), format_size(plan.headroom_pool)));
    }
  }

  void check_headroom(PortId id, const SwitchPortConfig& port, Bytes headroom, Bytes cell) {
    const Bytes usual = usual_need(port, cell);
    const auto worst =
        static_cast<Bytes>(static_cast<double>(bytes_in_flight(port)) * worst_cell_waste(cell));
    if (headroom < worst) {
      add(headroom < usual ? Severity::error : Severity::warning, "headroom", topology_.name(id),
          fmt::format("headroom is {}, but {} {}can arrive after a pause at {} over {}; set pfc.headroom to "
                      "auto, which is {}",
                      format_size(headroom), format_size(headroom < usual ? usual : worst),
                      headroom < usual ? "" : "of small frames ", format_rate(port.link.rate),
                      format_time(port.link.delay), format_size(automatic_headroom(port, cell))));
    }
    const PauseConfig& pause = port.settings.pause;
    if (Bytes{pause.quanta} * 64 / 2 <= max_frame_bytes(port.link.mtu) + frame_gap_bytes) {
      add(Severity::warning, "headroom", topology_.name(id),
          fmt::format("a pause of {} quanta can run out while its refresh waits behind a frame",
                      pause.quanta));
    }
  }

  // A queue that one port feeds is the shortest at which a pause can come.
  void check_thresholds(PortId id, const SwitchConfig& settings, const BufferPlan& plan) {
    const AdmissionConfig& admission = settings.admission;
    const Bytes dynamic = admission.reserve + static_cast<Bytes>(static_cast<double>(plan.shared) *
                                                                 admission.alpha / (1 + admission.alpha));
    const Bytes xoff = admission.xoff.value_or(dynamic);
    if (uses_dcqcn_ && settings.ecn.enabled && (settings.ecn.priorities & settings.pause.lossless()) != 0 &&
        xoff <= settings.ecn.min) {
      add(Severity::warning, "ecn_threshold", topology_.name(id),
          fmt::format("PFC pauses at {}, before ECN starts to mark at {}, so DCQCN hears of congestion late "
                      "or never; lower ecn.min",
                      format_size(xoff), format_size(settings.ecn.min)));
    }
  }

  // A credit is away from when its packet starts to leave, until that has arrived, left the next
  // buffer, and been reported. Only whole packets count.
  void check_credits(const LinkSpec& link) {
    const LinkConfig& config = link.config;
    const Bytes packet = *payloads_.rbegin() + 28;
    const Time latency =
        std::max(lab_.settings_at(link.ends[0]).latency, lab_.settings_at(link.ends[1]).latency);
    const Bytes needed = config.rate.bytes_in(2 * config.delay + 2 * latency) / packet + 2;
    const auto packets_with = [&](Bytes unit) { return config.credits / ((packet + unit - 1) / unit); };
    if (packets_with(config.credit_unit) >= needed) return;
    Bytes unit = config.credit_unit;
    while (packets_with(unit) < needed && unit < packet) unit *= 2;
    add(Severity::warning, "credits", topology_.name(link.ends[0]) + " - " + topology_.name(link.ends[1]),
        fmt::format("credits cover {} packets of the {} that {} over {} needs, so a lane reaches about {}% "
                    "of the link; {}",
                    packets_with(config.credit_unit), needed, format_rate(config.rate),
                    format_time(config.delay), 100 * packets_with(config.credit_unit) / (needed - 1),
                    packets_with(unit) >= needed ? fmt::format("set link.credit_unit to {}", unit)
                                                 : "no credit unit is enough"));
  }

  /// Frames that `sender` sends to `receiver`.
  void check_direction(PortId sender, PortId receiver) {
    const PauseConfig near = lab_.pause_at(sender);
    const PauseConfig far = lab_.pause_at(receiver);
    const std::string place = topology_.name(sender) + " > " + topology_.name(receiver);
    const bool same_mode = near.per_priority == far.per_priority;
    if (const PrioritySet ignored = without(far.lossless(), same_mode ? near.obeyed() : 0); ignored != 0) {
      add(Severity::error, "priority_mismatch", place,
          same_mode
              ? fmt::format("the receiver pauses {} and the sender does not obey, so headroom will overflow",
                            priorities_text(ignored))
              : "one end uses PFC and the other 802.3x pause, so neither obeys the other");
    }
    if (topology_.is_host(receiver.node)) return;
    for (const auto& [dscp, pcp] : markings_) {
      const Priority sent = lab_.classifier_at(sender).of(dscp, pcp);
      const Priority received = lab_.classifier_at(receiver).of(dscp, pcp);
      const bool senders_own = !topology_.is_host(sender.node) ||
                               std::pair(lab_.nic_config(sender.node).dscp,
                                         lab_.nic_config(sender.node).pcp) == std::pair(dscp, pcp);
      if (!senders_own) continue;
      if (sent != received) {
        add(contains(far.lossless(), received) && far.per_priority ? Severity::error : Severity::warning,
            "priority_mismatch", place,
            fmt::format("RDMA (DSCP {}, {}) leaves on priority {} and arrives on priority {}; compare trust, "
                        "dscp_map and nic.pcp",
                        dscp, pcp ? fmt::format("PCP {}", *pcp) : "untagged", sent, received));
      } else if (!contains(far.lossless(), received) &&
                 (far.lossless() != 0 || contains(near.obeyed(), sent))) {
        add(Severity::warning, "priority_mismatch", place,
            fmt::format("RDMA arrives on priority {}, which is not lossless there", received));
      }
    }
  }

  const Lab& lab_;
  const Topology& topology_;
  std::set<Bytes> payloads_;
  std::set<std::pair<std::uint8_t, std::optional<Priority>>> markings_;
  bool uses_dcqcn_ = false;
  std::map<std::tuple<Severity, std::string, std::string>, std::vector<std::string>> places_;
};

}  // namespace

std::vector<Finding> check_settings(const Lab& lab) { return SettingsCheck(lab).run(); }

}  // namespace weft
