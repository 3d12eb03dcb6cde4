// What a switch does for few frames, or between them: settings, decisions, multicast and reductions.

#include "dataplane/switch/switch.hpp"

namespace weft {
namespace {

std::vector<LinkConfig> links_of(const std::vector<SwitchPortConfig>& ports) {
  std::vector<LinkConfig> links;
  links.reserve(ports.size());
  for (const SwitchPortConfig& port : ports) links.push_back(port.link);
  return links;
}

}  // namespace

Switch::Switch(World& world, NodeIdentity identity, const SwitchConfig& config,
               const std::vector<SwitchPortConfig>& ports)
    : Node(world, std::move(identity), links_of(ports)),
      traffic_(*this, infiniband() ? fecn_marker() : ecn_marker()) {
  const std::uint64_t salt = random().next();
  if (infiniband()) {
    forwarder_ = std::make_unique<LidForwarder>(*this);
  } else {
    forwarder_ = std::make_unique<IpForwarder>(*this, salt);
  }
  configure(config, ports);
}

NetworkForwarder& Switch::attach_processor(ProcessorPort& processor) {
  note_change();
  auto made = std::make_unique<NetworkForwarder>(*this, processor, random().next());
  NetworkForwarder& forwarder = *made;
  forwarder_ = std::move(made);
  return forwarder;
}

GidForwarder& Switch::make_router(GidForwarder::Routes routes, const std::array<std::uint8_t, 16>& levels) {
  note_change();
  forwarder_ = std::make_unique<GidForwarder>(*this, std::move(routes), levels);
  return dynamic_cast<GidForwarder&>(*forwarder_);
}

void Switch::configure(const SwitchConfig& config, const std::vector<SwitchPortConfig>& ports) {
  note_change();
  settings_.clear();
  settings_of_.clear();
  for (const SwitchPortConfig& each : ports) {
    if (settings_.empty() || settings_.front() != each.settings) settings_.push_front(each.settings);
    settings_of_.push_back(&settings_.front());
  }
  for (std::size_t i = 0; i < ports.size(); ++i) {
    port(i).configure(ports[i].link);
    port(i).set_classifier(infiniband() ? nullptr : &settings(i).classifier);
  }
  forwarder_->configure(config, ports);
  traffic_.configure(config.buffer, ports);
  Rate fastest;
  for (const SwitchPortConfig& each : ports) fastest = std::max(fastest, each.link.rate);
  for (std::size_t i = 0; i < ports.size(); ++i) {
    // A faster port would run out of bits in the middle of a frame.
    IngressTiming timing = settings(i).ingress;
    timing.cut_through = timing.cut_through && ports[i].link.rate == fastest;
    port(i).cable().set_ingress(timing);
    port(i).set_scheduling(settings(i).scheduling);
    port(i).flow_control().pause().configure(settings(i).pause);
  }
}

void Switch::set_balancing(const BalanceConfig& config) {
  note_change();
  const bool is_new = config.make_balancer != balancing_.make_balancer;
  balancing_ = config;
  if (is_new)
    balancer_ = config.make_balancer != nullptr ? config.make_balancer(balancing_.settings) : nullptr;
}

const Decision* Switch::decide(Port& ingress, Frame& frame) {
  FlowCache::Key key = FlowCache::Key::of(ingress, frame);
  key.packet = ingress.is_too_large(frame) ? nullptr : frame.model();
  if (key.packet != nullptr && frame.is(Frame::owns_packet)) {
    if (const Decision* known = cache_.find(key, generation())) return known;
  }
  const std::optional<Decision> decision = forwarder_->decide(ingress, frame);
  if (!decision) return nullptr;
  // A forwarder that has opened the frame must see the next one too.
  if (key.packet != nullptr && frame.model() != nullptr) cache_.remember(key, generation(), *decision);
  return &(latest_ = *decision);
}

// A group without members is no loss: nobody asked for its packets.
void Switch::replicate(const Port& ingress, Frame& frame) {
  std::vector<Port*> egresses;
  if (const auto found = groups_.find(frame.packet->destination()); found != groups_.end()) {
    for (const std::uint16_t member : found->second) {
      if (member != ingress.index()) egresses.push_back(&port(member));
    }
  }
  egresses.empty() ? consume(frame) : traffic_.enqueue_copies(egresses, frame);
}

void Switch::reduce(Port& ingress, Frame& frame) {
  reducer_.receive(ingress.index(), ingress.open_arrival(frame)) ? consume(frame)
                                                                 : ingress.drop(frame, DropReason::no_route);
}

// It waits in the tree's own memory, so no ingress port is charged.
void Switch::send_sum(std::uint16_t egress, const Packet& like, std::uint64_t operand) {
  PacketPtr packet = packets().copy(like);
  packet->frame = nullptr;
  packet->source_mac = mac();
  packet->transport.operand = operand;
  Frame frame = Frame::owning(std::move(packet));
  frame.priority = forwarder_->priority_at(port(egress), frame);
  traffic_.enqueue(port(egress), frame);
}

}  // namespace weft
