#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>

#include "dataplane/core/units.hpp"
#include "dataplane/wire/address.hpp"
#include "dataplane/wire/bytes.hpp"
#include "dataplane/wire/shared_bytes.hpp"
#include "dataplane/wire/telemetry.hpp"
#include "dataplane/wire/transport.hpp"

namespace weft {

class PacketPool;

inline constexpr Bytes ethernet_header_bytes = 14;
inline constexpr Bytes vlan_tag_bytes = 4;
/// The tag that gives a frame a priority and no VLAN.
constexpr std::uint16_t priority_tag(Priority priority) { return priority << 13; }
inline constexpr Bytes fcs_bytes = 4;
inline constexpr Bytes min_frame_bytes = 64;
/// The preamble and the gap between frames.
inline constexpr Bytes frame_gap_bytes = 20;
inline constexpr Bytes ipv4_header_bytes = 20;
inline constexpr Bytes ipv6_header_bytes = 40;
inline constexpr Bytes udp_header_bytes = 8;
inline constexpr Bytes icrc_bytes = 4;
inline constexpr std::uint16_t roce_udp_port = 4791;

/// The outer IP, UDP and VXLAN headers, and the inner Ethernet one.
inline constexpr Bytes tunnel_bytes = 50;

inline constexpr Bytes local_header_bytes = 8;
inline constexpr Bytes global_header_bytes = 40;
/// What a GRH says comes next.
inline constexpr std::uint8_t transport_protocol = 0x1B;
inline constexpr Bytes vcrc_bytes = 2;
/// The symbols that start and end an InfiniBand packet.
inline constexpr Bytes delimiter_bytes = 2;
inline constexpr Bytes credit_packet_bytes = 6;

/// InfiniBand's virtual lanes take the place of priorities: VL0 to VL3 for data, and this for VL15.
inline constexpr Priority data_lanes = 4;
inline constexpr Priority management_lane = 7;
constexpr unsigned lane_number(Priority lane) { return lane == management_lane ? 15 : lane; }

/// The largest frame that a link with this MTU carries.
constexpr Bytes max_frame_bytes(Bytes mtu) {
  return mtu + ethernet_header_bytes + vlan_tag_bytes + fcs_bytes;
}

enum class EtherType : std::uint16_t {
  ipv4 = 0x0800,
  arp = 0x0806,
  vlan = 0x8100,
  ipv6 = 0x86DD,
  mac_control = 0x8808,
  slow_protocols = 0x8809,
  infiniband = 0x88B5,
  lldp = 0x88CC,
  roce_v1 = 0x8915,
};
enum class IpProtocol : std::uint8_t { icmp = 1, tcp = 6, udp = 17, icmpv6 = 58 };
enum class Ecn : std::uint8_t { not_capable, capable_1, capable_0, congested };

/// How far a frame was parsed, and so where its body starts.
enum class PacketKind : std::uint8_t {
  ethernet,     // after the EtherType
  ip,           // after the fixed IP header: options, then the payload
  rdma,         // the RDMA payload, without pad and ICRC
  pause,        // no body
  credit,       // no body
  link_answer,  // of link-layer retry; it is no frame
};

/// Of IPv4, or of IPv6 between two of the fabric's own addresses. Other IPv6 is left unparsed.
struct IpHeader {
  static constexpr std::uint16_t dont_fragment = 0x4000;

  Ipv4 source{};
  Ipv4 destination{};
  std::uint16_t id = 0;
  std::uint16_t fragment = 0;  // flags and offset
  std::uint8_t tos = 0;
  std::uint8_t ttl = 0;
  IpProtocol protocol{};
  std::uint8_t option_bytes = 0;
  IpForm source_form = IpForm::v4;
  IpForm destination_form = IpForm::v4;
  std::uint32_t flow_label = 0;

  bool is_v6() const { return destination_form != IpForm::v4; }
  Bytes fixed_bytes() const { return is_v6() ? ipv6_header_bytes : ipv4_header_bytes; }

  std::uint8_t dscp() const { return tos >> 2; }
  Ecn ecn() const { return static_cast<Ecn>(tos & 3); }
  bool is_fragment() const { return (fragment & 0x3FFF) != 0; }
  bool operator==(const IpHeader&) const = default;
};

struct PauseHeader {
  bool per_priority = true;  // 802.1Qbb; otherwise 802.3x, whose time is quanta[0]
  PrioritySet priorities = 0;
  std::array<std::uint16_t, priority_count> quanta{};

  bool operator==(const PauseHeader&) const = default;
};

struct CreditHeader {
  bool asks;  // for an answer
  std::uint16_t sent;
  std::uint16_t limit;

  bool operator==(const CreditHeader&) const = default;
};

/// InfiniBand's route headers. The global one's class, flow label and hop limit are in the IpHeader.
struct SubnetHeader {
  Lid destination = Lid::none;
  Lid source = Lid::none;
  std::uint8_t level = 0;
  bool global = false;
  std::uint8_t switches_passed = 0;  // not on the wire
  Gid source_gid;
  Gid destination_gid;

