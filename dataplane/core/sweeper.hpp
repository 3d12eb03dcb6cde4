#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "dataplane/core/agenda.hpp"
#include "dataplane/core/branchless.hpp"
#include "dataplane/core/cache_lines.hpp"

namespace weft {

class Sweeper;

/// The cache lines that each posted event of a turn fetches for the next node, which is most likely of the
/// same kind. A processor drops most of a long burst of such requests.
struct Fetching {
  int own_lines = 1;
  /// 0 fetches just the events. Events with one line each are few, and theirs are all fetched at the start,
  /// and again at the end for the requests that were dropped.
  int packet_lines = 1;
};

/// A node, as a Sweeper sees it.
class TurnTaker : Pinned {
 public:
  /// Calls Sweeper::run_turn(). A node that knows its own events can run them without a virtual call each.
  virtual void take_turn(Sweeper& sweeper);
  /// Called now and then, at the end of a turn.
  virtual void list_hot_lines(CacheLines& /*lines*/) {}

 protected:
  ~TurnTaker() = default;
};

/// Runs a window of time node by node, instead of event by event.
///
/// The nodes lie on one or two sides, and a window is run for one side. Its owner makes it so short that no
/// node of that side can affect another. So each may run all its events in one turn, while its state is in
/// the cache, and sees them in just the order that a Scheduler would give. Meanwhile the next node's state
/// and packets are fetched.
class Sweeper : Pinned {
 public:
  /// The event that is being run, with the quickest ways to schedule what follows from it.
  class Step {
   public:
    Step(Sweeper& sweeper, Time now, Agenda::Place next) : sweeper_(sweeper), now_(now), next_(next) {
      sweeper.now_ = now;
    }

    Time now() const { return now_; }

    /// Moves on to a time at which the node would otherwise schedule an event, if nothing else comes first.
    /// The caller then runs that event at once.
    bool leap_to(Time at) {
      if (!sweeper_.agenda_.is_clear_until(at, next_)) return false;
      sweeper_.now_ = now_ = at;
      ++sweeper_.events_run_;
      return true;
    }

    /// For an event of the same node.
    void follow_with(const Event& event) const { sweeper_.agenda_.add(event); }

    /// As Sweeper::post(). It may refuse, and does for a node that another Sweeper runs.
    bool try_post(const Posting& event, std::uint32_t node) const {
      return sweeper_.try_post(event, sweeper_.inboxes_[node]);
    }

   private:
    Sweeper& sweeper_;
    Time now_;
    Agenda::Place next_;
  };

  /// It moves `now` back and forth within a window.
  explicit Sweeper(Time& now) : now_(now) {}

  /// Takes each node's side, 0 or 1.
  void set_sides(const std::vector<std::uint8_t>& sides);
  void seat(std::uint32_t node, TurnTaker& taker) { seats_[node].taker = &taker; }

  void push(const Event& event, std::uint32_t node) {
    &inboxes_[node] == running_&& event.at <= horizon_ ? agenda_.add(event) : post({event, 0}, node);
  }

  /// The same, for an event that cannot fall in its node's present turn.
  void post(const Posting& event, std::uint32_t node) {
    if (!try_post(event, inboxes_[node])) [[unlikely]]
      post_slowly(event.at, event.order, event.target, event.data, event.ticket, inboxes_[node]);
  }

  /// The time of a side's earliest event, or `never`.
  Time next_time(int side) const { return *std::ranges::min_element(group_earliest_[side]); }

  /// Runs a side's events from `start`, before which it has none, up to and including `end`.
  void run(int side, Time start, Time end);

  /// Hands the running node's events, in order, to `ticketed(step, posting)` or `other(step, target, data)`.
  template <Fetching fetching, typename Ticketed, typename Other>
  void run_turn(Ticketed ticketed, Other other);

  /// Whether the running node had enough to do that it paid to fetch all its state.
  bool is_long_turn() const { return long_turn_; }
  /// Its hot lines have changed.
  void list_again() { seat_of(*running_).events_until_listing = 0; }

  /// At the end of a turn: what the node has scheduled for itself that lies beyond the window.
  std::span<const Event> added_left() const { return agenda_.added_left(); }

  std::uint64_t events_run() const { return events_run_ + agenda_.added_run(); }
  Time latest_run() const { return latest_run_; }

 private:
  static constexpr std::size_t group_size = 64;
  static constexpr std::size_t most_lines_per_event = 24;

  /// A node's events of the near future, in no order.
  struct alignas(32) Inbox {
    Posting* end = nullptr;
    Posting* limit = nullptr;
    Time* group_earliest = nullptr;
    std::unique_ptr<Posting[]> events;

