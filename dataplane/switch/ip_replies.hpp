#pragma once

#include <optional>

#include "dataplane/link/node.hpp"

// What a router says for itself: ARP replies, neighbour advertisements and ICMP.

namespace weft {

/// The node that an ARP request or an IPv6 neighbour solicitation asks about. Nothing for other frames, or
/// for an announcement.
std::optional<Ipv4> arp_question(const Packet& packet);

/// The source of an IP packet or an ARP message.
std::optional<Ipv4> sender_of(const Packet& packet);

PacketPtr arp_request(const Node& router, Ipv4 wanted);

/// Answers either kind of question with the router's own MAC address.
PacketPtr arp_reply(const Node& router, const Packet& request);

/// Null unless the packet is an echo request.
PacketPtr echo_reply(const Node& router, const Packet& request);

/// The ICMP type in the high byte, the code in the low one.
enum class IcmpError : std::uint16_t {
  net_unreachable = 0x0300,
  port_unreachable = 0x0303,
  time_exceeded = 0x0B00
};

/// Null where no error may be sent: about another error, a later fragment, a group address, IPv6, or
/// RDMA, whose NICs do not listen to ICMP.
PacketPtr icmp_error(const Node& router, const Packet& offender, IcmpError error);

}  // namespace weft
