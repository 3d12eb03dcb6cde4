#include "dataplane/core/sweeper.hpp"

namespace weft {

void TurnTaker::take_turn(Sweeper& sweeper) {
  sweeper.run_turn<Fetching{}>(
      [](Sweeper::Step /*step*/, const Posting& event) { event.target->on_event(event.data); },
      [](Sweeper::Step /*step*/, EventTarget& target, void* data) { target.on_event(data); });
}

void Sweeper::set_sides(const std::vector<std::uint8_t>& sides) {
  inboxes_.resize(sides.size());
  seats_.resize(sides.size());
  far_.resize(sides.size());
  for (std::vector<Time>& groups : group_earliest_) groups.assign(sides.size() / group_size + 1, never);
  for (std::size_t node = 0; node < sides.size(); ++node)
    inboxes_[node].group_earliest = &group_earliest_[sides[node]][node / group_size];
}

[[gnu::noinline]] void Sweeper::post_slowly(Time at, std::uint64_t order, EventTarget* target, void* data,
                                            std::uint64_t ticket, Inbox& inbox) {
  const Posting event{{at, order, target, data}, ticket};
  *inbox.group_earliest = std::min(*inbox.group_earliest, at);
  if (at > horizon_) {
    std::vector<Posting>& far = far_of(inbox);
    far.push_back(event);
    std::ranges::push_heap(far, later);
    seat_of(inbox).earliest_far = far.front().at;
    return;
  }
  append(event, inbox);
}

[[gnu::noinline]] void Sweeper::enlarge(Inbox& inbox) {
  next_event_ = last_event_ = nullptr;  // they may point into this inbox
  const std::size_t room = std::max<std::size_t>(8, 2 * inbox.count());
  auto larger = std::make_unique_for_overwrite<Posting[]>(room);
  inbox.end = std::copy(inbox.events.get(), inbox.end, larger.get());
  inbox.limit = larger.get() + room;
  inbox.events = std::move(larger);
}

void Sweeper::append(const Posting& event, Inbox& inbox) {
  if (inbox.end == inbox.limit) [[unlikely]]
    enlarge(inbox);
  inbox.end++->assign(event, event.ticket);
}

void Sweeper::keep_left(Inbox& inbox, Time earliest) {
  Posting* kept = inbox.events.get();
  for (const Posting* event : agenda_.posted_left()) {
    earliest = lesser(earliest, event->at);
    *kept++ = *event;
  }
  inbox.end = kept;
  for (const Event& event : agenda_.added_left()) {
    earliest = lesser(earliest, event.at);
    append({event, 0}, inbox);
  }
  *inbox.group_earliest = lesser(*inbox.group_earliest, earliest);
}

[[gnu::noinline]] void Sweeper::take_far(Seat& seat, Inbox& inbox) {
  std::vector<Posting>& far = far_of(inbox);
  while (seat.earliest_far <= end_) {
    std::ranges::pop_heap(far, later);
    append(far.back(), inbox);
    far.pop_back();
    seat.earliest_far = far.empty() ? never : far.front().at;
  }
}

// Seldom enough to cost next to nothing.
[[gnu::noinline]] void Sweeper::list_hot_lines(Seat& seat) {
  constexpr std::int64_t events_per_line = 16;
  seat.lines.clear();
  seat.taker->list_hot_lines(seat.lines);
  seat.events_until_listing = events_per_line * static_cast<std::int64_t>(seat.lines.size());
}

void Sweeper::plan_fetches(std::size_t turn) {
  long_turn_ = std::exchange(next_is_long_, false);
  if (turn + 1 >= due_.size()) {
    next_line_ = last_line_ = CacheLines::none.data();
    next_event_ = last_event_ = nullptr;
    return;
  }
  const Inbox& next = *due_[turn + 1];
  const CacheLines& lines = seat_of(next).lines;
  next_is_long_ = lines.size() <= most_lines_per_event * next.count();
  next_line_ = lines.data();
  last_line_ = next_line_ + (next_is_long_ ? lines.size() : 0);
  next_event_ = next.events.get();
  last_event_ = next.end;
  if (turn + 3 >= due_.size()) return;
  const Inbox& soon = *due_[turn + 2];
  for (int i = 0; i < 4; ++i) fetch_beyond(soon.events.get(), i * CacheLines::line_bytes);
  for (int i = 0; i < 2; ++i) fetch_beyond(seat_of(soon).lines.data(), i * CacheLines::line_bytes);
  __builtin_prefetch(&seat_of(*due_[turn + 3]));
}

// Each group's earliest time starts afresh. The turns put back what they leave.
void Sweeper::find_due(int side) {
  due_.clear();
  for (std::size_t group = 0; group < group_earliest_[side].size(); ++group) {
    Time& earliest = group_earliest_[side][group];
    if (earliest > end_) continue;
    earliest = never;
    for (std::size_t node = group * group_size; node < std::min(inboxes_.size(), (group + 1) * group_size);
         ++node) {
      Inbox& inbox = inboxes_[node];
      if (inbox.group_earliest != &earliest) continue;
      if (inbox.count() > 0 || seats_[node].earliest_far <= end_) {
        due_.push_back(&inbox);
      } else {
        earliest = std::min(earliest, seats_[node].earliest_far);
      }
    }
  }
}

[[gnu::flatten]] void Sweeper::run(int side, Time start, Time end) {
  agenda_.set_window(start, end);
  end_ = end;
  horizon_ = end + 3 * (end - start) + std::chrono::microseconds(2);
  find_due(side);
  for (std::size_t i = 0; i < due_.size(); ++i) {
    Inbox& inbox = *(running_ = due_[i]);
    Seat& seat = seat_of(inbox);
    plan_fetches(i);
    if (seat.earliest_far <= end_) take_far(seat, inbox);
    agenda_.load({inbox.events.get(), inbox.end});
    const std::size_t due = inbox.count() - agenda_.posted_left().size();
    events_run_ += due;
    now_ = latest_run_;
    seat.taker->take_turn(*this);
    if ((seat.events_until_listing -= static_cast<std::int64_t>(due)) < 0) list_hot_lines(seat);
    keep_left(inbox, seat.earliest_far);
    latest_run_ = std::max(latest_run_, now_);
  }
  running_ = nullptr;
}

}  // namespace weft
