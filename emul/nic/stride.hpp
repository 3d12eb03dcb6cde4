#pragma once

#include "dataplane/wire/slip.hpp"

namespace weft {

// The packets in the middle of a write without bytes, and their acknowledgements, differ in little but their
// numbers. A queue pair sends and takes them "in stride": as slips, with all else worked out once.

/// What a NIC needs to send a frame, which may leave the cache while it waits.
struct Outgoing {
  Cargo cargo;
  Ticket ticket = 0;
  Bytes size = 0;
};

/// What slips are made from.
struct SlipModel {
  const Packet* packet = nullptr;  // null if there is none
  Ticket ticket = 0;
  std::uint32_t destination_qp = 0;
  std::uint16_t frame_bytes = 0;
};

/// The model of slips that a queue pair has found to be for it, and in stride.
struct KnownModel {
  const Packet* packet = nullptr;
  std::uint16_t frame_bytes = 0;
  Priority priority = 0;
};

}  // namespace weft
