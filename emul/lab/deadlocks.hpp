#pragma once

#include <set>

#include "control/analysis/graph.hpp"
#include "control/analysis/wait_graph.hpp"
#include "emul/lab/fabric.hpp"

namespace weft {

struct Deadlock {
  enum class Cause : std::uint8_t { paths, routing_loop, flooding };

  /// One egress queue of the cycle, as it was when the cycle closed.
  struct Step {
    Lane lane;
    Bytes queued = 0;
    /// Those with packets in it that came from the step before.
    std::set<std::string> flows;
    /// The queue's counters then. A lane can send, and wait for credit again, within one epoch.
    Count sent = 0;
    Count dropped = 0;
  };

  Time at{};
  std::vector<Step> cycle;  // each waits for the next
  Cause cause = Cause::paths;
  std::optional<NodeId> looping_destination;
  std::set<std::string> flows;
  /// The others that it has stopped.
  std::set<std::string> victims;
  std::optional<Time> cleared_at;
  std::string cleared_by;
};

/// A deadlock has become possible, and the search for it needs every queue in one process.
struct NeedsOneRank {};

/// Looks for deadlocks at each epoch, and keeps their stories.
///
/// It costs nothing until lossless frames have taken turns that form a cycle, which in a Clos with
/// its links up they never do.
class DeadlockWatch {
 public:
  explicit DeadlockWatch(const Fabric& fabric) : fabric_(fabric) {}

  void on_epoch();
  /// Brings the victims up to date, as the pauses spread.
  void survey();

  const std::vector<Deadlock>& deadlocks() const { return deadlocks_; }
  bool active() const { return !active_.empty(); }
  /// Whether a deadlock had stopped this flow or program at the last survey.
  bool has_caught(const std::string& label) const { return caught_.contains(label); }
  /// When it must look again even if nothing else happens.
  Time next_look() const { return next_look_; }

 private:
  Digraph turns_taken() const;
  void find_suspects();
  void note_cleared();
  void look();
  void record(const std::vector<Lane>& cycle);
  std::string label_of(const Packet& packet) const;
  std::set<std::string> stopped_at(Lane lane) const;

  const Fabric& fabric_;
  Count turns_known_ = 0;
  std::vector<PortId> suspects_;  // trunk ports from which the turns taken lead round a cycle
  std::vector<Lane> explained_;   // the paused ones, when all of those were last found frozen
  std::vector<Deadlock> deadlocks_;
  std::vector<std::size_t> active_;
  std::set<std::string> caught_;
  Time next_look_ = never;
  Time next_survey_{};
};

}  // namespace weft
