// The device files: commands written to them go to the engine, and doorbells into the shared page.

#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_cm.h>

#include <cstddef>
#include <cstring>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"
#include "emul/preload/text.hpp"

namespace weft::preload {
namespace {

using channel::Request;

/// What a program has written to a device file.
struct Command {
  int descriptor;
  int file;
  const char* bytes;
  std::size_t size;

  /// All zeros, if the command is too short.
  template <typename Field>
  Field field_at(std::size_t offset) const {
    Field field{};
    if (offset + sizeof field <= size) std::memcpy(&field, bytes + offset, sizeof field);
    return field;
  }
};

int run_verbs_command(Thread& thread, const Command& command) {
  constexpr std::size_t after_header = sizeof(ib_uverbs_cmd_hdr);
  if (command.size < after_header + sizeof(std::uint32_t)) return EINVAL;
  watch_extended_queues();
  const auto header = command.field_at<ib_uverbs_cmd_hdr>(0);
  if (header.command == IB_USER_VERBS_CMD_POST_SEND)
    return ring_doorbell(thread, command.descriptor, command.file,
                         command.field_at<ib_uverbs_post_send>(after_header).qp_handle);

  const bool extended = (header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED) != 0;
  Exchange exchange{.input = command.bytes, .input_size = command.size};
  // Where a command has a response, its address comes first.
  exchange.output = command.field_at<void*>(after_header);
  if (exchange.output != nullptr) {
    exchange.output_size =
        extended ? std::size_t{8} * (header.out_words +
                                     command.field_at<ib_uverbs_ex_cmd_hdr>(after_header).provider_out_words)
                 : std::size_t{4} * header.out_words;
  }
  if (header.command == IB_USER_VERBS_CMD_DESTROY_CQ)
    forget_completion_queue(command.field_at<ib_uverbs_destroy_cq>(after_header).cq_handle);
  thread.catch_up();
  const int error = ask({Request::Kind::command, command.file}, exchange);
  if (header.command == IB_USER_VERBS_CMD_DEREG_MR) release_shelters();
  // So does the number of a new descriptor, in the response.
  if (exchange.descriptor >= 0 && exchange.output_size > 0)
    std::memcpy(exchange.output, &exchange.descriptor, sizeof exchange.descriptor);
  if (error == 0 && (header.command & IB_USER_VERBS_CMD_COMMAND_MASK) == IB_USER_VERBS_CMD_CREATE_CQ) {
    const std::size_t handle_at =
        after_header + (extended ? sizeof(ib_uverbs_ex_cmd_hdr) : offsetof(ib_uverbs_create_cq, user_handle));
    watch_completion_queue(command.descriptor, command.field_at<std::uint64_t>(handle_at));
  }
  return error;
}

int take_cm_event(Thread& thread, const Command& command, const Exchange& exchange) {
  const long received = pass_in_order(
      thread, {SYS_read, {command.descriptor, as_word(exchange.output), as_word(exchange.output_size)}});
  // Another thread has closed the file. The kernel would leave this one waiting.
  if (received == 0 && !engine_gone()) return static_cast<int>(-pass_in_order(thread, {SYS_pause, {}}));
  return received > 0 ? 0 : received < 0 ? static_cast<int>(-received) : ENODEV;
}

int run_cm_command(Thread& thread, const Command& command) {
  constexpr std::size_t after_header = sizeof(rdma_ucm_cmd_hdr);
  const auto header = command.field_at<rdma_ucm_cmd_hdr>(0);
  Exchange exchange{.input = command.bytes, .input_size = command.size, .output_size = header.out};
  exchange.output = command.field_at<void*>(
      after_header + (header.cmd == RDMA_USER_CM_CMD_CREATE_ID ? offsetof(rdma_ucm_create_id, response) : 0));
  if (command.size < after_header || (header.out > 0 && exchange.output == nullptr)) return EINVAL;
  if (header.cmd == RDMA_USER_CM_CMD_GET_EVENT) return take_cm_event(thread, command, exchange);
  thread.catch_up();
  return ask({Request::Kind::command, command.file}, exchange);
}

}  // namespace

int minor_at(const char* path) {
  std::string_view name = path;
  if (!facts().built_in || !take_prefix(name, "/dev/infiniband/")) return -1;
  if (name == "rdma_cm") return channel::cm_minor;
  for (const auto& [stem, first] : {std::pair{"uverbs", channel::uverbs_minor},
                                    {"umad", channel::umad_minor},
                                    {"issm", channel::issm_minor}}) {
    if (take_prefix(name, stem)) return static_cast<int>(first + take_number(name));
  }
  return -1;
}

int device_file(const struct stat& status) {
  if (!S_ISSOCK(status.st_mode) && (!S_ISREG(status.st_mode) || status.st_nlink != 0)) return -1;
  for (std::uint32_t index = 0; index < page->file_extent; ++index) {
    const channel::DeviceFile& file = page->files[index];
    if (file.inode == status.st_ino && file.file_system == status.st_dev) return static_cast<int>(index);
  }
  return -1;
}

long open_device(Thread& thread, int minor, int flags) {
  if (!thread.on_clock()) return -ENODEV;
  thread.catch_up();
  Exchange exchange;
  const int error = ask({Request::Kind::open, minor}, exchange);
  if (error != 0 || exchange.descriptor < 0) return error != 0 ? -error : -EMFILE;
  kernel(SYS_fcntl, exchange.descriptor, F_SETFL, flags & O_NONBLOCK);
  return exchange.descriptor;
}

long write_to_device(Thread& thread, int file, const Call& call) {
  const Command command{call.descriptor(), file, call.pointer<const char>(1),
                        static_cast<std::size_t>(call.words[2])};
  const unsigned minor = page->files[file].minor;
  long result = -EINVAL;
  if (minor < channel::uverbs_minor) {
    result = run_mad_call(thread, file, channel::MadCall::write, call.words[1], command.size);
  } else if (minor != channel::events_minor && command.size <= channel::max_message) {
    result = -(minor == channel::cm_minor ? run_cm_command : run_verbs_command)(thread, command);
  }
  return result == 0 ? call.words[2] : result;
}

}  // namespace weft::preload
