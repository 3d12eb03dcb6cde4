#pragma once

#include "dataplane/wire/address.hpp"
#include "emul/verbs/abi.hpp"

namespace weft {

/// A socket address, as rdma_cm uses them.
struct CmAddress {
  sa_family_t family = AF_UNSPEC;
  Gid gid;  // zero for "any"; an IPv4 address is mapped
  std::uint16_t port = 0;
  std::uint32_t scope = 0;

  /// Throws a Refusal for a family other than IPv4, IPv6 or none.
  static CmAddress read(const sockaddr_in6& address);
  static CmAddress of(Gid gid, std::uint16_t port);
  sockaddr_in6 written() const;
  bool is_any() const { return gid == Gid{}; }
  bool is_loopback() const;
};

/// What rdma_cm puts before a program's private data in a request: both addresses and the source port.
struct CmHeader {
  static constexpr std::size_t size = 36;

  CmAddress source;
  CmAddress destination;

  static CmHeader read(const std::uint8_t* bytes);
  void write(std::uint8_t* bytes) const;
};

}  // namespace weft
