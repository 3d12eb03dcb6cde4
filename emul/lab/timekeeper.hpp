#pragma once

#include <future>
#include <optional>

#include "emul/lab/partitions.hpp"

namespace weft {

/// How the work of a free-running fabric is shared out. With 0 threads there are no partitions.
struct Sharing {
  unsigned threads = 0;
  Ranks* ranks = &Ranks::alone();
};

/// A lab's worlds, and the running of their events. One world holds the lab's own events. The nodes are in it
/// too, in strict order of time, if anything outside may look at them between events. Otherwise they are
/// in partitions, which is faster and gives the same results.
class Timekeeper : Pinned {
 public:
  Timekeeper(const Topology& topology, std::uint64_t seed, BufferSource& buffers, Sharing sharing);

  World& own_world() { return own_; }
  World& world_of(NodeId node) { return partitions_ ? partitions_->world_of(node) : own_; }
  void join(const std::vector<std::unique_ptr<Node>>& nodes);
  void set_look_ahead(const LookAhead& look_ahead) { look_ahead_ = look_ahead; }

  bool is_partitioned() const { return partitions_.has_value(); }
  std::size_t partition_count() const { return partitions_ ? partitions_->count() : 1; }
  /// For work beside the events, which may have a thread of its own if they have several.
  std::launch launch_policy() const {
    return sharing_.threads > 1 ? std::launch::async : std::launch::deferred;
  }
  /// Until this, every rank runs the whole fabric by itself.
  void spread() {
    if (partitions_) partitions_->spread(*sharing_.ranks);
  }
  Ranks& ranks() const { return partitions_ ? partitions_->ranks() : Ranks::alone(); }
  /// Whether this process has the node's true state.
  bool runs(NodeId node) const { return !partitions_ || partitions_->runs(node); }

  Time now() const { return own_.scheduler.now(); }
  Time next_time() const;
  /// As Scheduler's. Partitions take no notice of the budget.
  bool run_due(Time limit, std::uint64_t budget);
  void run_until(Time limit);
  /// Runs at least the hosts' events up to `limit`, and all others up to the time that it returns. Nothing
  /// if that would save no work. Until run_due() has followed, only the hosts may be looked at.
  std::optional<Time> run_hosts(Time limit);

  /// Over all the worlds.
  template <typename Read>
  Count total(Read read) const {
    return read(own_) + (partitions_ ? partitions_->total(read) : 0);
  }
  Count events_run() const {
    return total([](const World& world) { return world.scheduler.events_run(); });
  }
  Time first_valley() const { return partitions_ ? partitions_->first_valley() : own_.first_valley; }
  Count packets_in_use() const {
    return total([](const World& world) { return world.packets.in_use(); });
  }

 private:
  void set_time(Time now);

  Sharing sharing_;
  World own_;
  std::optional<Partitions> partitions_;
  LookAhead look_ahead_;
};

}  // namespace weft
