#include "emul/lab/emulation.hpp"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

/// What needs the whole fabric is done at multiples of this.
constexpr Time epoch = std::chrono::microseconds(4);

}  // namespace

const char* to_string(Ending ending) {
  constexpr std::array names{"running", "finished", "duration",    "deadlock",
                             "stalled", "timeout",  "interrupted", "stopped"};
  return names.at(static_cast<std::size_t>(ending));
}

std::string why_in_strict_order(const Lab& lab) {
  if (lab.addressed) return "a lab with its own addresses runs on one thread";
  return lab.jobs.empty() ? "" : "a lab with jobs runs on one thread";
}

Emulation::Emulation(const Lab& lab, BufferSource& buffers, Sharing sharing)
    : lab_(lab),
      time_(lab.topology, lab.seed, buffers, why_in_strict_order(lab).empty() ? sharing : Sharing{}),
      fabric_(lab, time_),
      clock_(world().scheduler, lab.topology.node_count()),
      job_world_{fabric_, clock_, streams_},
      other_start_timer_(clock_,
                         [this] {
                           other_starts_.erase(other_starts_.begin());
                           fast_forward_->disturb();
                           if (!other_starts_.empty()) other_start_timer_.arm(*other_starts_.begin());
                         }),
      event_timer_(clock_, [this] { apply_due_events(); }),
      reroute_timer_(clock_,
                     [this] {
                       fabric_.reroute();
                       if (fast_forward_) fast_forward_->disturb();
                     }),
      deadlock_watch_(fabric_),
      stall_watch_(lab, fabric_, flows_, collectives_, jobs_, job_world_),
      look_timer_(clock_, [] {}) {
  if (lab.fast_forward && !lab.jobs.empty() && !lab.has_endpoint(Endpoint::external))
    job_world_.fast_forward = &fast_forward_.emplace(fabric_, clock_, [this] { return carries_only_jobs(); });
  add_traffic(lab);
}

// Programs can send at any time.
bool Emulation::carries_only_jobs() {
  const auto is_busy = [](const Flow& flow) { return flow.started_at() && !flow.completed_at(); };
  const auto is_running = [this](const Collective& each) {
    return each.started_at() <= now() && !has_finished(each);
  };
  while (flows_completed_ < flows_.size() && flows_[flows_completed_].completed_at()) ++flows_completed_;
  return lab_.programs.empty() && !fabric_.nic(0).host().has_stack() && job_world_.reductions == 0 &&
         std::ranges::none_of(collectives_, is_running) &&
         std::none_of(flows_.begin() + static_cast<std::ptrdiff_t>(flows_completed_), flows_.end(), is_busy);
}

void Emulation::expect_other_traffic(Time at) {
  if (!fast_forward_) return;
  other_starts_.insert(at);
  other_start_timer_.arm(*other_starts_.begin());
}

void Emulation::note_change() {
  if (fast_forward_) fast_forward_->disturb();
  timeline_.on_change(fabric_, flows_);
}

std::vector<std::string> Emulation::stop_flows(const std::string& name) {
  std::vector<std::string> stopped;
  for (Flow& flow : flows_) {
    if (flow.completed_at() || (!name.empty() && flow.spec().name != name && flow.spec().group != name))
      continue;
    flow.stop();
    stopped.push_back(flow.spec().name);
  }
  return stopped;
}

void Emulation::add_traffic(const Lab& traffic) {
  for (const FlowSpec& spec : traffic.flows) {
    Flow& flow = flows_.emplace_back(spec, streams_, fabric_.nic(spec.from), fabric_.nic(spec.to));
    if (begun()) flow.schedule(now());
    if (begun()) expect_other_traffic(now() + spec.start);
    for (const auto& stream : flow.streams()) {
      fabric_.pin(stream->keys().first, spec.path);
      fabric_.pin(stream->keys().second, spec.ack_path);
    }
    has_datagrams_ = has_datagrams_ || spec.transport == Transport::ud;
    last_start_ = std::max(last_start_, spec.start);
  }
  for (const CollectiveSpec& spec : traffic.collectives) {
    std::vector<Nic*> nics;
    nics.reserve(spec.ranks.size());
    for (const NodeId host : spec.ranks) nics.push_back(&fabric_.nic(host));
    Collective& collective = collectives_.emplace_back(spec, streams_, nics);
    if (begun()) collective.schedule(now());
    if (begun()) expect_other_traffic(now() + spec.common.start);
    last_start_ = std::max(last_start_, spec.common.start);
  }
  for (const JobSpec& spec : traffic.jobs) {
    job_world_.nvlink_free_at.resize(lab_.topology.machine_count() * Topology::max_nics);
    Job& job = jobs_.emplace_back(job_world_, spec);
    if (begun()) job.schedule(now());
    last_start_ = std::max(last_start_, spec.common.start);
  }
}

bool Emulation::can_begin() const {
  if (fabric_.network() != nullptr) return fabric_.network()->settled();
  const Subnet* subnet = fabric_.subnet();
  return subnet == nullptr || (flows_.empty() && collectives_.empty() && jobs_.empty()) ||
         (subnet->hosts_active() && (subnet->managers().empty() || subnet->settled()));
}

