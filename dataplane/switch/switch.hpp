#pragma once

#include "dataplane/link/node.hpp"
#include "dataplane/switch/route_table.hpp"
#include "dataplane/switch/shared_buffer.hpp"

namespace weft {

enum class IcmpError : std::uint16_t;

/// A store-and-forward switch with a shared buffer. A frame is classified, forwarded, admitted and
/// queued when it arrives, and leaves the buffer when its egress port starts to send it.
class Switch final : public Node {
 public:
  Switch(World& world, NodeIdentity identity, const SwitchConfig& config, std::vector<SwitchPortConfig> ports);

  /// Takes effect at once, under traffic. The number of ports stays.
  void configure(const SwitchConfig& config, std::vector<SwitchPortConfig> ports);

  RouteTable& routes() { return routes_; }
  const RouteTable& routes() const { return routes_; }
  const SharedBuffer& buffer() const { return buffer_; }
  const PacketQueue& queue(std::size_t egress, Priority priority) const { return queues_[egress][priority]; }

  Priority classify(const Port& port, const Packet& packet) const override;
  void receive(Port& ingress, PacketPtr packet) override;
  PacketPtr dequeue(Port& egress, Priority priority) override;
  Count packets_held() const override;

 private:
  void route(Port& ingress, PacketPtr packet);
  void forward(const NextHop& hop, PacketPtr packet);
  void enqueue(Port& egress, PacketPtr packet);
  void release(const Port& egress, const Packet& packet);

  void answer_arp(Port& ingress, PacketPtr packet);
  void answer_ip(Port& ingress, PacketPtr packet);
  void refuse(Port& ingress, PacketPtr packet, DropReason reason, IcmpError error);
  void originate(Port& asked_on, PacketPtr packet);

  std::vector<SwitchPortConfig> configs_;
  std::vector<std::array<PacketQueue, priority_count>> queues_;
  SharedBuffer buffer_;
  RouteTable routes_;
};

}  // namespace weft
