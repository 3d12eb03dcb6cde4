#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

namespace weft {

/// 48 bits, the first byte on the wire highest.
enum class Mac : std::uint64_t { broadcast = 0xFFFF'FFFF'FFFF, pause = 0x0180'C200'0001 };

constexpr bool is_group(Mac mac) { return (static_cast<std::uint64_t>(mac) >> 40 & 1) != 0; }

/// In host byte order.
enum class Ipv4 : std::uint32_t {};

constexpr std::uint32_t number(Ipv4 address) { return static_cast<std::uint32_t>(address); }

/// The hosts of one bridged domain.
using Neighbours = std::shared_ptr<const std::unordered_map<Ipv4, Mac>>;

std::string to_string(Mac mac);
std::string to_string(Ipv4 address);

}  // namespace weft