bool Emulation::has_finished(const Collective& collective) const {
  for (std::size_t rank = 0; rank < collective.spec().ranks.size(); ++rank) {
    if (time_.runs(collective.spec().ranks[rank]) && !collective.has_finished(rank)) return false;
  }
  return true;
}

void Emulation::start_managers(std::optional<NodeId> only_on) {
  if (std::exchange(managers_started_, true)) return;
  if (fabric_.network() != nullptr) return fabric_.network()->start(only_on);
  for (const NodeId node : lab_.subnet.managers) {
    if (only_on.value_or(node) == node) fabric_.subnet()->set_manager(node, true);
  }
}

void Emulation::boot() {
  constexpr Time longest = std::chrono::minutes(1);
  if (managers_started_ || (lab_.subnet.managers.empty() && !lab_.addressed)) return;
  start_managers();
  while (!(lab_.addressed ? fabric_.network()->settled() : fabric_.subnet()->settled()) && now() < longest)
    time_.run_until(time_.next_time() + epoch);
  // The last credits are still on their way.
  while (time_.packets_in_use() > 0 && now() < longest) time_.run_until(time_.next_time());
}

void Emulation::begin() {
  origin_ = now();
  // Bringing a large subnet up can take more bytes than a short run sends.
  if (now() > Time{}) {
    for (const auto& link : fabric_.topology().links()) {
      for (const PortId end : link.ends) {
        if (time_.runs(end.node)) fabric_.port(end).statistics().restart_timing();
      }
    }
  }
  for (Flow& flow : flows_) flow.schedule(now());
  for (Collective& collective : collectives_) collective.schedule(now());
  for (Job& job : jobs_) job.schedule(now());
  for (const Flow& flow : flows_) expect_other_traffic(now() + flow.spec().start);
  for (const Collective& collective : collectives_) expect_other_traffic(collective.started_at());
  if (!lab_.duration) stall_watch_.begin();
  apply_due_events();
  end_epoch();
}

void Emulation::apply_due_events() {
  for (; next_event_ < lab_.events.size(); ++next_event_) {
    const EventSpec& event = lab_.events[next_event_];
    if (origin() + event.at > now()) return event_timer_.arm(origin() + event.at);
    for (const std::uint32_t link : event.links)
      fabric_.set_link(link, event.kind == EventSpec::Kind::link_up);
    if (event.kind == EventSpec::Kind::manager_down || event.kind == EventSpec::Kind::manager_up) {
      fabric_.subnet()->set_manager(event.manager, event.kind == EventSpec::Kind::manager_up);
    } else if (event.links.empty()) {
      fabric_.apply(event);
    } else if (!reroute_timer_.armed()) {
      reroute_timer_.arm(now() + fabric_.settings().routing.reconverge);
    }
    note_change();
  }
}

void Emulation::change(const Edit& edit) {
  fabric_.apply(edit, std::span(lab_.events).subspan(next_event_));
  note_change();
}

bool Emulation::locked_for_good() const {
  if (!deadlock_watch_.active() || lab_.duration || next_event_ < lab_.events.size() ||
      now() < origin() + last_start_)
    return false;
  for (const Deadlock& deadlock : deadlock_watch_.deadlocks()) {
    for (const Deadlock::Step& step : deadlock.cycle) {
      const WatchdogConfig& watchdog = fabric_.port(step.lane.port).flow_control().pause().config().watchdog;
      const bool to_come = watchdog.action != WatchdogAction::alert || now() <= deadlock.at + watchdog.detect;
      const bool expires = lab_.infiniband && fabric_.port(step.lane.port).subnet().lifetime != never;
      if (!deadlock.cleared_at && (expires || (!lab_.infiniband && watchdog.enabled && to_come)))
        return false;
    }
  }
  // A change may have freed it already, with the resume still to be sent.
  return lab_.events.empty() || now() > origin() + lab_.events.back().at + std::chrono::milliseconds(1);
}

bool Emulation::all_work_done() {
  while (flows_completed_ < flows_.size() &&
         (flows_[flows_completed_].completed_at() || !time_.runs(flows_[flows_completed_].spec().from)))
    ++flows_completed_;
  const auto finished = [this](const Collective& collective) { return has_finished(collective); };

  return time_.ranks().all(flows_completed_ == flows_.size() && std::ranges::all_of(collectives_, finished) &&
                           std::ranges::all_of(jobs_, &Job::has_finished));
}

