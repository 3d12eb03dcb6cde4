#pragma once

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

// Messages on a Unix socket that may carry one descriptor. The preload library uses these too.

namespace weft {

inline ssize_t send_message(int socket, const void* head, std::size_t head_size, const void* body,
                            std::size_t body_size, int descriptor, int flags) {
  std::array<iovec, 2> parts{{{const_cast<void*>(head), head_size}, {const_cast<void*>(body), body_size}}};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  if (descriptor >= 0) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  }
  ssize_t sent = 0;
  do {
    sent = sendmsg(socket, &message, flags | MSG_NOSIGNAL);
  } while (sent < 0 && errno == EINTR);
  return sent;
}

/// Sets `descriptor` to -1 if none came.
inline ssize_t receive_message(int socket, void* head, std::size_t head_size, void* body,
                               std::size_t body_size, int& descriptor, int flags = 0) {
  std::array<iovec, 2> parts{{{head, head_size}, {body, body_size}}};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = parts.data(),
                 .msg_iovlen = parts.size(),
                 .msg_control = control.data(),
                 .msg_controllen = CMSG_LEN(sizeof(int))};
  ssize_t size = 0;
  do {
    size = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
  } while (size < 0 && errno == EINTR);
  descriptor = -1;
  const cmsghdr* rights = size >= 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS)
    std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
  return size;
}

}  // namespace weft
