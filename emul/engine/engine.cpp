#include "emul/engine/engine.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>

#include "control/lab/quantity.hpp"
#include "control/topology/names.hpp"
#include "emul/engine/elastic_pace.hpp"
#include "emul/engine/real_pace.hpp"
#include "emul/engine/terminal.hpp"
#include "emul/host/kernel_rxe.hpp"
#include "emul/report/busy_ports.hpp"
#include "emul/report/job_results.hpp"
#include "emul/report/junit.hpp"
#include "emul/report/live_views.hpp"
#include "emul/report/picture.hpp"
#include "emul/report/results.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

/// With room for timers before picoseconds overflow.
constexpr Time end_of_time = std::chrono::days(100);
constexpr std::uint64_t events_between_polls = 400'000;

/// Each host, program and capture takes a few descriptors.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &limit);
}

bool has_real_peers(const Lab& lab) {
  return lab.has_endpoint(Endpoint::rxe) || lab.has_endpoint(Endpoint::rxe_vm) ||
         lab.has_endpoint(Endpoint::external);
}

bool needs_real_pace(const Lab& lab) { return lab.slowdown > 1 || has_real_peers(lab); }

bool needs_namespaces(const Lab& lab) {
  const std::vector<LinkSpec>& links = lab.topology.links();
  return has_real_peers(lab) ||
         std::any_of(links.begin(), links.end(), [](const LinkSpec& link) { return link.config.on_veth; });
}

bool needs_hosts(const Lab& lab) {
  return !lab.programs.empty() || needs_real_pace(lab) || needs_namespaces(lab);
}

/// Windows as short as a very short link would hold one event each.
bool has_short_link(const Lab& lab) { return lab.look_ahead().least() < 10ns; }

double seconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

std::string why_unshareable(const Lab& lab, const EngineOptions& options) {
  if (needs_hosts(lab)) return "only built-in traffic can be shared out";
  if (std::string cause = why_in_strict_order(lab); !cause.empty()) return cause;
  if (has_short_link(lab)) return "a link's delay is under 10 ns, which leaves no room to work ahead";
  return options.captures.empty() ? "" : "captures are written by one thread";
}

Engine::Engine(const Lab& lab, EngineOptions options)
    : lab_(lab),
      options_(std::move(options)),
      next_progress_(isatty(STDERR_FILENO) != 0 && !options_.stay_up ? started_ + 1s
                                                                     : WallClock::time_point::max()),
      junit_(options_.ranks->own() == 0 ? options_.junit : ""),
      registration_(sanitised_name(lab.name), options_.stay_up && !options_.standalone
                                                  ? Registration::IfTaken::fail
                                                  : Registration::IfTaken::add_number) {
  // First, so that whoever finds the lab while it starts waits for an answer. No one rank could give it.
  if (options_.ranks->count() == 1)
    control_ = reactor_.serve(RunningLab{name(), registration_.folder()}.control_socket(),
                              [this](const std::string& line) { return answer(line); });
  raise_descriptor_limit();
  signal(SIGPIPE, SIG_IGN);
  if (!options_.out.empty() && options_.ranks->own() == 0)
    recorders_.push_back(std::make_unique<Recorder>(options_.out, lab, options_.captures, options_.junit));
  if (options_.standalone) {
    start_standalone(*options_.standalone);
  } else if (options_.stay_up || needs_hosts(lab)) {
    start_with_hosts();
  } else {
    start_emulation();
  }
  spdlog::info("{} is ready", name());
}

Engine::~Engine() = default;

Sharing Engine::choose_sharing() const {
  return {dpdk_ || has_short_link(lab_) ? 0 : options_.threads, options_.ranks};
}

void Engine::start_again_alone() {
  const bool first = options_.ranks->own() == 0;
  options_.ranks = &Ranks::alone();
  if (!first) {
    emulation_.reset();
    ending_ = Ending::stopped;
    return;
  }
  spdlog::warn(
      "the traffic's paths form a cycle that could deadlock, and finding that takes one process; starting "
      "again on the first rank");
  start_emulation();
}

void Engine::start_emulation() {
  const Ending signalled = options_.standalone ? Ending::stopped : Ending::interrupted;
  signals_ = reactor_.on_signals({SIGINT, SIGTERM, SIGHUP}, [this, signalled](int) { ending_ = signalled; });
  emulation_.reset();
  emulation_ = std::make_unique<Emulation>(lab_, dpdk_ ? *dpdk_ : heap_buffers(), choose_sharing());
  if (!options_.out.empty() || dpdk_) emulation_->keep_timeline();
  if (!recorders_.empty()) recorders_.front()->start_captures(emulation_->fabric());
  if (dpdk_) wires_.emplace(emulation_->fabric(), drivers_.emplace(*dpdk_), reactor_);
}

