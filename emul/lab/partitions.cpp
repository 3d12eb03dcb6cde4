#include "emul/lab/partitions.hpp"

#include <utility>

#include "emul/lab/cores.hpp"

namespace weft {
namespace {

/// A window takes microseconds, so sleeping at once would cost more than it. Returns whether it slept.
template <typename Done>
bool await(const std::atomic<std::uint32_t>& counter, Done done) {
  constexpr int spins = 20'000;
  for (int tries = 0;; ++tries) {
    const std::uint32_t seen = counter.load(std::memory_order_acquire);
    if (done(seen)) return tries > spins;
    if (tries > spins) {
      counter.wait(seen);
    } else if (tries % 16 == 15) {
      std::this_thread::yield();
    }
  }
}

}  // namespace

Partitions::Partitions(const Topology& topology, std::uint64_t seed, unsigned threads, unsigned ranks)
    : owners_(partition_nodes(topology, threads * ranks)), threads_(threads), last_(threads * ranks) {
  const std::vector<std::uint8_t> sides = sides_of(topology);
  two_sided_ = std::ranges::count(sides, 1) > 0;
  hosts_on_one_side_ = two_sided_ && std::all_of(sides.begin(), sides.begin() + topology.host_count(),
                                                 [](std::uint8_t side) { return side == 1; });
  while (parts_.size() < last_) parts_.emplace_back(seed, last_).world.scheduler.run_in_windows(sides);
}

Partitions::~Partitions() {
  ending_ = true;
  ++round_;
  round_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void Partitions::join(const std::vector<std::unique_ptr<Node>>& nodes) {
  nodes_ = &nodes;
  for (const std::unique_ptr<Node>& node : nodes) {
    node->world().scheduler.windows().add(node->number(), *node);
    for (std::size_t i = 0; i < node->port_count(); ++i) {
      const std::uint32_t own = owners_[node->number()];
      const std::uint32_t other = owners_[node->port(i).peer()->node().number()];
      if (other != own) node->port(i).cable().set_mailbox(parts_[own].filling[other]);
    }
  }
  for (std::size_t thread = 1; thread < threads_; ++thread)
    workers_.emplace_back([this, thread] { work(thread); });
}

void Partitions::spread(Ranks& ranks) {
  // What was read in the last window would otherwise stay in the bags of parts that now go stale.
  for (Part& part : parts_) {
    for (Mailbox& bag : part.filled) bag.clear();
  }
  ranks_ = &ranks;
  first_ = ranks.own() * threads_;
  last_ = first_ + threads_;
}

std::array<Time, 2> Partitions::next_times() const {
  std::array<std::int64_t, 2> earliest{first_mail_[0].count(), first_mail_[1].count()};
  for (int side = 0; side < (two_sided_ ? 2 : 1); ++side) {
    for (std::size_t i = first_; i < last_; ++i) {
      earliest[side] = std::min(earliest[side], parts_[i].world.scheduler.windows().next_time(side).count());
      // What was sent between windows may be for either side.
      for (const Mailbox& bag : parts_[i].filling)
        earliest[side] = std::min(earliest[side], bag.earliest().count());
    }
  }
  ranks_->combine(earliest, Ranks::Combination::least);
  return {Time(earliest[0]), Time(earliest[1])};
}

Time Partitions::next_time() const { return std::ranges::min(next_times()); }

void Partitions::pass_mail() {
  for (std::size_t i = first_; i < last_; ++i) std::ranges::swap_ranges(parts_[i].filling, parts_[i].filled);
  if (ranks_->count() == 1) return;
  for (std::size_t thread = 0; thread < threads_; ++thread) {
    std::vector<Ranks::Parcel> parcels(ranks_->count());
    for (std::size_t rank = 0; rank < parcels.size(); ++rank) {
      for (std::size_t i = first_; i < last_ && rank != ranks_->own(); ++i)
        parts_[i].filled[rank * threads_ + thread].empty_into(parcels[rank], parts_[i].world.packets);
    }
    parcels = ranks_->exchange(std::move(parcels));
    for (std::size_t rank = 0; rank < parcels.size(); ++rank) {
      if (rank != ranks_->own())
        parts_[rank * threads_].filled[first_ + thread].refill(std::move(parcels[rank]));
    }
  }
}

void Partitions::run_window(std::size_t index) {
  World& world = parts_[index].world;
  try {
    for (Mailbox& bag : parts_[index].filling) bag.clear();
    for (Part& sender : parts_) {
      sender.filled[index].unpack(world.packets, [&](const Mailbox::Letter& letter) {
        FrameEvent event = letter.event;
        if (event.target == nullptr) event.target = &(*nodes_)[letter.node]->port(letter.port);
        world.scheduler.post(event, letter.node);
      });
    }
    world.scheduler.windows().run(side_, start_, end_);
  } catch (...) {
    parts_[index].failure = std::current_exception();
  }
}

void Partitions::run_share(std::size_t thread) {
  for (std::size_t index = first_ + thread; index < last_; index += threads_) run_window(index);
}

void Partitions::work(std::size_t thread) {
  for (std::uint32_t round = 1;; ++round) {
    const bool slept = await(round_, [round](std::uint32_t seen) { return seen == round; });
    if (ending_) return;
    if (slept || round == 1) leave_core(first_core_);
    run_share(thread);
    ++finished_;
    finished_.notify_one();
  }
}

// Handing a window to other threads costs more than a few events do.
bool Partitions::is_lull() {
  constexpr std::uint64_t few_events = 16;
  std::uint64_t events = 0;
  for (std::size_t index = first_; index < last_; ++index)
    events += parts_[index].world.scheduler.events_run();
  return events - std::exchange(events_before_, events) < few_events;
}

void Partitions::run_windows() {
  pass_mail();
  if (workers_.empty() || is_lull()) {
    for (std::size_t index = first_; index < last_; ++index) run_window(index);
  } else {
    first_core_ = own_core();
    finished_ = 0;
    ++round_;
    round_.notify_all();
    run_share(0);
    await(finished_, [this](std::uint32_t seen) { return seen == workers_.size(); });
  }
  for (const Part& part : parts_) {
    if (part.failure) std::rethrow_exception(part.failure);
  }
}

void Partitions::run_sides(Time limit, Time lag, const LookAhead& look_ahead) {
  const auto reach = [&] { return std::max(Time{}, look_ahead.toward[side_] - Time(1)); };
  // The side that starts may need a window more, so that is the one without the hosts.
  side_ = 0;
  for (std::array<Time, 2> next = next_times(); next[0] <= limit - lag || next[1] <= limit;
       next = next_times()) {
    if (next[side_] > limit || next[side_] - reach() > next[1 - side_]) side_ = 1 - side_;
    start_ = next[side_];
    // Whatever reaches this side was sent by the other, at its next event or in answer to this window.
    const Time first_sent =
        two_sided_ ? std::min(next[1 - side_], start_ + look_ahead.toward[1 - side_]) : start_;
    end_ = std::min(limit, first_sent + reach());
    run_windows();
    if (two_sided_) side_ = 1 - side_;
    first_mail_ = {never, never};
    for (std::size_t i = first_; i < last_; ++i) {
      for (Mailbox& bag : parts_[i].filling)
        first_mail_[side_] = std::min(first_mail_[side_], bag.take_earliest());
    }
  }
}

void Partitions::run_hosts(Time limit, const LookAhead& look_ahead) {
  run_sides(limit, look_ahead.least(), look_ahead);
}

Time Partitions::first_valley() const {
  std::array<std::int64_t, 1> first{never.count()};
  for (std::size_t i = first_; i < last_; ++i)
    first[0] = std::min(first[0], parts_[i].world.first_valley.count());
  ranks_->combine(first, Ranks::Combination::least);
  return Time(first[0]);
}

Time Partitions::run(Time limit, const LookAhead& look_ahead) {
  run_sides(std::min(limit, never - Time(1)), {}, look_ahead);
  Time latest{};
  for (const Part& part : parts_) latest = std::max(latest, part.world.scheduler.windows().latest_run());
  return Time(ranks_->greatest(latest.count()));
}

void Partitions::set_time(Time now) {
  for (Part& part : parts_) part.world.scheduler.set_time(now);
}

}  // namespace weft
