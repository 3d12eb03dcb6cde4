// Every frame's way through a switch.

#include "dataplane/switch/switch.hpp"

namespace weft {

void Switch::receive(Port& ingress, Frame& frame) {
  frame.ingress = ingress.index();
  frame.ingress_priority = frame.priority;
  const Decision* decision =
      ingress.is_too_large(frame) ? nullptr : cache_.find(FlowCache::Key::of(ingress, frame), generation());
  if (decision == nullptr && (decision = decide(ingress, frame)) == nullptr) return;
  frame.priority = decision->priority;
  std::size_t choice = 0;
  if (decision->choices > 0)
    choice = balancer_->choose(
        frame, {*this, {decision->hops, decision->choices}, frame, decision->is_direct}, now(), random());
  if (!decision->is_direct) return forwarder_->send_by(ingress, decision->hops[choice], frame);
  frame.take_hop();
  traffic_.enqueue(decision->choices > 0 ? port(decision->hops[choice].port) : *decision->first, frame);
}

}  // namespace weft
