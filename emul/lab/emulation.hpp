#pragma once

#include <deque>

#include "emul/jobs/job.hpp"
#include "emul/lab/deadlocks.hpp"
#include "emul/lab/stalls.hpp"
#include "emul/lab/timeline.hpp"
#include "emul/traffic/collective.hpp"
#include "emul/traffic/flow.hpp"

namespace weft {

enum class Ending : std::uint8_t {
  running,
  finished,
  duration,
  deadlock,
  stalled,
  timeout,
  interrupted,
  stopped
};

const char* to_string(Ending ending);

/// Why its nodes cannot be put into partitions, or nothing.
std::string why_in_strict_order(const Lab& lab);

/// A lab in fabric time: its fabric, built-in traffic and timed events. It knows nothing of
/// processes or the wall clock; whoever owns it decides how fast it goes.
class Emulation : Pinned {
 public:
  /// With threads, it can only run freely. See Timekeeper.
  explicit Emulation(const Lab& lab, BufferSource& buffers = heap_buffers(), Sharing sharing = {});

  /// Starts an InfiniBand lab's subnet managers, or a network's protocols; for a standalone switch, only its
  /// own.
  void start_managers(std::optional<NodeId> only_on = {});
  /// Starts them, and runs until they have settled. It is for a fabric that is all inside the engine.
  void boot();
  /// Whether built-in traffic could start: the subnet or the network is up, or there is neither.
  bool can_begin() const;

  /// Starts the lab's traffic, events and duration, counting their times from now.
  void begin();
  /// Adds a lab's built-in traffic, which must outlive this. After begin(), its times count from now.
  void add_traffic(const Lab& traffic);
  /// Stops the flows with this name, or of this pattern, or all if it is empty. Returns their names.
  std::vector<std::string> stop_flows(const std::string& name);
  /// A user's change to the settings. Throws InputError if it is wrong, or does not fit an event to come.
  void change(const Edit& edit);
  /// To be called before begin().
  void keep_timeline() { keeps_timeline_ = true; }
  const Timeline& timeline() const { return timeline_; }
  bool begun() const { return origin_.has_value(); }

  /// Runs events up to `limit`, at most about `budget` of them, and stops early when the scheduler
  /// is interrupted or the traffic ends. Returns whether it got to the limit; time stays at the
  /// last event.
  bool run_due(Time limit, std::uint64_t budget);
  /// Runs a lab that has only built-in traffic, for about `budget` events or to its end.
  Ending run_freely(std::uint64_t budget = UINT32_MAX);

  /// Why built-in traffic has no more to do, or Ending::running.
  Ending traffic_ending() const { return traffic_ending_; }
  /// Whether the fabric is deadlocked with nothing to come that could free it, in a lab that has no
  /// duration to run to.
  bool locked_for_good() const;
  /// When the lab's duration is over, or `never`.
  Time deadline() const { return origin_ && lab_.duration ? *origin_ + *lab_.duration : never; }

  /// A rough share, by the duration or by the bytes and steps of built-in traffic. 0 if there is no telling.
  double share_done() const;

  const Lab& lab() const { return lab_; }
  World& world() { return time_.own_world(); }
  Time now() const { return time_.now(); }
  /// When begin() was called.
  Time origin() const { return origin_.value_or(Time{}); }
  Fabric& fabric() { return fabric_; }
  const Fabric& fabric() const { return fabric_; }
  const std::deque<Flow>& flows() const { return flows_; }

  const std::deque<Collective>& collectives() const { return collectives_; }
  const std::deque<Job>& jobs() const { return jobs_; }
  const DeadlockWatch& deadlock_watch() const { return deadlock_watch_; }
  /// Brings what is known of deadlocks' victims up to the present, for results.
  void survey_deadlocks() { deadlock_watch_.survey(); }

  /// Ends a run over several ranks: each learns what the others know of the traffic and the timeline.
  void collect();

 private:
  bool all_work_done();
  /// Whether jobs' transfers are all that the fabric carries now.
  bool carries_only_jobs();
  void note_change();
  void expect_other_traffic(Time at);
  /// Passes over epochs at whose end there would be nothing to do, as far as the hosts can tell.
  void skip_quiet_epochs(Time limit, std::uint64_t last_event);
  void apply_due_events();
  void end_epoch();
  bool has_finished(const Collective& collective) const;

  const Lab& lab_;
  Timekeeper time_;
  Fabric fabric_;
  std::deque<Flow> flows_;
  std::deque<Collective> collectives_;
  std::uint32_t streams_ = 0;
  Timeline timeline_;
  bool keeps_timeline_ = false;
  std::optional<Time> origin_;
  Ending traffic_ending_ = Ending::running;

  Clock clock_;
  std::optional<FastForward> fast_forward_;
  JobWorld job_world_;
  std::deque<Job> jobs_;
  std::set<Time> other_starts_;  // to come
  Timer other_start_timer_;
  std::size_t next_event_ = 0;
  Timer event_timer_;
  Timer reroute_timer_;
  DeadlockWatch deadlock_watch_;
  StallWatch stall_watch_;
  Timer look_timer_;  // does nothing but bring about an epoch

  Time epoch_end_{};
  std::uint64_t last_epoch_ = 0;     // the count of events when it ended
  std::size_t flows_completed_ = 0;  // all before this one have, or are another rank's
  bool has_datagrams_ = false;
  bool managers_started_ = false;
  Time last_start_{};
};

}  // namespace weft
