// The umad device files, on which programs send and receive management datagrams.

#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "emul/verbs/preload/preload.hpp"

namespace weft::preload {
namespace {

// A long message comes in pieces. One that does not fit stays, and the caller learns its length.
ssize_t read_mad(int file, void* bytes, std::size_t room) {
  ib_user_mad_hdr header{};
  const ssize_t seen = recv(file, &header, sizeof header, MSG_PEEK);
  if (seen <= 0) return seen < 0 ? -1 : fail_with(EIO);
  if (header.length > room) {
    recv(file, bytes, room, MSG_PEEK);
    return fail_with(ENOSPC);
  }
  for (std::size_t got = 0; got < header.length;) {
    pollfd readable{file, POLLIN};
    const ssize_t piece = recv(file, static_cast<char*>(bytes) + got, room - got, MSG_DONTWAIT);
    if (piece == 0 || (piece < 0 && errno != EAGAIN)) return fail_with(EIO);
    if (piece < 0) poll(&readable, 1, -1);
    if (piece > 0) got += piece;
  }
  return header.length;
}

}  // namespace

bool is_mad_file(int descriptor) {
  return static_cast<unsigned>(minor_of(descriptor)) < channel::uverbs_minor;
}

int run_mad_call(int file, std::uint64_t request, const void* address, std::size_t size) {
  const channel::MadCall arguments{request, reinterpret_cast<std::uintptr_t>(address), size};
  Exchange exchange{&arguments, sizeof arguments};
  return call({channel::Request::Kind::command, file}, exchange);
}

WEFT_EXPORT ssize_t read(int descriptor, void* bytes, size_t room) {
  return is_mad_file(descriptor) ? read_mad(descriptor, bytes, room) : NEXT(read)(descriptor, bytes, room);
}

WEFT_EXPORT int ioctl(int descriptor, unsigned long request, ...) noexcept {
  std::va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (!is_mad_file(descriptor) || _IOC_TYPE(request) != RDMA_IOCTL_MAGIC)
    return NEXT(ioctl)(descriptor, request, argument);
  const int error = run_mad_call(descriptor, static_cast<std::uint32_t>(request), argument, 0);
  return error == 0 ? 0 : fail_with(error);
}

}  // namespace weft::preload
