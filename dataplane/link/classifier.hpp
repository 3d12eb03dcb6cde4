#pragma once

#include <array>

#include "dataplane/wire/packet.hpp"

namespace weft {

/// Which field of a frame decides its priority.
enum class Trust : std::uint8_t { dscp, pcp, none };

/// Gives a frame its priority. A frame without the trusted field gets priority 0, except that
/// under DSCP trust a tagged frame that is not IP goes by its PCP.
struct Classifier {
  Trust trust = Trust::dscp;
  std::array<Priority, 64> by_dscp{};

  Priority operator()(const Packet& packet) const {
    if (trust == Trust::dscp && packet.is_ip()) return by_dscp[packet.ip.dscp()];
    return trust != Trust::none && packet.tagged ? static_cast<Priority>(packet.vlan_tag >> 13) : 0;
  }
};

}  // namespace weft
