// What a host's tools ask of its NIC's driver: by netlink, by ethtool's ioctl, and by writing to /sys. The
// engine answers in the driver's place.

#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <sys/socket.h>

#include <cstring>
#include <span>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"

namespace weft::preload {
namespace {

std::atomic<bool> has_netlink;

int socket_option(int socket, int name) {
  int value = -1;
  socklen_t size = sizeof value;
  kernel(SYS_getsockopt, socket, SOL_SOCKET, name, &value, &size);
  return value;
}

/// What a call writes, in however many parts. Its size is the whole's, even where that does not fit.
struct Written {
  explicit Written(const Call& call) {
    const iovec whole{call.pointer<void>(1), static_cast<std::size_t>(call.words[2])};
    std::span<const iovec> parts(&whole, 1);
    if (call.number == SYS_writev) parts = {call.pointer<iovec>(1), whole.iov_len};
    if (call.number == SYS_sendmsg)
      parts = {call.pointer<msghdr>(1)->msg_iov, call.pointer<msghdr>(1)->msg_iovlen};
    for (const iovec& part : parts) {
      if (part.iov_base != nullptr && size < bytes.size())
        std::memcpy(&bytes[size], part.iov_base, std::min(part.iov_len, bytes.size() - size));
      size += part.iov_len;
    }
  }

  std::array<char, channel::max_message> bytes{};
  std::size_t size = 0;
};

long pass_to_engine(Thread& thread, channel::Request request, int descriptor, const void* bytes,
                    std::size_t size) {
  if (size > channel::max_message) return -EINVAL;
  Exchange exchange{.input = bytes, .input_size = size, .lent = descriptor};
  thread.catch_up();
  const int error = ask(request, exchange);
  return error != 0 ? -error : static_cast<long>(size);
}

}  // namespace

// A socket of the family that the kernel leaves to users stands in for one of RDMA's.
long open_netlink(Thread& thread, const Call& call) {
  has_netlink = true;
  if (call.descriptor(2) != NETLINK_RDMA) return thread.work_in_kernel(call);
  return facts().built_in && thread.on_clock() ? thread.work_in_kernel(call.with(2, NETLINK_USERSOCK))
                                               : -EPROTONOSUPPORT;
}

Answer send_to_driver(Thread& thread, const Call& call) {
  if (!has_netlink || !facts().built_in || !thread.on_clock() || call.number == SYS_sendfile ||
      socket_option(call.descriptor(), SO_DOMAIN) != AF_NETLINK)
    return std::nullopt;
  const Written message(call);
  nlmsghdr header{};
  if (message.size < sizeof header) return std::nullopt;
  std::memcpy(&header, message.bytes.data(), sizeof header);
  const int protocol = socket_option(call.descriptor(), SO_PROTOCOL);
  const unsigned type = header.nlmsg_type;
  if (protocol != NETLINK_USERSOCK && (protocol != NETLINK_GENERIC || type != GENL_ID_CTRL) &&
      (protocol != NETLINK_ROUTE || (type != RTM_GETDCB && type != RTM_SETDCB)))
    return std::nullopt;
  const long result = pass_to_engine(thread, {channel::Request::Kind::netlink, protocol}, call.descriptor(),
                                     message.bytes.data(), message.size);
  return result != -ENOSYS ? Answer(result) : std::nullopt;
}

Answer ask_ethtool(Thread& thread, const Call& call) {
  if (static_cast<std::uint32_t>(call.words[1]) != SIOCETHTOOL || !facts().built_in) return std::nullopt;
  long address = call.words[2];
  const long result =
      pass_to_engine(thread, {channel::Request::Kind::ethtool, 0}, -1, &address, sizeof address);
  return result != -ENOSYS ? Answer(result < 0 ? result : 0) : std::nullopt;
}

long store_setting(Thread& thread, const Call& call) {
  const Written text(call);
  return pass_to_engine(thread, {channel::Request::Kind::store, 0}, call.descriptor(), text.bytes.data(),
                        text.size);
}

}  // namespace weft::preload
