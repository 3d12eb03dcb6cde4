#include "dataplane/wire/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "dataplane/wire/bytes.hpp"

namespace weft {

Gid Gid::read(const void* bytes) {
  ByteReader in({static_cast<const std::uint8_t*>(bytes), sizeof(Gid)});
  return {in.take<std::uint64_t>(), in.take<std::uint64_t>()};
}

void Gid::write(void* bytes) const {
  ByteWriter out(static_cast<std::uint8_t*>(bytes));
  out.field(high);
  out.field(low);
}

Gid IpAddress::gid() const {
  if (form == IpForm::v4) return {0, 0xFFFFULL << 32 | number(node)};
  if (form == IpForm::link_local) return {Gid::link_local_prefix, guid_for(mac_for(node))};
  return {0xFD57ULL << 48, number(node)};
}

std::optional<IpAddress> IpAddress::of(Gid gid) {
  const Ipv4 plain{static_cast<std::uint32_t>(gid.low)};
  const Ipv4 split{static_cast<std::uint32_t>((gid.low >> 16 & 0xFF00'0000) | (gid.low & 0xFF'FFFF))};
  for (const IpAddress address :
       {IpAddress{plain, IpForm::v4}, {plain, IpForm::unique_local}, {split, IpForm::link_local}}) {
    if (address.gid() == gid) return address;
  }
  return std::nullopt;
}

std::string to_string(Gid gid) {
  in6_addr address{};
  gid.write(&address);
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, &address, text.data(), text.size());
}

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