void Emulation::end_epoch() {
  const auto deadlocks = [this] {
    return std::pair(deadlock_watch_.deadlocks().size(), deadlock_watch_.active());
  };
  const auto before = deadlocks();
  deadlock_watch_.on_epoch();
  if (deadlocks() != before) timeline_.on_change(fabric_, flows_);
  look_timer_.arm(deadlock_watch_.next_look() == never
                      ? never
                      : std::max(deadlock_watch_.next_look(), epoch_end_ + epoch));
  if (begun() && keeps_timeline_) timeline_.on_epoch(fabric_, flows_);
  if (!begun() || traffic_ending_ != Ending::running) return;

  const auto is_over = [this](const Flow& flow) {
    return flow.completed_at() || deadlock_watch_.has_caught(flow.spec().name);
  };
  const auto finished_or_caught = [this](const Collective& collective) {
    return has_finished(collective) || deadlock_watch_.has_caught(collective.spec().common.name);
  };
  // Datagrams count as sent before they have arrived.
  if (all_work_done() && (!has_datagrams_ || time_.packets_in_use() == 0)) {
    traffic_ending_ = Ending::finished;
  } else if (locked_for_good() && std::ranges::all_of(collectives_, finished_or_caught) &&
             std::ranges::all_of(jobs_,
                                 [this](const Job& job) {
                                   return job.has_finished() ||
                                          deadlock_watch_.has_caught(job.spec().common.name);
                                 }) &&
             std::all_of(flows_.begin() + static_cast<std::ptrdiff_t>(flows_completed_), flows_.end(),
                         is_over)) {
    traffic_ending_ = Ending::deadlock;
  } else if (stall_watch_.has_stalled()) {
    traffic_ending_ = deadlock_watch_.active() ? Ending::deadlock : Ending::stalled;
  }
}

// A valley that is taken in an epoch's last link delay is heeded only once that delay has passed.
void Emulation::skip_quiet_epochs(Time limit, std::uint64_t last_event) {
  if (keeps_timeline_ || !begun() || traffic_ending_ != Ending::running) return;
  while (epoch_end_ <= limit - epoch && epoch_end_ < stall_watch_.next_look() &&
         time_.events_run() < last_event) {
    const std::optional<Time> settled = time_.run_hosts(epoch_end_);
    if (!settled || time_.first_valley() <= *settled || all_work_done() || time_.next_time() > epoch_end_)
      return;
    epoch_end_ += epoch;
  }
}

bool Emulation::run_due(Time limit, std::uint64_t budget) {
  const std::uint64_t last = time_.events_run() + budget;
  const Ending before = traffic_ending_;
  for (std::uint64_t done = last - budget; done < last; done = time_.events_run()) {
    skip_quiet_epochs(limit, last);
    if (!time_.run_due(std::min(limit, epoch_end_), last - done)) break;
    if (time_.next_time() > epoch_end_ && std::exchange(last_epoch_, time_.events_run()) != last_epoch_)
      end_epoch();
    const Time next = time_.next_time();
    if (traffic_ending_ != before) return false;
    if (next > limit || next == never) return true;
    epoch_end_ = (next + epoch - Time(1)) / epoch * epoch;
  }
  return false;
}

Ending Emulation::run_freely(std::uint64_t budget) {
  if (!begun()) {
    boot();
    time_.spread();
    begin();
  }
  if (traffic_ending_ != Ending::running || !run_due(deadline(), budget)) return traffic_ending_;
  if (deadline() == never) return Ending::stalled;
  time_.run_until(deadline());
  return Ending::duration;
}

double Emulation::share_done() const {
  const double by_time = lab_.duration && begun() ? to_us(now() - origin()) / to_us(*lab_.duration) : 0;
  double by_work = 1;
  double delivered = 0;
  double wanted = 0;
  for (const Flow& flow : flows_) {
    const FlowSpec& spec = flow.spec();
    if (!spec.size) by_work = std::min(by_work, spec.stop ? to_us(now() - origin()) / to_us(*spec.stop) : 0);
    if (!spec.size || !time_.runs(spec.to)) continue;
    delivered += static_cast<double>(flow.bytes_delivered());
    wanted += static_cast<double>(*spec.size);
  }
  if (wanted > 0) by_work = std::min(by_work, delivered / wanted);
  for (const Collective& collective : collectives_)
    by_work = std::min(by_work, static_cast<double>(collective.progress(0).steps) / collective.spec().steps);
  for (const Job& job : jobs_) by_work = std::min(by_work, job.share_done());
  return std::max(by_time, flows_.empty() && collectives_.empty() && jobs_.empty() ? 0 : by_work);
}

// What another rank runs has stayed at zero here, so sums give the whole.
void Emulation::collect() {
  Ranks& ranks = time_.ranks();
  if (ranks.count() == 1) return;
  if (keeps_timeline_) timeline_.collect(fabric_, flows_);
  const auto sum = [&ranks](auto& records) {
    ranks.combine({reinterpret_cast<std::int64_t*>(records.data()),
                   records.size() * sizeof records[0] / sizeof(std::int64_t)},
                  Ranks::Combination::sum);
  };
  std::vector<Flow::Record> records;
  for (const Flow& flow : flows_) records.push_back(flow.record());
  sum(records);
  for (std::size_t i = 0; i < flows_.size(); ++i) flows_[i].adopt(records[i]);
  for (Collective& collective : collectives_) {
    std::vector<Collective::Progress> progress;
    for (std::size_t rank = 0; rank < collective.spec().ranks.size(); ++rank)
      progress.push_back(collective.progress(rank));
    sum(progress);
    collective.adopt(std::move(progress));
  }
}

}  // namespace weft
