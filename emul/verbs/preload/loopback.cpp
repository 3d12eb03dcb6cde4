// Where hosts have no namespaces, this gives each its name and its address by translation. Sockets
// are really on the loopback interface. Elsewhere it changes nothing.

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "emul/verbs/preload/preload.hpp"

namespace weft::preload {
namespace {

constexpr std::uint32_t fabric_network = 10U << 24;

struct Translation {
  std::uint32_t real_network = 0;  // 0 if there is none
  std::uint32_t host = 0;
  std::uint32_t hosts = 0;
} translation;

__attribute__((constructor)) void read_translation() {
  char* text = std::getenv(channel::loopback_variable);
  if (text == nullptr) return;
  const auto next = [&text] { return static_cast<std::uint32_t>(std::strtoul(text, &text, 10)); };
  translation = {IN_LOOPBACKNET << 24 | next() << 16, next(), next()};
}

bool translating() { return translation.real_network != 0; }

/// A copy of a socket address, whose IPv4 part can be changed.
class Address {
 public:
  Address(const sockaddr* address, socklen_t size) : size_(std::min<socklen_t>(size, sizeof copy_)) {
    if (address != nullptr) std::memcpy(&copy_, address, size_);
  }

  /// Returns whether it was a host's address in `from`.
  bool move(std::uint32_t from, std::uint32_t to) {
    const bool has_ipv4 =
        copy_.v4.sin_family == AF_INET || (is_v6() && IN6_IS_ADDR_V4MAPPED(&copy_.v6.sin6_addr));
    const std::uint32_t host = ntohl(ipv4()) - from;
    if (!has_ipv4 || host == 0 || host > translation.hosts) return false;
    ipv4() = htonl(to + host);
    return true;
  }
  bool is_wildcard() const {
    return is_v6() ? IN6_IS_ADDR_UNSPECIFIED(&copy_.v6.sin6_addr)
                   : copy_.v4.sin_family == AF_INET && copy_.v4.sin_addr.s_addr == 0;
  }
  void make_own(int socket) {
    if (is_v6()) {
      const int off = 0;
      setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
      copy_.v6.sin6_addr.s6_addr32[2] = htonl(0xFFFF);
    }
    ipv4() = htonl(translation.real_network + translation.host);
  }
  in_port_t& port() { return copy_.v4.sin_port; }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&copy_); }
  socklen_t size() const { return size_; }

 private:
  bool is_v6() const { return copy_.v6.sin6_family == AF_INET6; }
  in_addr_t& ipv4() { return is_v6() ? copy_.v6.sin6_addr.s6_addr32[3] : copy_.v4.sin_addr.s_addr; }

  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
  } copy_{};
  socklen_t size_;
};

/// Calls with the real address in place of a host's.
template <typename Call>
auto outward(const sockaddr* address, socklen_t size, Call call) {
  if (!translating()) return call(address, size);
  Address real(address, size);
  return real.move(fabric_network, translation.real_network) ? call(real.get(), real.size())
                                                             : call(address, size);
}

/// Runs a call that gives an address, and shows that as the host's.
template <typename Call>
auto inward(sockaddr* address, const socklen_t* size, Call call) {
  if (!translating() || address == nullptr || size == nullptr) return call();
  const socklen_t room = *size;
  const auto result = call();
  Address shown(address, result >= 0 ? std::min(room, *size) : 0);
  if (shown.move(translation.real_network, fabric_network)) std::memcpy(address, shown.get(), shown.size());
  return result;
}

/// A name, or its address as text if it is in the lab's hosts file.
class Name {
 public:
  explicit Name(const char* name) : text_(name) {
    const char* root = std::getenv(channel::root_variable);
    if (!translating() || name == nullptr || root == nullptr) return;
    std::array<char, PATH_MAX> path{};
    std::snprintf(path.data(), path.size(), "%s/../etc/hosts", root);
    FILE* file = std::fopen(path.data(), "re");
    if (file == nullptr) return;
    for (std::array<char, 80> listed{};
         text_ == name && std::fscanf(file, "%79s %79s", address_.data(), listed.data()) == 2;) {
      if (std::strcmp(listed.data(), name) == 0) text_ = address_.data();
    }
    std::fclose(file);
  }
  operator const char*() const { return text_; }  // NOLINT(google-explicit-constructor)

 private:
  const char* text_;
  std::array<char, 80> address_{};
};

void show_host_name(char* name, std::size_t room) {
  if (const char* own = std::getenv("WEFT_HOST"); translating() && own != nullptr)
    std::snprintf(name, room, "%s", own);
}

}  // namespace

// A port that the kernel picks clashes with no other host's, so that socket may listen everywhere.
WEFT_EXPORT int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  if (Address own(address, size); translating() && own.is_wildcard() && own.port() != 0) {
    own.make_own(socket);
    return NEXT(bind)(socket, own.get(), own.size());
  }
  return outward(address, size, [socket](const sockaddr* real, socklen_t length) {
    return NEXT(bind)(socket, real, length);
  });
}

WEFT_EXPORT int connect(int socket, const sockaddr* address, socklen_t size) {
  return outward(address, size, [socket, address](const sockaddr* real, socklen_t length) {
    if (real != address) {
      Address own(real, length);
      own.make_own(socket);
      own.port() = 0;
      NEXT(bind)(socket, own.get(), own.size());  // it may be bound already
    }
    return NEXT(connect)(socket, real, length);
  });
}

WEFT_EXPORT ssize_t sendto(int socket, const void* bytes, size_t count, int flags, const sockaddr* address,
                           socklen_t size) {
  return outward(address, size, [&](const sockaddr* real, socklen_t length) {
    return NEXT(sendto)(socket, bytes, count, flags, real, length);
  });
}

WEFT_EXPORT ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  return outward(static_cast<const sockaddr*>(message->msg_name), message->msg_namelen,
                 [&](const sockaddr* real, socklen_t length) {
                   msghdr moved = *message;
                   moved.msg_name = const_cast<sockaddr*>(real);
                   moved.msg_namelen = length;
                   return NEXT(sendmsg)(socket, &moved, flags);
                 });
}

WEFT_EXPORT int accept(int socket, sockaddr* address, socklen_t* size) {
  return accept4(socket, address, size, 0);
}

WEFT_EXPORT int accept4(int socket, sockaddr* address, socklen_t* size, int flags) {
  return inward(address, size, [&] { return NEXT(accept4)(socket, address, size, flags); });
}

WEFT_EXPORT int getsockname(int socket, sockaddr* address, socklen_t* size) noexcept {
  return inward(address, size, [&] { return NEXT(getsockname)(socket, address, size); });
}

WEFT_EXPORT int getpeername(int socket, sockaddr* address, socklen_t* size) noexcept {
  return inward(address, size, [&] { return NEXT(getpeername)(socket, address, size); });
}

WEFT_EXPORT int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                            addrinfo** results) {
  return NEXT(getaddrinfo)(Name(name), service, hints, results);
}

WEFT_EXPORT hostent* gethostbyname(const char* name) { return NEXT(gethostbyname)(Name(name)); }

WEFT_EXPORT int gethostname(char* name, size_t room) noexcept {
  const int result = NEXT(gethostname)(name, room);
  show_host_name(name, room);
  return result;
}

WEFT_EXPORT int uname(utsname* system) noexcept {
  const int result = NEXT(uname)(system);
  if (result == 0) show_host_name(system->nodename, sizeof system->nodename);
  return result;
}

}  // namespace weft::preload
