#include "emul/engine/programs.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>

#include "emul/report/escape.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_wait_for_listener = 10s;
/// If no program has the device open this long after the last one started, none is going to.
constexpr auto wait_for_rdma = 500ms;
/// How long `start_together` waits for a client that sends nothing.
constexpr auto longest_wait_for_clients = 10s;
constexpr auto grace_to_end = 1500ms;
constexpr auto grace_to_stop = 1s;

}  // namespace

Programs::Programs(const Lab& lab, Hosts& hosts, Reactor& reactor, Listener printed)
    : lab_(lab),
      hosts_(hosts),
      reactor_(reactor),
      printed_(std::move(printed)),
      results_(lab.programs.size()),
      child_ended_(reactor.on_signals({SIGCHLD}, [this](int) {
        for (const std::unique_ptr<Program>& program : running_) program->reap();
      })) {
  for (const ProgramSpec& spec : lab.programs) {
    slots_.push_back(next_slot(spec.host));
    if (VerbsHost* verbs = hosts.verbs(spec.host)) {
      verbs->name_slot(slots_.back(), spec.name);
      verbs->hold_sends(lab.start_together);
    } else {
      on_kernel_ = true;
    }
    if (hosts.guest(spec.host) != nullptr) slowness_ = 6;
  }
}

std::uint64_t Programs::listens_on(NodeId host) {
  if (const Guest* guest = hosts_.guest(host)) {
    guests_listeners_[host].merge(guest->listeners());
    return guests_listeners_[host].size();
  }
  VerbsHost* verbs = hosts_.verbs(host);
  return hosts_.listens(host) + (verbs != nullptr ? verbs->ports().listeners_so_far() : 0);
}

bool Programs::last_is_listening(WallClock::time_point now) {
  // A subnet manager listens on no port. It is ready when the subnet is.
  if (!running_.back()->running() || listens_on(lab_.programs[running_.size() - 1].host) > known_listens_ ||
      (!ports_were_active_ && hosts_.ports_active()))
    return true;
  if (now - last_start_ < slowness_ * longest_wait_for_listener) return false;
  spdlog::warn("{} is a server but does not listen; going on without waiting for it",
               lab_.programs[running_.size() - 1].name);
  return true;
}

void Programs::advance(WallClock::time_point now, Time lab_time) {
  hosts_ready_ = hosts_ready_ || (hosts_.ready() && (lab_.subnet.managers.empty() || hosts_.ports_active() ||
                                                     now - last_start_ > longest_wait_for_listener));
  while (hosts_ready_ && !all_started()) {
    if (awaiting_listener_ && !last_is_listening(now)) break;
    awaiting_listener_ = false;
    const std::size_t index = running_.size();
    if (index == lab_.programs.size()) break;
    const ProgramSpec& spec = lab_.programs[index];
    spdlog::info("starting {} on {}: {}", spec.name, lab_.topology.name(spec.host), printable_line(spec.run));
    known_listens_ = listens_on(spec.host);
    ports_were_active_ = hosts_.ports_active();
    running_.push_back(std::make_unique<Program>(spec.run, hosts_.entrance(spec.host, slots_[index]),
                                                 reactor_, results_[index],
                                                 [this, index] { printed_(index, results_[index]); }));
    hosts_.expect(running_.back()->process(), spec.host, slots_[index]);
    awaiting_listener_ = spec.server;
    no_rdma_at_ = lab_time + wait_for_rdma;
    now = last_start_ = WallClock::now();
  }
  if (lab_time >= no_rdma_at_) no_rdma_at_ = never;
  if (underway_ || !ready_to_send(now)) return;
  underway_ = true;
  for (VerbsHost* verbs : hosts_.built_in()) verbs->hold_sends(false);
}

bool Programs::ready_to_send(WallClock::time_point now) {
  const std::vector<VerbsHost*>& all = hosts_.built_in();
  if (!hosts_.any_kernel_has_sent() && std::none_of(all.begin(), all.end(), [](const VerbsHost* verbs) {
        return !verbs->senders().empty();
      })) {
    const bool opened = on_kernel_ || std::any_of(all.begin(), all.end(), [](const VerbsHost* verbs) {
                          return !verbs->processes().empty();
                        });
    const bool goes_without =
        !on_kernel_ && ((!opened && no_rdma_at_ == never) || hosts_.any_has_sent_ip_data(opened));
    return all_started() && (running_.empty() || clients_ended() || goes_without);
  }
  if (!lab_.start_together) return true;
  if (!all_started()) return false;
  if (!first_ready_) first_ready_ = now;
  for (std::size_t i = 0; i < running_.size(); ++i) {
    const ProgramSpec& spec = lab_.programs[i];
    const VerbsHost* verbs = hosts_.verbs(spec.host);
    if (spec.server || !running_[i]->running() || verbs == nullptr || verbs->senders().contains(slots_[i]))
      continue;
    if (now - *first_ready_ < longest_wait_for_clients) return false;
    spdlog::warn("{} has sent nothing; the other programs start without it", spec.name);
  }
  return true;
}

bool Programs::clients_ended() const {
  for (std::size_t i = 0; i < running_.size(); ++i) {
    if (!lab_.programs[i].server && running_[i]->running()) return false;
  }
  return all_started();
}

bool Programs::all_caught(const DeadlockWatch& deadlocks) const {
  for (std::size_t i = 0; i < running_.size(); ++i) {
    if (!lab_.programs[i].server && running_[i]->running() && !deadlocks.has_caught(lab_.programs[i].name))
      return false;
  }
  return all_started();
}

bool Programs::wind_up(WallClock::time_point now) {
  if (!winding_up_since_) winding_up_since_ = now;
  for (std::size_t i = 0; i < running_.size(); ++i) {
    if (now - *winding_up_since_ > slowness_ * (grace_to_end + grace_to_stop)) {
      running_[i]->kill();
    } else if (now - *winding_up_since_ > slowness_ * grace_to_end && !results_[i].stopped) {
      running_[i]->stop();
    }
  }
  return std::none_of(running_.begin(), running_.end(),
                      [](const std::unique_ptr<Program>& program) { return program->running(); });
}

void Programs::kill_all() {
  for (const std::unique_ptr<Program>& program : running_) program->kill();
}

}  // namespace weft
