#include "emul/verbs/process.hpp"

#include <spdlog/spdlog.h>

#include <bit>

#include "emul/verbs/commands.hpp"
#include "emul/verbs/message.hpp"

namespace weft {

using channel::Request;

Process::Process(Device& device, Descriptor connection, pid_t id)
    : device_(device),
      connection_(std::move(connection)),
      presence_(device.nic(), id, device.tsc_khz()),
      memory_(id),
      watch_(device.reactor().watch(connection_.get(), [this] { serve_socket(); })) {}

void Process::serve_socket() {
  struct {
    Request request;
    std::array<std::uint8_t, channel::max_message> body;
  } message;
  const ssize_t size = recv(connection_.get(), &message, sizeof message, MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size < static_cast<ssize_t>(sizeof(Request))) return watch_.reset();
  // Work that was posted before a command is seen before it.
  serve_page();
  try {
    handle(message.request, {message.body.data(), size - sizeof(Request)});
  } catch (const Refusal& refusal) {
    if (refusal.hint != nullptr) spdlog::warn("{}: {}", nic().name(), refusal.hint);
    reply(refusal.error);
  } catch (const MachineError& error) {
    spdlog::warn("{}: {}", nic().name(), error.what());
    reply(ENOMEM);
  }
}

void Process::handle(Request request, ByteView body) {
  if (request.kind == Request::Kind::nudge) return;
  presence_.note_progress();
  switch (request.kind) {
    case Request::Kind::hello:
      slot_ = static_cast<std::uint32_t>(request.number);
      return reply(0, {}, presence_.page_descriptor());
    case Request::Kind::open: {
      const auto context = std::make_shared<Context>();
      last_issued_ = context;
      return reply(0, {}, context->rings.descriptor());
    }
    case Request::Kind::adopt:
      close_file(request.number);
      if (last_issued_) files_.emplace(request.number, *std::exchange(last_issued_, std::nullopt));
      return;
    case Request::Kind::close:
      close_file(request.number);
      return reply(0);
    default: {
      const auto file = files_.find(request.number);
      require(request.kind == Request::Kind::command && file != files_.end() && file->second.index() == 0,
              EBADF);
      const Outcome outcome = run_command(*this, std::get<0>(file->second), body);
      if (outcome.new_file) last_issued_ = outcome.new_file;
      return reply(0, outcome.response, outcome.new_file ? outcome.new_file->program_end() : -1);
    }
  }
}

void Process::reply(int error, ByteView body, int descriptor) {
  const channel::Reply head{error};
  if (send_message(connection_.get(), &head, sizeof head, body.data(), body.size(), descriptor,
                   MSG_DONTWAIT) < 0)
    watch_.reset();
}

void Process::close_file(int descriptor) {
  const auto file = files_.extract(descriptor);
  if (!file || file.mapped().index() != 0) return;
  const std::shared_ptr<Context>& context = std::get<0>(file.mapped());
  queue_pairs.remove_all(context);
  shared_receive_queues.remove_all(context);
  completion_queues.remove_all(context);
  address_handles.remove_all(context);
  keys.remove_all(context);
  domains.remove_all(context);
}

std::shared_ptr<EventFile> Process::event_file(int descriptor) const {
  const auto file = files_.find(descriptor);
  require(file != files_.end() && file->second.index() == 1, EBADF);
  return std::get<1>(file->second);
}

void Process::serve_page() {
  channel::Page& page = presence_.page();
  if (page.rung != 0 && page.rung.exchange(0) != 0) {
    for (std::uint32_t word = 0; word * 64 < queue_pairs.extent(); ++word) {
      for (std::uint64_t bits = page.doorbells[word].exchange(0); bits != 0; bits &= bits - 1) {
        ProgramQp* qp = queue_pairs.find(word * 64 + std::countr_zero(bits));
        if (qp == nullptr || !qp->ring()) continue;
        device_.note_send(slot_);
        presence_.note_progress();
        if (qp->running_low()) presence_.await();
      }
    }
  }
  presence_.track_alarm();

  // Posting a receive rings no doorbell, and reading an event makes no call.
  if (const WallClock::time_point now = WallClock::now(); now >= next_sweep_) {
    next_sweep_ = now + std::chrono::milliseconds(1);
    for (std::uint32_t handle = 0; handle < queue_pairs.extent(); ++handle) {
      if (ProgramQp* qp = queue_pairs.find(handle); qp != nullptr && qp->failed()) qp->flush();
    }
    for (const auto& [descriptor, file] : files_) {
      if (file.index() == 1) std::get<1>(file)->flush();
    }
  }
}

void Process::ring_all() {
  for (std::uint32_t handle = 0; handle < queue_pairs.extent(); ++handle) {
    if (ProgramQp* qp = queue_pairs.find(handle)) qp->ring();
  }
}

}  // namespace weft
