#include "emul/boundary/supervisor.hpp"

#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "emul/boundary/image.hpp"
#include "emul/boundary/task.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

/// Posting a receive rings no doorbell, and reading an event makes no call, so devices are looked at this
/// often while anything happens.
constexpr Time sweep_interval = 1ms;

/// A pipe or a signal seldom passes between hosts, so only runs that must repeat look at every thread every
/// time.
constexpr Time lag_between_hosts = 50us;

/// A debugger that stops a thread for less, as strace does, takes no other process off the lab's clock.
constexpr auto shortest_hold = 100ms;

Time sweep_after(Time time) { return time == never ? never : (time / sweep_interval + 1) * sweep_interval; }

Descriptor listen_at(const std::string& path) {
  Descriptor listener(
      checked(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket"));
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path)
    throw MachineError(path + " is too long for a socket; set WEFT_RUNTIME_DIR to a shorter folder");
  path.copy(address.sun_path, path.size());
  checked(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "bind " + path);
  checked(chmod(path.c_str(), 0666), "open up " + path);  // to those who can reach its folder
  checked(listen(listener.get(), SOMAXCONN), "listen on " + path);
  return listener;
}

}  // namespace

Supervisor::Supervisor(Scheduler& scheduler, Reactor& reactor, const std::string& folder,
                       Standing::Rules rules)
    : ground_{scheduler, reactor},
      rules_(rules),
      listener_(listen_at(folder + channel::socket_name)),
      listening_(reactor.watch(listener_.get(), [this] { accept_caller(); })) {}

Supervisor::~Supervisor() = default;

TaskHost& Supervisor::add_host(TaskHost host) {
  const std::uint32_t number = host.number();
  return hosts_[number] = std::move(host);
}

Task* Supervisor::find(pid_t process) const {
  const auto found = std::ranges::find_if(
      tasks_, [process](const auto& task) { return task->id() == process && !task->has_ended(); });
  return found != tasks_.end() ? found->get() : nullptr;
}

void Supervisor::expect(pid_t process, channel::Hello identity) {
  const auto host = hosts_.find(identity.host);
  if (host == hosts_.end() || find(process) != nullptr) return;
  tasks_.push_back(std::make_unique<Task>(ground_, process, host->second, identity.slot));
  tasks_.back()->observe(WallClock::now());
  add_up();
}

void Supervisor::accept_caller() {
  Descriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!connection) return;
  const auto caller = callers_.insert(callers_.end(), {std::move(connection)});
  caller->watch = ground_.reactor.watch(caller->connection.get(), [this, caller] { hear_hello(caller); });
}

