#include "emul/verbs/process.hpp"

#include <spdlog/spdlog.h>

#include <bit>
#include <csignal>

#include "emul/verbs/cm_commands.hpp"
#include "emul/verbs/commands.hpp"
#include "emul/verbs/message.hpp"

namespace weft {

using channel::Request;

Process::Process(VerbsHost& host, Descriptor connection, pid_t id)
    : host_(host),
      connection_(std::move(connection)),
      presence_(host.node(), id, host.traits().tsc_khz, [this] { return has_traffic(); }),
      memory_(id),
      timer_(host.clock(),
             [this, id] {
               presence_.publish_time();
               kill(id, SIGALRM);
               presence_.wake();
               presence_.await();
               timer_.arm(timer_due_ = timer_interval_ > Time{} ? timer_due_ + timer_interval_ : never);
             }),
      watch_(host.reactor().watch(connection_.get(), [this] { serve_socket(); })) {
  presence_.page().clock_slowdown = host.traits().clock_slowdown;
}

void Process::serve_socket() {
  struct {
    Request request;
    std::array<std::uint8_t, channel::max_message> body;
  } message;
  int descriptor = -1;
  const ssize_t size =
      receive_message(connection_.get(), &message, sizeof message, nullptr, 0, descriptor, MSG_DONTWAIT);
  Descriptor attached(descriptor);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size < static_cast<ssize_t>(sizeof(Request))) return watch_.reset();
  // Work that was posted before a command is seen before it.
  serve_page();
  try {
    handle(message.request, {message.body.data(), size - sizeof(Request)}, std::move(attached));
  } catch (const Refusal& refusal) {
    if (!refusal.hint.empty()) spdlog::warn("{}: {}", host_.node().name(), refusal.hint);
    reply(refusal.error);
  } catch (const MachineError& error) {
    spdlog::warn("{}: {}", host_.node().name(), error.what());
    reply(ENOMEM);
  }
}

void Process::handle(Request request, ByteView body, Descriptor attached) {
  if (request.kind == Request::Kind::nudge) return;
  presence_.note_progress();
  switch (request.kind) {
    case Request::Kind::hello:
      slot_ = static_cast<std::uint32_t>(request.number);
      memory_.lend(std::move(attached));
      return reply(0, {}, presence_.page_descriptor());
    case Request::Kind::open:
      return open_file(request.number);
    case Request::Kind::timer:
      return set_timer(body);
    case Request::Kind::adopt:
      close_file(request.number);
      if (last_issued_) files_.emplace(request.number, *std::exchange(last_issued_, std::nullopt));
      return;
    case Request::Kind::close:
      close_file(request.number);
      return reply(0);
    default:
      require(request.kind == Request::Kind::command && files_.contains(request.number), EBADF);
      return run(files_.at(request.number), body);
  }
}

void Process::set_timer(ByteView setting) {
  using std::chrono::microseconds;
  constexpr std::int64_t longest_us = microseconds(std::chrono::days(5)).count();
  channel::Timer wanted{};
  require(setting.size() == sizeof wanted);
  std::memcpy(&wanted, setting.data(), sizeof wanted);
  require(wanted.first_us >= 0 && wanted.interval_us >= 0);
  const Time now = host_.clock().now();
  const channel::Timer before{
      timer_due_ != never ? std::chrono::ceil<microseconds>(timer_due_ - now).count() : 0,
      std::chrono::ceil<microseconds>(timer_interval_).count()};
  timer_interval_ = microseconds(std::min(wanted.interval_us, longest_us));
  timer_due_ = wanted.first_us > 0 ? now + microseconds(std::min(wanted.first_us, longest_us)) : never;
  timer_.arm(timer_due_);
  reply(0, {reinterpret_cast<const std::uint8_t*>(&before), sizeof before});
}

void Process::open_file(unsigned minor) {
  if (minor == channel::cm_minor) {
    const auto events = std::make_shared<EventFile>(EventFile::Kind::connection);
    last_issued_ = events;
    return reply(0, {}, events->program_end());
  }
  if (minor < channel::uverbs_minor) {
    const std::size_t index = minor % channel::issm_minor;
    require(index < host_.devices().size() && host_.devices()[index]->agent() != nullptr, ENOENT);
    const auto file =
        std::make_shared<MadFile>(*this, *host_.devices()[index]->agent(), minor >= channel::issm_minor);
    last_issued_ = file;
    return reply(0, {}, file->messages().program_end());
  }
  require(minor - channel::uverbs_minor < host_.devices().size(), ENOENT);
  const auto context = std::make_shared<Context>(*host_.devices()[minor - channel::uverbs_minor]);
  context->port_was_up = context->device.port_attributes().state == IBV_PORT_ACTIVE;
  last_issued_ = context;
  reply(0, {}, context->rings.descriptor());
}

void Process::run(const File& file, ByteView command) {
  if (file.index() == 2) {
    channel::MadCall call{};
    std::memcpy(&call, command.data(), std::min(command.size(), sizeof call));
    std::get<2>(file)->run(call);
    return reply(0);
  }
  require(file.index() == 0 || std::get<1>(file)->kind() == EventFile::Kind::connection, EBADF);
  const Outcome outcome = file.index() == 0 ? run_command(*this, std::get<0>(file), command)
                                            : run_cm_command(*this, std::get<1>(file), command);
  if (outcome.new_file) last_issued_ = outcome.new_file;
  reply(0, outcome.response, outcome.new_file ? outcome.new_file->program_end() : -1);
}

void Process::reply(int error, ByteView body, int descriptor) {
  const channel::Reply head{error};
  if (send_message(connection_.get(), &head, sizeof head, body.data(), body.size(), descriptor,
                   MSG_DONTWAIT) < 0)
    watch_.reset();
}

void Process::close_file(int descriptor) {
  const auto file = files_.extract(descriptor);
  if (!file || file.mapped().index() == 2) return;
  if (file.mapped().index() != 0) return close_cm_file(*this, std::get<1>(file.mapped()));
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
        host_.note_send(slot_);
        if (host_.sends_held()) presence_.set_frozen(true);
        presence_.note_progress();
        qp->running_low() ? presence_.await() : presence_.note_stocked();
      }
    }
  }
  presence_.track_alarm();

  if (const WallClock::time_point now = WallClock::now(); now >= next_sweep_) {
    next_sweep_ = now + std::chrono::milliseconds(1);
    sweep();
  }
}

// Posting a receive rings no doorbell, and reading an event makes no call.
void Process::sweep() {
  queue_pairs.for_each([](ProgramQp& qp) {
    if (qp.failed()) qp.flush();
  });
  for (const auto& [descriptor, file] : files_) {
    if (file.index() != 0) {
      (file.index() == 1 ? *std::get<1>(file) : std::get<2>(file)->messages()).flush();
      continue;
    }
    Context& context = *std::get<0>(file);
    const bool up = context.device.port_attributes().state == IBV_PORT_ACTIVE;
    constexpr std::uint64_t port_number = 1;
    if (std::exchange(context.port_was_up, up) != up)
      EventSource(context.events, port_number).post(up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
  }
}

bool Process::has_traffic() const {
  bool found = false;
  queue_pairs.for_each([&](const ProgramQp& qp) { found = found || qp.has_traffic(); });
  return found;
}

void Process::ring_all() {
  presence_.set_frozen(false);
  queue_pairs.for_each([](ProgramQp& qp) { qp.ring(); });
}

}  // namespace weft