    std::size_t count() const { return end - events.get(); }
  };

  /// What only the node's own turn needs.
  struct alignas(64) Seat {
    Time earliest_far = never;
    TurnTaker* taker = nullptr;
    std::int64_t events_until_listing = 24;
    CacheLines lines;
  };

  Seat& seat_of(const Inbox& inbox) { return seats_[&inbox - inboxes_.data()]; }

  template <int count>
  [[gnu::always_inline]] static void fetch_lines(const void* const*& lines) {
    static_assert(count <= CacheLines::widest_read);
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) __builtin_prefetch(lines[i], 1);
    lines += count;
    fetch_beyond(lines, 2 * CacheLines::line_bytes);
  }

  template <Fetching fetching>
  [[gnu::always_inline]] static void fetch_packet(const Posting* event) {
    for (int i = 0; i < fetching.packet_lines; ++i) fetch_beyond(event->data, i * CacheLines::line_bytes);
    __builtin_prefetch(event + 8);
  }

  bool try_post(const Posting& event, Inbox& inbox) const {
    Posting* const place = inbox.end;
    if (event.at > horizon_ || place == inbox.limit) [[unlikely]]
      return false;
    inbox.end = place + 1;
    place->assign(event, event.ticket);
    __builtin_prefetch(place + 2, 1);
    *inbox.group_earliest = lesser(*inbox.group_earliest, event.at);
    return true;
  }

  void post_slowly(Time at, std::uint64_t order, EventTarget* target, void* data, std::uint64_t ticket,
                   Inbox& inbox);
  void enlarge(Inbox& inbox);
  void append(const Posting& event, Inbox& inbox);
  void find_due(int side);
  /// For the next two turns.
  void plan_fetches(std::size_t turn);
  std::vector<Posting>& far_of(const Inbox& inbox) { return far_[&inbox - inboxes_.data()]; }
  void take_far(Seat& seat, Inbox& inbox);
  static void list_hot_lines(Seat& seat);
  void keep_left(Inbox& inbox, Time earliest);

  Time& now_;
  Time end_{};
  Time horizon_{};
  std::uint64_t events_run_ = 0;
  std::vector<Inbox> inboxes_;
  Inbox* running_ = nullptr;
  /// What is still to be fetched for the next turn.
  const void* const* next_line_ = nullptr;
  const void* const* last_line_ = nullptr;
  const Posting* next_event_ = nullptr;
  const Posting* last_event_ = nullptr;

  /// By side and group of nodes.
  std::array<std::vector<Time>, 2> group_earliest_;
  std::vector<Inbox*> due_;
  std::vector<Seat> seats_;
  std::vector<std::vector<Posting>> far_;  // a heap for each node
  Time latest_run_{};
  bool long_turn_ = false;
  bool next_is_long_ = false;
  Agenda agenda_;
};

template <Fetching fetching, typename Ticketed, typename Other>
void Sweeper::run_turn(Ticketed ticketed, Other other) {
  constexpr std::int64_t line_bytes = CacheLines::line_bytes;
  const void* const* line = next_line_;
  const std::int64_t event_bytes = (last_event_ - next_event_) * std::int64_t{sizeof(Posting)};
  std::int64_t fetched_bytes = 0;
  const auto fetch_packets = [this]() __attribute__((always_inline)) {
    for (const Posting* event = next_event_; event != last_event_; ++event) fetch_packet<fetching>(event);
  };
  if (fetching.packet_lines == 1) fetch_packets();
  agenda_.run(
      [&] {
        // Fetching the last lines again and again costs less than a branch.
        fetch_lines<fetching.own_lines>(line);
        line = lesser(line, last_line_);
        if (fetching.packet_lines == 0) {
          fetch_beyond(next_event_, fetched_bytes);
          fetched_bytes = lesser(fetched_bytes + line_bytes, event_bytes);
        }
        if (fetching.packet_lines > 1 && next_event_ != last_event_) fetch_packet<fetching>(next_event_++);
      },
      [&](const Posting& event, Agenda::Place next) { ticketed(Step(*this, event.at, next), event); },
      [&](const Event& event, Agenda::Place next) {
        other(Step(*this, event.at, next), *event.target, event.data);
      });
  for (; fetching.packet_lines == 0 && fetched_bytes < event_bytes; fetched_bytes += line_bytes)
    fetch_beyond(next_event_, fetched_bytes);
  while (line < last_line_) fetch_lines<CacheLines::widest_read>(line);
  if (fetching.packet_lines > 0) fetch_packets();
}

}  // namespace weft