void Supervisor::hear_hello(std::list<Caller>::iterator caller) {
  std::optional<Received> received = Received::from(caller->connection.get());
  if (!received) return;
  Descriptor connection = std::move(caller->connection);
  callers_.erase(caller);
  ucred peer{};
  socklen_t size = sizeof peer;
  if (received->body.size() != sizeof(channel::Hello) ||
      getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
    return;
  auto identity = received->body_as<channel::Hello>();
  if (const Task* known = find(peer.pid); known != nullptr && identity.host == 0)
    identity = {known->host().number(), known->slot()};
  const std::uint64_t network = network_namespace_of(peer.pid);
  for (const auto& [number, host] : hosts_) {
    if (network != 0 && host.network_namespace == network) identity.host = number;
  }
  expect(peer.pid, identity);
  Task* task = find(peer.pid);
  if (task == nullptr || !hosts_.contains(identity.host)) return;
  if (received->request.kind == channel::Request::Kind::exec) {
    task->announce_exec(received->request.number);
    return void(send_reply(connection.get(), 0));
  }
  try {
    task->begin_image(std::move(connection), std::move(received->attached), hosts_.at(identity.host),
                      identity.slot);
  } catch (const MachineError& error) {
    spdlog::warn("{}: {}", task->host().facts.host_name.data(), error.what());
  }
}

void Supervisor::stir(TaskHost& host) {
  ground_.bring_news(host);
  ground_.scheduler.interrupt();
}

void Supervisor::add_up() {
  standing_ = {};
  for (const std::unique_ptr<Task>& task : tasks_) standing_.add(task->standing());
}

void Supervisor::observe(WallClock::time_point wall) {
  for (const std::unique_ptr<Task>& task : tasks_) task->observe(wall);
  for (const ThreadProgress& progress : ground_.progress) {
    for (const std::unique_ptr<Task>& task : tasks_) task->note_progress(progress);
  }
  ground_.progress.clear();
  std::erase_if(tasks_, [](const std::unique_ptr<Task>& task) { return task->has_ended(); });
  add_up();
}

// The kernel marks a thread as awake within the call that wakes it, and has a frame in the engine's ring by
// the end of the call that sends it. So after one look at each, nothing is on its way.
void Supervisor::settle(WallClock::time_point wall) {
  const Time now = ground_.scheduler.now();
  const bool stirred = !ground_.stirred_hosts.empty();
  if (stirred) {
    ground_.reactor.poll();
    next_full_settling_ = std::min(next_full_settling_, rules_.lockstep ? now : now + lag_between_hosts);
  }
  const bool everywhere = next_full_settling_ <= now;
  if (everywhere) next_full_settling_ = never;
  for (const std::unique_ptr<Task>& task : tasks_) task->settle(wall, everywhere);
  for (TaskHost* host : ground_.stirred_hosts)
    host->stirred = host->has_news = host->has_terminal_text = false;
  ground_.stirred_hosts.clear();
  stirred ? observe(wall) : add_up();
}

bool Supervisor::do_what_is_due(WallClock::time_point wall) {
  const Time now = ground_.scheduler.now();
  // The fabric's events come first among those of one instant.
  if (ground_.scheduler.next_time() <= now) return false;
  bool done = next_sweep_ <= now;
  if (done) next_sweep_ = never;
  for (const std::unique_ptr<Task>& task : tasks_) {
    if (done && task->image() != nullptr) task->image()->sweep();
  }
  for (const std::unique_ptr<Task>& task : tasks_) done = task->do_what_is_due(wall) || done;
  return done;
}

void Supervisor::serve(WallClock::time_point wall) {
  observe(wall);
  if (std::ranges::any_of(tasks_, [](const auto& task) { return task->debugger().has_value(); })) {
    go_on_beside_debugger(wall);
  } else if (!std::exchange(held_, false)) {
    last_free_ = wall;
  }
  while (may_act()) {
    settle(wall);
    if (!ground_.stirred_hosts.empty()) continue;
    if (!may_act() || !do_what_is_due(wall)) break;
    observe(wall);
  }
}

bool Supervisor::give_turns() {
  const Time now = ground_.scheduler.now();
  bool given = false;
  while (standing_.due <= now && standing_.has_seat(rules_) && ground_.scheduler.next_time() > now) {
    Task* first = nullptr;
    for (const std::unique_ptr<Task>& task : tasks_) {
      if (task->next_turn().due > now || !standing_.has_seat(rules_, task->host().number()) ||
          task->waits_for_company())
        continue;
      if (first == nullptr || task->next_turn() < first->next_turn()) first = task.get();
    }
    if (first == nullptr) break;
    first->give_turn(WallClock::now());
    add_up();
    next_sweep_ = std::min(next_sweep_, sweep_after(now));
    given = true;
  }
  if (!tasks_.empty() && may_act())
    next_sweep_ = std::min(next_sweep_, sweep_after(ground_.scheduler.next_time()));
  return given;
}

Time Supervisor::reach() const {
  return std::min({next_sweep_, next_full_settling_, standing_.reach(rules_, ground_.scheduler.now())});
}

bool Supervisor::any_resting() const {
  return std::ranges::any_of(tasks_, [](const auto& task) { return task->is_resting(); });
}

bool Supervisor::kernels_are_busy() const {
  std::set<std::uint64_t> asked;
  return std::ranges::any_of(tasks_, [&asked](const auto& task) {
    if (task->image() != nullptr && (task->page().kernel_requests > 0 || task->page().uses_hardware))
      return true;
    return asked.insert(task->host().network_namespace).second && network_is_busy(task->id());
  });
}

// A debugger must run while its program is stopped, and in the end so must whatever it starts.
void Supervisor::go_on_beside_debugger(WallClock::time_point wall) {
  go_on_alone(wall, [&](const Task& task) {
    if (wall - last_free_ > shortest_hold) return task.image() == nullptr || !task.image()->has_device();
    return std::ranges::any_of(tasks_, [&task](const auto& other) { return other->debugger() == task.id(); });
  });
}

void Supervisor::go_on_alone(WallClock::time_point wall, const std::function<bool(const Task&)>& may) {
  settle(wall);
  for (const std::unique_ptr<Task>& task : tasks_) {
    if (task->debugger() || !may(*task)) continue;
    task->go_on_alone(last_free_, wall);
    task->do_what_is_due(wall);
    if (task->next_turn().due <= ground_.scheduler.now()) task->give_turn(wall);
  }
  add_up();
}

void Supervisor::go_on_while_held() {
  held_ = true;
  go_on_alone(WallClock::now(), [](const Task&) { return true; });
  sleep(tasks_.empty() ? 20ms : 2ms);
}

void Supervisor::publish_time() const {
  for (const std::unique_ptr<Task>& task : tasks_) task->publish_time();
}

void Supervisor::sleep(WallClock::duration limit) {
  const WallClock::time_point wall = WallClock::now();
  bool changed = false;
  // A process that changes its page after this sees the flag, and one that did so before is seen here.
  for (const std::unique_ptr<Task>& task : tasks_) {
    if (task->next_look() < wall + limit) limit = task->next_look() - wall;
    if (task->image() == nullptr) continue;
    task->page().engine_asleep = true;
    changed = changed || task->page().changed;
  }
  changed || limit <= 0s ? ground_.reactor.poll() : ground_.reactor.wait(limit);
  for (const std::unique_ptr<Task>& task : tasks_) {
    if (task->image() != nullptr) task->page().engine_asleep = false;
  }
}

}  // namespace weft