void Engine::start_with_hosts() {
  // These need the user's own namespaces.
  if (lab_.has_endpoint(Endpoint::rxe)) require_kernel_rxe();
  const std::string guest_image = lab_.has_endpoint(Endpoint::rxe_vm) ? prepare_guest_image() : "";
  ExternalSockets sockets(lab_);

  if (const std::string obstacle = Isolation::obstacle(); obstacle.empty()) {
    isolation_.emplace();
  } else if (needs_namespaces(lab_)) {
    throw MachineError(obstacle);
  } else {
    spdlog::warn(
        "hosts cannot have namespaces here, so their TCP goes over loopback; RDMA still crosses the fabric. "
        "See 'weft doctor'");
  }
  dpdk_.emplace();
  start_emulation();
  wires_->lay_veths();
  wires_->attach(std::move(sockets));
  // Real ports answer in real time, so their managers cannot run ahead.
  has_real_peers(lab_) && !lab_.addressed ? emulation_->start_managers() : emulation_->boot();
  hosts_.emplace(emulation_->fabric(), emulation_->world().scheduler, isolation_ ? &*isolation_ : nullptr,
                 *drivers_, reactor_, registration_, guest_image, needs_real_pace(lab_),
                 [this](const Edit& edit) { change(edit); });
  programs_.emplace(lab_, *hosts_, reactor_, [this](std::size_t index, const ProgramResult& so_far) {
    if (!recorders_.empty()) recorders_.front()->follow_output(index, so_far);
  });
  if (needs_real_pace(lab_)) {
    pace_ = std::make_unique<RealPace>(*emulation_, &*hosts_, *wires_, reactor_, lab_.slowdown, false);
  } else {
    pace_ = std::make_unique<ElasticPace>(*emulation_, *hosts_, reactor_);
  }
}

void Engine::start_standalone(const StandaloneSwitch& standalone) {
  dpdk_.emplace(standalone.eal_arguments);
  start_emulation();
  wires_->attach(standalone);
  emulation_->start_managers(standalone.node);
  wires_->inspect();
  emulation_->begin();
  pace_ = std::make_unique<RealPace>(*emulation_, nullptr, *wires_, reactor_, lab_.slowdown,
                                     standalone.never_sleep);
}

Json Engine::pace_report() const { return pace_ ? pace_->report() : Json{{"pace", "free"}}; }

void Engine::start() {
  while (ending_ == Ending::running && programs_ && !programs_->all_started()) step();
}

RunResults Engine::run(Detail detail) {
  while (ending_ == Ending::running) step();
  if (next_progress_ != WallClock::time_point::max()) erase_line();
  if (!emulation_) return {};
  emulation_->collect();
  events_run_ = emulation_->fabric().time().events_run();
  if (programs_) programs_->kill_all();
  spdlog::info("ended at {} of fabric time: {}", format_time(emulation_->now()), to_string(ending_));
  return results(recorders_.empty() ? detail : Detail::full);
}

void Engine::step() {
  if (!options_.captures.empty() && WallClock::now() >= next_flush_) {
    next_flush_ = WallClock::now() + 50ms;
    recorders_.front()->flush_captures();
  }
  if (options_.standalone) {
    pace_->listen(WallClock::now());
    if (emulation_->now() >= end_of_time) ending_ = Ending::duration;
    if (ending_ == Ending::running) pace_->step(end_of_time, 100ms);
    return;
  }
  hosts_ ? step_with_hosts() : step_freely();
  const WallClock::time_point now = WallClock::now();
  if (ending_ == Ending::running && options_.timeout && now - started_ > *options_.timeout)
    ending_ = Ending::timeout;
  // A signal or a timeout reaches each rank at its own time.
  ending_ = static_cast<Ending>(options_.ranks->greatest(static_cast<std::int64_t>(ending_)));
  if (now >= next_progress_ && emulation_) show_progress(now);
}

void Engine::step_freely() {
  try {
    ending_ = emulation_->run_freely(events_between_polls);
  } catch (const NeedsOneRank&) {
    start_again_alone();
  }
  if (ending_ == Ending::running) reactor_.poll();
}

