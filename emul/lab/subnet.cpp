#include "emul/lab/subnet.hpp"

#include "emul/lab/fabric.hpp"

namespace weft {

Subnet::Subnet(Fabric& fabric) : fabric_(fabric) {
  const Topology& topology = fabric.topology();
  for (NodeId id = 0; id < topology.node_count(); ++id) {
    agents_.emplace_back(fabric.node(id), topology.is_host(id) ? nullptr : &fabric.switch_at(id),
                         fabric.settings().subnet.identities[id], [&fabric, id](std::uint16_t port, bool up) {
                           fabric.set_link(fabric.topology().port({id, port}).link, up);
                         });
  }
}

void Subnet::set_manager(NodeId node, bool running) {
  // The first has the highest priority, and all outrank OpenSM's default of 0.
  constexpr int top_priority = 8;
  const std::vector<NodeId>& listed = fabric_.settings().subnet.managers;
  const auto rank = std::find(listed.begin(), listed.end(), node) - listed.begin();
  if (running)
    managers_.try_emplace(node, agents_[node], static_cast<std::uint8_t>(top_priority - rank),
                          Policy(fabric_.settings()));
  if (!running) managers_.erase(node);
}

void Subnet::update_policy() {
  for (auto& [node, manager] : managers_) manager.set_policy(Policy(fabric_.settings()));
}

bool Subnet::settled() const {
  return !managers_.empty() && std::all_of(managers_.begin(), managers_.end(),
                                           [](const auto& entry) { return entry.second.settled(); });
}

bool Subnet::hosts_active() const {
  bool active = true;
  for (NodeId host = 0; host < fabric_.topology().host_count() && active; ++host) {
    const Port& own = fabric_.port({host, 0});
    if (!own.up() || fabric_.nic(host).config().endpoint == Endpoint::external) continue;
    for (const Port* port : std::array<const Port*, 2>{&own, own.peer()})
      active = active && (port->active() || !fabric_.time().runs(port->node().number()));
  }
  return fabric_.time().ranks().all(active);
}

}  // namespace weft
