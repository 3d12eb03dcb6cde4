#pragma once

#include <algorithm>
#include <optional>

#include "dataplane/core/counters.hpp"
#include "dataplane/wire/packet.hpp"

// Between packet descriptors and Ethernet frames. Frames here have no FCS, as drivers give them.
// An InfiniBand packet travels in a frame of its own EtherType, after two bytes that give its size.

namespace weft {

/// The number of bytes that encode() writes.
inline std::size_t encoded_size(const Packet& packet) {
  if (!packet.infiniband) return packet.frame_bytes - fcs_bytes;
  return std::max(min_frame_bytes - fcs_bytes, ethernet_header_bytes + 2 + packet.frame_bytes);
}

/// Writes the frame, with its IP checksum and ICRC.
void encode(const Packet& packet, std::uint8_t* frame);

/// Brings a copy of the packet's original frame, or that frame itself, up to date.
void refresh_frame(const Packet& packet, std::uint8_t* frame);

/// For RoCE packets. It is an endpoint's check: switches pass on what they were given.
bool has_good_icrc(const Packet& packet);

/// A kernel that offloads checksums leaves only their first part in a TCP or UDP frame that it sends
/// over a veth. This does the rest, as a NIC would have.
void finish_offloaded_checksum(Packet& packet);

/// Writes the fixed IP header alone.
void encode_ip_header(const Packet& packet, std::uint8_t* header);

/// Fills in the packet's fields and points its body into `frame`. Returns what is wrong with the
/// frame, if anything is.
std::optional<DropReason> decode(ByteSpan frame, Packet& packet);

}  // namespace weft
