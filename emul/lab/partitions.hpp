#pragma once

#include <atomic>
#include <deque>
#include <thread>

#include "control/topology/partition.hpp"
#include "control/topology/topology.hpp"
#include "dataplane/link/mailbox.hpp"
#include "dataplane/link/node.hpp"
#include "emul/lab/ranks.hpp"

namespace weft {

/// A free-running fabric, cut at links into parts that each have a thread. All run the same window of time,
/// and then exchange the frames that crossed.
///
/// A window is shorter than any link's delay. But where every link joins two sides, as in a Clos, those take
/// turns, and each runs one delay ahead of the other. A window then lasts the shortest delay
/// one way and the shortest back.
///
/// Every rank builds every part. Once they are spread it runs only its own, and the others' go stale.
class Partitions : Pinned {
 public:
  Partitions(const Topology& topology, std::uint64_t seed, unsigned threads, unsigned ranks);
  ~Partitions();

  std::size_t count() const { return parts_.size(); }
  World& world_of(NodeId node) { return parts_[owners_[node]].world; }
  /// To be called once the nodes are made, and wired.
  void join(const std::vector<std::unique_ptr<Node>>& nodes);

  void spread(Ranks& ranks);
  Ranks& ranks() const { return *ranks_; }
  bool runs(NodeId node) const { return owners_[node] >= first_ && owners_[node] < last_; }

  /// The time of the earliest event, or `never`.
  Time next_time() const;
  /// Runs events up to and including `limit`. Returns the time of the latest that has ever run.
  Time run(Time limit, const LookAhead& look_ahead);
  bool has_hosts_on_one_side() const { return hosts_on_one_side_; }
  /// Then the other side can stop up to a delay short of `limit`, and need not cut a window in two there.
  void run_hosts(Time limit, const LookAhead& look_ahead);
  Time first_valley() const;
  /// Between runs, all nodes have one time.
  void set_time(Time now);

  template <typename Read>
  Count total(Read read) const {
    Count sum = 0;
    for (std::size_t i = first_; i < last_; ++i) sum += read(parts_[i].world);
    return ranks_->sum(static_cast<std::int64_t>(sum));
  }

 private:
  struct alignas(128) Part {
    Part(std::uint64_t seed, std::size_t count) : world(seed), filling(count), filled(count) {}

    World world;
    /// By the part that they go to. One set is filled while the other is read.
    std::vector<Mailbox> filling;
    std::vector<Mailbox> filled;
    std::exception_ptr failure;
  };

  /// The time of each side's earliest event.
  std::array<Time, 2> next_times() const;
  /// `lag` is how far short of `limit` the side without hosts may stop.
  void run_sides(Time limit, Time lag, const LookAhead& look_ahead);
  /// Whether the last windows had hardly any events.
  bool is_lull();
  void run_windows();
  void pass_mail();
  void run_window(std::size_t index);
  void run_share(std::size_t thread);
  void work(std::size_t thread);

  std::vector<std::uint32_t> owners_;
  bool two_sided_ = false;
  bool hosts_on_one_side_ = false;
  std::deque<Part> parts_;
  std::size_t threads_;
  Ranks* ranks_ = &Ranks::alone();
  std::size_t first_ = 0;  // the parts that this process runs
  std::size_t last_;
  const std::vector<std::unique_ptr<Node>>* nodes_ = nullptr;

  int side_ = 0;
  /// The earliest letter of the last window, by the side that it goes to.
  std::array<Time, 2> first_mail_{never, never};
  Time start_{};
  Time end_{};
  int first_core_ = -1;  // that of the thread that starts each window
  bool ending_ = false;
  alignas(128) std::atomic<std::uint32_t> round_ = 0;
  alignas(128) std::atomic<std::uint32_t> finished_ = 0;
  std::uint64_t events_before_ = 0;
  std::vector<std::thread> workers_;
};

}  // namespace weft
