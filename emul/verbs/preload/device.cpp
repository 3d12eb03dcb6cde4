// The device files: commands written to them go to the engine, and doorbells into the shared page.

#include <fcntl.h>
#include <linux/netlink.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_cm.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "emul/verbs/preload/preload.hpp"

namespace weft::preload {
namespace {

using channel::Request;

/// A device file's minor number, plus one; or one of these.
enum class Role : std::uint16_t { other = 0, events = UINT16_MAX };

std::array<std::atomic<Role>, 1 << 20> roles;

Role role_of(int descriptor) {
  return static_cast<unsigned>(descriptor) < roles.size() ? roles[descriptor].load(std::memory_order_relaxed)
                                                          : Role::other;
}

void set_role(int descriptor, Role role) {
  if (static_cast<unsigned>(descriptor) < roles.size()) roles[descriptor] = role;
}

template <typename Field>
Field field_at(const void* bytes, std::size_t offset) {
  Field field;
  std::memcpy(&field, static_cast<const char*>(bytes) + offset, sizeof field);
  return field;
}

int ring_doorbell(std::uint32_t handle) {
  if (page() == nullptr) return EACCES;
  if (handle >= channel::max_queue_pairs || (page()->may_send[handle / 64] >> (handle % 64) & 1) == 0)
    return EINVAL;
  note_work();
  page()->doorbells[handle / 64] |= 1ULL << (handle % 64);
  page()->rung = 1;
  nudge();
  return 0;
}

int run_command(int device, const void* command, std::size_t size) {
  constexpr std::size_t after_header = sizeof(ib_uverbs_cmd_hdr);
  if (size < after_header + sizeof(std::uint32_t) || size > channel::max_message) return EINVAL;
  const auto header = field_at<ib_uverbs_cmd_hdr>(command, 0);
  if (header.command == IB_USER_VERBS_CMD_POST_SEND && size >= after_header + sizeof(ib_uverbs_post_send)) {
    return ring_doorbell(field_at<ib_uverbs_post_send>(command, after_header).qp_handle);
  }

  Exchange exchange{.input = command, .input_size = size};
  if ((header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED) != 0) {
    if (size < after_header + sizeof(ib_uverbs_ex_cmd_hdr)) return EINVAL;
    exchange.output_size =
        std::size_t{8} *
        (header.out_words + field_at<ib_uverbs_ex_cmd_hdr>(command, after_header).provider_out_words);
  } else if (size >= after_header + sizeof(void*)) {
    exchange.output_size = std::size_t{4} * header.out_words;
  }
  // Where a command has a response, its address comes first.
  if (exchange.output_size > 0) exchange.output = field_at<void*>(command, after_header);
  const int error = call({Request::Kind::command, device}, exchange);
  // So does the number of a new descriptor, in the response.
  if (exchange.descriptor >= 0 && exchange.output != nullptr) {
    std::memcpy(exchange.output, &exchange.descriptor, sizeof exchange.descriptor);
    set_role(exchange.descriptor, Role::events);
  }
  return error;
}

int run_cm_command(int file, const void* command, std::size_t size) {
  constexpr std::size_t after_header = sizeof(rdma_ucm_cmd_hdr);
  if (size < after_header || size > channel::max_message) return EINVAL;
  const auto header = field_at<rdma_ucm_cmd_hdr>(command, 0);
  const std::size_t response_at =
      after_header + (header.cmd == RDMA_USER_CM_CMD_CREATE_ID ? offsetof(rdma_ucm_create_id, response) : 0);
  Exchange exchange{.input = command, .input_size = size, .output_size = header.out};
  if (header.out > 0 && size < response_at + sizeof(void*)) return EINVAL;
  if (header.out > 0) exchange.output = field_at<void*>(command, response_at);
  if (header.cmd != RDMA_USER_CM_CMD_GET_EVENT) return call({Request::Kind::command, file}, exchange);
  const ssize_t received = recv(file, exchange.output, exchange.output_size, 0);
  // Another thread has closed the file. The kernel would leave this one waiting.
  while (received == 0 && page() != nullptr && !engine_gone()) sleep(1);
  return received > 0 ? 0 : received < 0 ? errno : ENODEV;
}

}  // namespace

int fail_with(int error) {
  errno = error;
  return -1;
}

int minor_of(const char* path) {
  constexpr std::string_view folder = "/dev/infiniband/";
  if (path == nullptr || std::strncmp(path, folder.data(), folder.size()) != 0) return -1;
  if (const char* slot = std::getenv(channel::slot_variable); slot != nullptr && *slot == '\0') return -1;
  const char* name = path + folder.size();
  if (std::strcmp(name, "rdma_cm") == 0) return channel::cm_minor;
  for (const auto& [stem, first] : {std::pair{"uverbs", channel::uverbs_minor},
                                    {"umad", channel::umad_minor},
                                    {"issm", channel::issm_minor}}) {
    if (std::strncmp(name, stem, std::strlen(stem)) == 0)
      return static_cast<int>(first + std::strtol(name + std::strlen(stem), nullptr, 10));
  }
  return -1;
}

int minor_of(int descriptor) {
  const Role role = role_of(descriptor);
  return role == Role::events ? -1 : static_cast<int>(role) - 1;
}

int open_device(int minor, int flags) {
  Exchange exchange;
  int error = attach();
  if (error == 0) error = call({Request::Kind::open, minor}, exchange);
  if (error != 0 || exchange.descriptor < 0) return fail_with(error != 0 ? error : EMFILE);
  set_role(exchange.descriptor, static_cast<Role>(minor + 1));
  fcntl(exchange.descriptor, F_SETFL, flags & O_NONBLOCK);
  return exchange.descriptor;
}

WEFT_EXPORT ssize_t write(int descriptor, const void* bytes, size_t size) {
  const int minor = minor_of(descriptor);
  if (minor < 0) return NEXT(write)(descriptor, bytes, size);
  const int error = is_mad_file(descriptor) ? run_mad_call(descriptor, channel::MadCall::write, bytes, size)
                                            : (minor == channel::cm_minor ? run_cm_command : run_command)(
                                                  descriptor, bytes, size);
  return error == 0 ? static_cast<ssize_t>(size) : fail_with(error);
}

WEFT_EXPORT int close(int descriptor) {
  if (role_of(descriptor) != Role::other) {
    set_role(descriptor, Role::other);
    Exchange exchange;
    call({Request::Kind::close, descriptor}, exchange);
  }
  return NEXT(close)(descriptor);
}

// On a kernel with RDMA, libibverbs would list that kernel's devices instead of reading sysfs.
WEFT_EXPORT int socket(int domain, int type, int protocol) noexcept {
  return domain == AF_NETLINK && protocol == NETLINK_RDMA ? fail_with(EPROTONOSUPPORT)
                                                          : NEXT(socket)(domain, type, protocol);
}

}  // namespace weft::preload
