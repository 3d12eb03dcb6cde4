#include "dataplane/wire/address.hpp"

#include <fmt/core.h>

namespace weft {

std::string to_string(Mac mac) {
  std::string text;
  for (int shift = 40; shift >= 0; shift -= 8) {
    text += fmt::format("{:02x}{}", static_cast<std::uint64_t>(mac) >> shift & 0xFF, shift > 0 ? ":" : "");
  }
  return text;
}

std::string to_string(Ipv4 address) {
  const std::uint32_t bits = number(address);
  return fmt::format("{}.{}.{}.{}", bits >> 24, bits >> 16 & 0xFF, bits >> 8 & 0xFF, bits & 0xFF);
}

}  // namespace weft
