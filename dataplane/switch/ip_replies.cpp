#include "dataplane/switch/ip_replies.hpp"

#include <algorithm>

#include "dataplane/wire/codec.hpp"

namespace weft {
namespace {

/// Hardware type Ethernet, protocol IPv4, their address lengths, and the operation.
constexpr std::uint64_t arp_request_lead = 0x0001'0800'0604'0001;
constexpr std::uint64_t arp_reply_lead = 0x0001'0800'0604'0002;
constexpr std::size_t arp_bytes = 28;
constexpr std::size_t icmp_header_bytes = 8;
constexpr std::uint8_t echo_request_type = 8;
constexpr std::uint8_t echo_reply_type = 0;

struct Arp {
  std::uint64_t lead = 0;
  Mac sender_mac{};
  Ipv4 sender{};
  Mac target_mac{};
  Ipv4 target{};

  template <typename Stream>
  void fields(Stream stream) {
    stream.field(lead);
    narrow_field<6>(stream, sender_mac);
    stream.field(sender);
    narrow_field<6>(stream, target_mac);
    stream.field(target);
  }
  static Arp of(const Packet& packet) {
    Arp arp;
    arp.fields(ByteReader(packet.bytes()));
    return arp;
  }
};

PacketPtr make_arp(const Node& router, Mac destination, Arp message) {
  PacketPtr packet = router.packets().make();
  packet->ether_type = EtherType::arp;
  packet->source_mac = router.mac();
  packet->destination_mac = destination;
  message.fields(ByteWriter(router.packets().add_body(*packet, arp_bytes).data()));
  packet->set_frame_size();
  return packet;
}

/// Offsets in a neighbour discovery message (RFC 4861), from the start of its IPv6 header.
namespace discovery {
constexpr std::size_t protocol = 6;
constexpr std::size_t source = 8;
constexpr std::size_t destination = 24;
constexpr std::size_t type = 40;
constexpr std::size_t checksum = 42;
constexpr std::size_t target = 48;
constexpr std::size_t option = 64;
constexpr std::size_t size = 72;
constexpr std::uint8_t solicitation = 135;
}  // namespace discovery

std::optional<Ipv4> solicited_node(ByteView message) {
  if (message.size() < discovery::option || message[discovery::type] != discovery::solicitation ||
      IpProtocol{message[discovery::protocol]} != IpProtocol::icmpv6 ||
      Gid::read(&message[discovery::source]) == Gid{}) {
    return std::nullopt;
  }
  const std::optional<IpAddress> target = IpAddress::of(Gid::read(&message[discovery::target]));
  return target ? std::optional(target->node) : std::nullopt;
}

PacketPtr advertisement(const Node& router, const Packet& request) {
  constexpr std::uint64_t solicited_advertisement = 0x8800'0000'6000'0000;  // type, code, checksum, flags
  constexpr std::uint64_t target_mac_option = 0x0201ULL << 48;
  constexpr std::uint64_t length = discovery::size - ipv6_header_bytes;
  constexpr auto protocol = static_cast<std::uint64_t>(IpProtocol::icmpv6);
  PacketPtr packet = router.packets().make();
  packet->ether_type = EtherType::ipv6;
  packet->source_mac = router.mac();
  packet->destination_mac = request.source_mac;
  const ByteSpan message = router.packets().add_body(*packet, discovery::size);
  const Gid target = Gid::read(request.body + discovery::target);
  target.write(&message[discovery::source]);
  Gid::read(request.body + discovery::source).write(&message[discovery::destination]);
  ByteWriter(&message[discovery::type]).field(solicited_advertisement);
  target.write(&message[discovery::target]);
  ByteWriter(&message[discovery::option]).field(target_mac_option | static_cast<std::uint64_t>(router.mac()));
  // For the checksum, the rest of the pseudo-header stands where the header's first words will.
  ByteWriter(message.data()).field(length << 32 | protocol);
  ByteWriter(&message[discovery::checksum]).field(internet_checksum(message));
  ByteWriter(message.data()).field(6ULL << 60 | length << 16 | protocol << 8 | 255);
  packet->set_frame_size();
  return packet;
}

ByteView ip_payload(const Packet& packet) { return packet.bytes().subspan(packet.ip.option_bytes); }

/// Starts an ICMP message to the sender of `cause`.
PacketPtr begin_icmp(const Node& router, const Packet& cause, std::size_t size) {
  PacketPtr packet = router.packets().make();
  packet->kind = PacketKind::ip;
  packet->ip = {
      .source = router.address(), .destination = cause.ip.source, .ttl = 64, .protocol = IpProtocol::icmp};
  const ByteSpan message = router.packets().add_body(*packet, size);
  std::fill(message.begin(), message.end(), 0);
  packet->set_frame_size();
  return packet;
}

PacketPtr finish_icmp(PacketPtr packet) {
  ByteWriter(packet->body + 2).field(internet_checksum(packet->bytes()));
  return packet;
}

}  // namespace

std::optional<Ipv4> arp_question(const Packet& packet) {
  if (packet.ether_type == EtherType::ipv6 && !packet.is_ip()) return solicited_node(packet.bytes());
  if (packet.ether_type != EtherType::arp || packet.body_bytes < arp_bytes) return std::nullopt;
  const Arp arp = Arp::of(packet);
  if (arp.lead != arp_request_lead || arp.sender == arp.target || arp.sender == Ipv4{}) return std::nullopt;
  return arp.target;
}

std::optional<Ipv4> sender_of(const Packet& packet) {
  if (packet.is_ip()) return packet.ip.source;
  return packet.ether_type == EtherType::arp ? std::optional(Arp::of(packet).sender) : std::nullopt;
}

PacketPtr arp_request(const Node& router, Ipv4 wanted) {
  return make_arp(router, Mac::broadcast, {arp_request_lead, router.mac(), router.address(), Mac{}, wanted});
}

PacketPtr arp_reply(const Node& router, const Packet& request) {
  if (request.ether_type == EtherType::ipv6) return advertisement(router, request);
  const Arp question = Arp::of(request);
  return make_arp(router, question.sender_mac,
                  {arp_reply_lead, router.mac(), question.target, question.sender_mac, question.sender});
}

PacketPtr echo_reply(const Node& router, const Packet& request) {
  if (request.kind != PacketKind::ip || request.ip.protocol != IpProtocol::icmp || request.ip.is_fragment())
    return nullptr;
  const ByteView message = ip_payload(request);
  if (message.size() < icmp_header_bytes || message[0] != echo_request_type) return nullptr;
  PacketPtr packet = begin_icmp(router, request, message.size());
  packet->body[0] = echo_reply_type;
  std::copy(message.begin() + 4, message.end(), packet->body + 4);
  return finish_icmp(std::move(packet));
}

PacketPtr icmp_error(const Node& router, const Packet& offender, IcmpError error) {
  if (offender.kind != PacketKind::ip || offender.ip.is_v6() || (offender.ip.fragment & 0x1FFF) != 0 ||
      is_group(offender.destination_mac))
    return nullptr;
  const ByteView payload = ip_payload(offender);
  if (offender.ip.protocol == IpProtocol::icmp && (payload.empty() || payload[0] != echo_request_type))
    return nullptr;
  const std::size_t quoted = offender.ip.option_bytes + std::min<std::size_t>(payload.size(), 8);
  PacketPtr packet = begin_icmp(router, offender, icmp_header_bytes + ipv4_header_bytes + quoted);
  ByteWriter(packet->body).field(error);
  encode_ip_header(offender, packet->body + icmp_header_bytes);
  std::copy_n(offender.body, quoted, packet->body + icmp_header_bytes + ipv4_header_bytes);
  return finish_icmp(std::move(packet));
}

}  // namespace weft