  bool operator==(const SubnetHeader&) const = default;
};

/// What VXLAN puts round a packet, and the packet's own fields that the outer ones stand in for.
struct Tunnel {
  Ipv4 source{};
  Ipv4 destination{};
  std::uint32_t vni = 0;
  std::uint16_t source_port = 0;
  std::uint8_t inner_tos = 0;
  std::uint8_t inner_ttl = 0;
  Mac inner_destination{};
  Mac inner_source{};

  bool operator==(const Tunnel&) const = default;
};

/// A frame's headers as parsed fields, and its body if someone will read that. The codec reads and writes
/// these. Inside the fabric, a Frame stands in front of one.
struct alignas(64) Packet {
  IpHeader ip;
  Mac destination_mac{};
  std::uint8_t* body = nullptr;  // null stands for zeros
  /// It has `subnet` in place of the Ethernet, IP and UDP headers. Reports still name its ends by `ip`.
  bool infiniband = false;
  bool tagged = false;
  /// Its MAC addresses, tag, TOS and TTL are those of its `tunnel`.
  bool tunnelled = false;
  PacketKind kind = PacketKind::ethernet;
  Priority priority = 0;
  std::uint16_t frame_bytes = 0;  // with the FCS; see set_frame_size()
  std::uint16_t body_bytes = 0;
  TransportHeader transport;
  SubnetHeader subnet;
  Mac source_mac{};
  std::uint16_t source_port = 0;  // of TCP or UDP, where there is one
  std::uint16_t destination_port = 0;
  std::uint16_t vlan_tag = 0;  // PCP, DEI and VLAN
  EtherType ether_type = EtherType::ipv4;
  PauseHeader pause;
  CreditHeader credit{};

  std::uint32_t flood = 0;  // shared by the copies of a flooded lossless frame
  /// It has a `link_number`, as it does on a wire with link-layer retry.
  bool numbered = false;
  std::uint16_t frame_size = 0;
  std::uint32_t link_number = 0;
  /// The frame as it came from an interface, which the body lies in. Switches change only its
  /// addresses, TOS and TTL, so it leaves again with just those rewritten.
  std::uint8_t* frame = nullptr;
  void* buffer = nullptr;               // the BufferSource's handle on the body
  SharedBytes* shared_bytes = nullptr;  // or else a hold on what the body lies in
  PacketPool* pool = nullptr;
  Packet* next_spare = nullptr;
  /// The shared packet that it was opened from, while its addresses and ports are still that one's.
  const Packet* model = nullptr;
  Tunnel tunnel;
  Telemetry telemetry;

  bool operator==(const Packet&) const = default;

  /// It has a GRH in place of the IP and UDP headers. That header's fields are in `ip`.
  bool is_roce_v1() const { return kind == PacketKind::rdma && ether_type == EtherType::roce_v1; }
  bool is_ip() const {
    return kind == PacketKind::ip || (kind == PacketKind::rdma && !infiniband && !is_roce_v1());
  }
  /// 0 without a tag, or with one that gives only a priority.
  std::uint16_t vlan() const { return tagged ? vlan_tag & 0xFFF : 0; }
  bool is_flow_control() const { return kind >= PacketKind::pause; }
  /// The host or group that it is for: its LID, or its IP address.
  std::uint32_t destination() const {
    return infiniband ? number(subnet.destination) : number(ip.destination);
  }
  ByteSpan bytes() const { return {body, body == nullptr ? 0U : body_bytes}; }

  /// RDMA payloads are padded to a multiple of four bytes.
  Bytes pad_bytes() const { return -Bytes{body_bytes} & 3; }
  Bytes transport_bytes(std::uint8_t opcode, Bytes payload) const {
    return opcode_table[opcode].header_bytes + (transport.has_telemetry() ? Telemetry::wire_bytes : 0) +
           payload + (-payload & 3) + icrc_bytes;
  }
  Bytes transport_bytes() const { return transport_bytes(transport.opcode, body_bytes); }

  /// What follows the Ethernet header, before padding to the least frame size.
  Bytes network_bytes(std::uint8_t opcode, Bytes payload) const {
    if (kind == PacketKind::rdma)
      return (is_roce_v1() ? global_header_bytes : ip.fixed_bytes() + udp_header_bytes) +
             transport_bytes(opcode, payload);
    return kind == PacketKind::ip ? ip.fixed_bytes() + payload : payload;
  }
  Bytes network_bytes() const { return network_bytes(transport.opcode, body_bytes); }

  /// What its frame's size would be with this opcode and so much body.
  std::uint16_t size_with(std::uint8_t opcode, Bytes payload) const {
    if (!infiniband)
      return std::max(min_frame_bytes, ethernet_header_bytes + (tagged ? vlan_tag_bytes : 0) +
                                           (tunnelled ? tunnel_bytes : 0) + network_bytes(opcode, payload) +
                                           fcs_bytes);
    if (kind == PacketKind::credit) return credit_packet_bytes;
    return local_header_bytes + (subnet.global ? global_header_bytes : 0) + transport_bytes(opcode, payload) +
           vcrc_bytes;
  }
  /// To be called once the headers and the body's size are set.
  void set_frame_size() { frame_bytes = size_with(transport.opcode, body_bytes); }
};

struct PacketRecycler {
  void operator()(Packet* packet) const;
};
using PacketPtr = std::unique_ptr<Packet, PacketRecycler>;

}  // namespace weft
