#pragma once

#include <optional>

#include "dataplane/core/counters.hpp"
#include "dataplane/wire/packet.hpp"

// Between packet descriptors and native InfiniBand packets, from the first byte to the last CRC.
namespace weft {

/// Writes `frame_bytes` bytes.
void encode_infiniband(const Packet& packet, std::uint8_t* out);

/// A flow-control packet is told by its size. Returns what is wrong, such as a bad variant CRC.
std::optional<DropReason> decode_infiniband(ByteSpan bytes, Packet& packet);

/// Writes the 40 bytes of the global route header.
void encode_global_header(const Packet& packet, std::uint8_t* out);

}  // namespace weft
