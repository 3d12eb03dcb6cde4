#include "emul/boundary/image.hpp"

#include <spdlog/spdlog.h>

#include <regex>

#include "emul/boundary/message.hpp"
#include "emul/boundary/task.hpp"
#include "emul/driver/ethtool.hpp"
#include "emul/rewrite/spin.hpp"

namespace weft {
namespace {

using Kind = channel::Request::Kind;

std::string explained(channel::Notice notice) {
  switch (notice) {
    case channel::Notice::unmetered_wait:
      return "worked for over 500 ms without a call, so the rest of that was charged and this run may not "
             "repeat";
    case channel::Notice::io_uring:
      return "uses io_uring, where requests for timeouts keep real time and TCP is not counted";
    case channel::Notice::lost_child:
      return "made a process that could not reach the lab, and so ran on the real clock";
    case channel::Notice::socket_timing:
      return "chose a socket's pacing rate or congestion control, which keeps real time, so its rate may be "
             "wrong";
    default:
      return "has code that Weft could not rewrite, which keeps real time";
  }
}

}  // namespace

bool send_reply(int connection, int error, ByteView response, int descriptor, Time takes) {
  const channel::Reply head{error, takes.count()};
  Message message(&head, sizeof head, response.data(), response.size());
  return sendmsg(connection, message.to_send(descriptor), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

std::optional<Received> Received::from(int connection) {
  Received received;
  std::array<std::uint8_t, channel::max_message> body;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  Message message(&received.request, sizeof received.request, body.data(), body.size());
  const ssize_t size = recvmsg(connection, message.to_receive(), MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  received.attached = Descriptor(message.descriptor());
  received.broken = size < static_cast<ssize_t>(sizeof received.request);
  if (!received.broken) received.body.assign(body.data(), body.data() + size - sizeof received.request);
  return received;
}

Image::Image(Ground& ground, Task& task, Descriptor connection, Descriptor memory)
    : ground_(ground),
      task_(task),
      host_(task.host()),
      connection_(std::move(connection)),
      memory_(task.id()),
      watch_(ground.reactor.watch(connection_.get(), [this] { serve_request(); })) {
  memory_.lend(std::move(memory));
  page().facts = host_.facts;
  page().facts.identity.slot = task.slot();
  page().has_timer_files = task.timers().has_files();
  publish_prices();
}

void Image::publish_prices() const {
  if (host_.verbs == nullptr) return;
  const AdapterModel& model = host_.verbs->devices().front()->nic().config().adapter;
  page().stack_send.store(model.stack_send.count(), std::memory_order_relaxed);
  page().stack_receive_kb.store(model.stack_rate ? model.stack_rate->time_for(1000).count() : 0,
                                std::memory_order_relaxed);
}

Image::~Image() { take_counts(); }

void Image::greet() { reply(0, {}, file_.descriptor()); }

void Image::reply(int error, ByteView response, int descriptor, Time takes) {
  if (!send_reply(connection_.get(), error, response, descriptor, takes)) watch_.reset();
}

// libfabric finds a limit by trying numbers, and a line for each would crowd out the real mistakes.
void Image::explain(const std::string& cause) {
  static const std::regex number(R"(\b[0-9]\w*)");
  if (!causes_explained_.insert(std::regex_replace(cause, number, "")).second) return;
  spdlog::warn("{}: {}", host_.facts.host_name.data(), cause);
  if (host_.verbs != nullptr) host_.verbs->diagnose(cause);
}

void Image::serve_request() {
  std::optional<Received> received = Received::from(connection_.get());
  while (received && !received->broken && received->request.kind == Kind::nudge)
    received = Received::from(connection_.get());
  if (!received) return;
  if (received->broken) return watch_.reset();
  try {
    handle(*received);
  } catch (const Refusal& refusal) {
    if (!refusal.hint.empty()) explain(refusal.hint);
    reply(refusal.error);
  } catch (const MachineError& error) {
    spdlog::warn("{}: {}", host_.facts.host_name.data(), error.what());
    reply(ENOMEM);
  }
}

VerbsHost& Image::verbs() const {
  require(host_.verbs != nullptr, ENODEV);
  return *host_.verbs;
}

Process& Image::device() {
  return device_ ? *device_ : device_.emplace(verbs(), task_, memory_, task_.slot());
}

void Image::handle(Received& received) {
  const int number = received.request.number;
  switch (received.request.kind) {
    case Kind::rewrite:
      return send_plan(received);
    case Kind::spin:
      return reply_with(find_spin(received.body_as<std::uint64_t>()));
    case Kind::timer:
      return set_timer(received);
    case Kind::open:
      return reply(0, {}, device().open_file(number));
    case Kind::command: {
      const Process::Response response = device().run(number, received.body);
      return reply(0, response.bytes, response.descriptor, response.takes);
    }
    case Kind::close:
      device().close_file(number);
      break;
    case Kind::pinned:
      return reply_with(device().keys.first_pinned(received.body_as<channel::Pages>()));
    case Kind::move:
      device().follow(received.body_as<channel::Move>());
      break;
    case Kind::unpinned:
      return reply_with(device().keys.take_unpinned());
    case Kind::review:
      review_files();
      break;
    case Kind::refresh:
      if (host_.verbs != nullptr) host_.verbs->refresh_files();
      break;
    case Kind::tunables:
      verbs().refresh_tunables();
      break;
    case Kind::store:
      verbs().store(received.attached.get(), std::string(received.body.begin(), received.body.end()));
      break;
    case Kind::netlink:
      netlink_replies_.answer(verbs(), number, received.body, std::move(received.attached));
      break;
    case Kind::ethtool:
      run_ethtool(verbs(), memory_, received.body_as<std::uint64_t>());
      break;
    case Kind::backlog:
      return reply(0, {}, -1, backlog());
    case Kind::notice:
      task_.give_notice(explained(static_cast<channel::Notice>(number)));
      break;
    default:
      require(false);
  }
  reply(0);
}

void Image::send_plan(const Received& received) {
  const auto mapping = received.body_as<channel::Mapping>();
  const Plans::Plan& plan =
      received.attached ? ground_.plans.for_file(received.attached.get(), mapping) : ground_.plans.for_vdso();
  if (!plan.complete)
    task_.give_notice("has a call in " + plan.name + " that Weft could not rewrite, which keeps real time");
  if (plan.name.starts_with("libibverbs")) verbs_user_ = program_of(task_.id());
  reply(0, {}, plan.file.get());
}

plan::Spin Image::find_spin(std::uint64_t address) const {
  constexpr std::uint64_t reach = 128;
  std::array<std::uint8_t, 2 * reach> code{};
  // Zeros are instructions that write to memory, so what cannot be read is in no spin.
  memory_.read(address - reach, ByteSpan(code).first(reach));
  memory_.read(address, ByteSpan(code).last(reach));
  return spin_at(code, reach);
}

Time Image::backlog() const {
  Time longest{};
  for (const std::unique_ptr<Device>& each : verbs().devices())
    longest = std::max(longest, each->nic().host().backlog());
  return longest;
}

void Image::set_timer(Received& received) {
  auto request = received.body_as<channel::TimerCall>();
  if (request.thread != 0) request.thread = task_.thread_number(request.thread);
  const channel::TimerReply before =
      task_.timers().serve(request, std::move(received.attached), host_.facts, task_.now());
  page().has_timer_files = task_.timers().has_files();
  task_.publish_time();
  page().changed = true;
  reply_with(before);
}

void Image::review_files() {
  const std::set<FileIdentity> open = open_files_of(task_.id());
  task_.timers().keep_files(open);
  page().has_timer_files = task_.timers().has_files();
  if (device_) device_->keep_files(open);
}

void Image::ring(const channel::Doorbell& bell) {
  if (device_) device_->ring(bell.queue_pair, bell.posted);
}

void Image::sweep() {
  publish_prices();
  if (device_) device_->sweep();
  if (netlink_replies_.flush()) task_.note_event();
}

void Image::take_counts() {
  if (std::exchange(listens_, page().listens.load()) != listens_) ++host_.listens;
  const std::uint64_t before = std::exchange(tcp_bytes_, std::max(tcp_bytes_, page().tcp_bytes.load()));
  if (before == tcp_bytes_) return;
  host_.tcp_bytes += tcp_bytes_ - before;
  if (verbs_user_) host_.tcp_bytes_beside_verbs[*verbs_user_] += tcp_bytes_ - before;
}

}  // namespace weft