void Engine::step_with_hosts() {
  const WallClock::time_point now = WallClock::now();
  pace_->listen(now);
  Supervisor& supervisor = hosts_->supervisor();
  if (supervisor.may_act()) programs_->advance(now, emulation_->now());
  // Built-in traffic waits for the subnet while anything could still bring that up.
  const bool may_wait = options_.stay_up || !programs_->clients_ended() || now - started_ < 30s;
  if (!emulation_->begun() && programs_->underway() && (emulation_->can_begin() || !may_wait))
    emulation_->begin();
  const Time deadline = options_.stay_up ? end_of_time : std::min(end_of_time, emulation_->deadline());
  if (ending_ != Ending::running) return;
  if (emulation_->now() >= deadline) {
    ending_ = Ending::duration;
  } else if (!options_.stay_up && emulation_->traffic_ending() != Ending::running &&
             emulation_->locked_for_good() && programs_->all_caught(emulation_->deadlock_watch())) {
    ending_ = Ending::deadlock;
  } else if (!options_.stay_up && programs_->clients_ended() &&
             emulation_->traffic_ending() != Ending::running && programs_->wind_up(now)) {
    ending_ = emulation_->traffic_ending();
  } else if (emulation_->now() >= held_at()) {
    supervisor.go_on_while_held();
  } else {
    pace_->allow_jumps(!options_.stay_up && !programs_->awaits_wall_clock());
    pace_->step(std::min({deadline, held_at(), programs_->next_deadline()}),
                programs_->needs_polling() ? 2ms : 100ms);
  }
}

void Engine::show_progress(WallClock::time_point now) {
  next_progress_ = now + 250ms;
  const double elapsed = std::chrono::duration<double>(now - started_).count();
  const double done = emulation_->share_done();
  erase_line();
  fmt::print(stderr, "{}: {} of fabric time in {:.0f} s{}", name(),
             format_time(emulation_->now() - emulation_->origin()), elapsed,
             done > 0.01 && done < 1 ? fmt::format("; {:.0f}% done, about {:.0f} s to go", 100 * done,
                                                   elapsed * (1 - done) / done)
                                     : "");
}

RunResults Engine::results(Detail detail) {
  if (hosts_) {
    hosts_->deliver_frames();
    hosts_->count_overruns();
  }
  if (wires_) wires_->inspect();
  if (!options_.standalone) return lab_results(detail);
  // The rest of the lab is not here.
  RunResults made = lab_results();
  made.hosts.clear();
  std::erase_if(made.ports, [this](const PortRecord& port) {
    return port.node != lab_.topology.name(options_.standalone->node);
  });
  made.topology = {.switches = 1, .links = made.ports.size()};
  find_busiest_ports(made);
  return made;
}

Json Engine::picture() { return make_picture(*emulation_, lab_results()); }

RunResults Engine::lab_results(Detail detail) {
  emulation_->survey_deadlocks();
  RunResults made =
      make_results(*emulation_, ending_,
                   {program_results(), hosts_ ? hosts_->results() : std::vector<HostResult>{}}, detail);
  made.held = is_held();
  return made;
}

std::vector<ProgramResult> Engine::program_results() const {
  return programs_ ? programs_->results() : std::vector<ProgramResult>{};
}

void Engine::save(const RunResults& results) {
  Attempts attempts;
  for (const std::unique_ptr<Recorder>& recorder : recorders_)
    attempts.make([&] { record(*recorder, results); });
  if (!options_.junit.empty())
    attempts.make([&] { junit_.write(to_junit(results.name, cases_of_run(results))); });
  attempts.throw_first_failure();
}

void Engine::record(Recorder& recorder, const RunResults& results) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  Json run{{"weft", WEFT_VERSION},
           {"dpdk", Dpdk::version()},

           {"partitions", emulation_->fabric().time().partition_count()},
           {"wall_s", std::chrono::duration<double>(WallClock::now() - started_).count()},
           {"cpu_s", seconds(usage.ru_utime) + seconds(usage.ru_stime)},
           {"peak_memory_bytes", usage.ru_maxrss * 1024},
           {"events", events_run_}};
  run.update(pace_report());
  if (!lab_.jobs.empty()) recorder.keep_trace(job_trace(*emulation_));
  recorder.finish(json_of(results), run, options_.standalone ? picture() : make_picture(*emulation_, results),
                  program_results());
  if (const Json log = live_view(*emulation_, "log"); !log.empty()) recorder.keep_log(log);
}

}  // namespace weft
