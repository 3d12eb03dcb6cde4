#include "emul/verbs/cm_address.hpp"

#include <cstring>

#include "dataplane/wire/bytes.hpp"

namespace weft {
namespace {

constexpr std::uint64_t mapped_prefix = 0xFFFF;

Gid mapped(std::uint64_t address) { return IpAddress{static_cast<Ipv4>(address)}.gid(); }

}  // namespace

CmAddress CmAddress::read(const sockaddr_in6& address) {
  const std::uint16_t number = ntohs(address.sin6_port);
  if (address.sin6_family == AF_INET6)
    return {AF_INET6, Gid::read(&address.sin6_addr), number, address.sin6_scope_id};
  require(address.sin6_family == AF_INET || address.sin6_family == AF_UNSPEC, EAFNOSUPPORT);
  sockaddr_in plain{};
  std::memcpy(&plain, &address, sizeof plain);
  return {address.sin6_family, plain.sin_addr.s_addr != 0 ? mapped(ntohl(plain.sin_addr.s_addr)) : Gid{},
          number};
}

CmAddress CmAddress::of(Gid gid, std::uint16_t port) {
  return {static_cast<sa_family_t>(gid.high == 0 && gid.low >> 32 == mapped_prefix ? AF_INET : AF_INET6), gid,
          port};
}

sockaddr_in6 CmAddress::written() const {
  sockaddr_in6 address{.sin6_family = family, .sin6_port = htons(port)};
  if (family == AF_INET6) {
    gid.write(&address.sin6_addr);
    address.sin6_scope_id = scope;
  } else {
    const sockaddr_in plain{family, htons(port), {htonl(static_cast<std::uint32_t>(gid.low))}};
    std::memcpy(&address, &plain, sizeof plain);
  }
  return address;
}

bool CmAddress::is_loopback() const {
  return gid.high == 0 && (gid.low == 1 || gid.low >> 24 == (mapped_prefix << 8 | IN_LOOPBACKNET));
}

CmHeader CmHeader::read(const std::uint8_t* bytes) {
  const auto address = [bytes](std::size_t offset) {
    const Gid gid = Gid::read(bytes + offset);
    return bytes[1] >> 4 == 4 ? mapped(gid.low) : gid;
  };
  return {CmAddress::of(address(4), ByteReader({bytes + 2, 2}).take<std::uint16_t>()),
          CmAddress::of(address(20), 0)};
}

void CmHeader::write(std::uint8_t* bytes) const {
  const bool v4 = CmAddress::of(destination.gid, 0).family == AF_INET;
  ByteWriter(bytes).field((v4 ? 4U : 6U) << 20 | source.port);
  (v4 ? Gid{0, source.gid.low & UINT32_MAX} : source.gid).write(bytes + 4);
  (v4 ? Gid{0, destination.gid.low & UINT32_MAX} : destination.gid).write(bytes + 20);
}

}  // namespace weft
