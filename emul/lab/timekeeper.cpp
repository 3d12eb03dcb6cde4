#include "emul/lab/timekeeper.hpp"

namespace weft {

Timekeeper::Timekeeper(const Topology& topology, std::uint64_t seed, BufferSource& buffers, Sharing sharing)
    : sharing_(sharing), own_(seed, buffers) {
  if (sharing.threads > 0) partitions_.emplace(topology, seed, sharing.threads, sharing.ranks->count());
}

void Timekeeper::join(const std::vector<std::unique_ptr<Node>>& nodes) {
  if (partitions_) partitions_->join(nodes);
}

Time Timekeeper::next_time() const {
  return std::min(own_.scheduler.next_time(), partitions_ ? partitions_->next_time() : never);
}

void Timekeeper::set_time(Time now) {
  own_.scheduler.set_time(now);
  partitions_->set_time(now);
}

// At one instant, the nodes' events come before the lab's.
bool Timekeeper::run_due(Time limit, std::uint64_t budget) {
  if (!partitions_) return own_.scheduler.run_due(limit, budget);
  for (;;) {
    const Time own_next = own_.scheduler.next_time();
    set_time(std::max(now(), partitions_->run(std::min(limit, own_next), look_ahead_)));
    if (own_next > limit || own_next == never) return true;
    set_time(own_next);
    own_.scheduler.run_due(own_next, 1);
  }
}

std::optional<Time> Timekeeper::run_hosts(Time limit) {
  if (!partitions_ || !partitions_->has_hosts_on_one_side() || own_.scheduler.next_time() <= limit)
    return std::nullopt;
  partitions_->run_hosts(limit, look_ahead_);
  return limit - look_ahead_.least();
}

void Timekeeper::run_until(Time limit) {
  if (!partitions_) return own_.scheduler.run_until(limit);
  run_due(limit, UINT64_MAX);
  set_time(std::max(now(), limit));
}

}  // namespace weft
