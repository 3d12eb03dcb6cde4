#include "dataplane/core/sweeper.hpp"

namespace weft {

void TurnTaker::take_turn(Sweeper& sweeper) {
  sweeper.run_turn<Fetching{}>([](EventTarget& target, void* data) { target.on_event(data); });
}

void Sweeper::set_sides(const std::vector<std::uint8_t>& sides) {
  inboxes_.resize(sides.size());
  for (std::vector<Time>& groups : group_earliest_) groups.assign(sides.size() / group_size + 1, never);
  for (std::size_t node = 0; node < sides.size(); ++node)
    inboxes_[node].group_earliest = &group_earliest_[sides[node]][node / group_size];
  heads_.fill(&last_);
}

[[gnu::noinline]] void Sweeper::post_slowly(Time at, std::uint64_t order, EventTarget* target, void* data,
                                            Inbox& inbox) {
  const Event event{at, order, target, data};
  if (at > horizon_) {
    inbox.far.push_back(event);
    std::ranges::push_heap(inbox.far, later);
    inbox.earliest_far = inbox.far.front().at;
    return;
  }
  next_event_ = last_event_ = nullptr;  // they may point into this inbox
  const std::size_t room = std::max<std::size_t>(8, 2 * inbox.near_count());
  auto larger = std::make_unique_for_overwrite<Event[]>(room);
  inbox.end = std::copy(inbox.near.get(), inbox.end, larger.get());
  inbox.limit = larger.get() + room;
  inbox.near = std::move(larger);
  *inbox.end++ = event;
}

[[gnu::noinline]] void Sweeper::add_entries() {
  constexpr std::size_t slab = 128;
  Entry* added = entries_.emplace_back(std::make_unique<Entry[]>(slab)).get();
  for (std::size_t i = 1; i < slab; ++i) added[i - 1].next = &added[i];
  spare_ = added;
}

void Sweeper::take_due(Inbox& inbox) {
  constexpr std::size_t events_per_word = 32;
  constexpr std::size_t many = 2048;
  const auto span = static_cast<std::uint64_t>((end_ - start_).count());
  const std::size_t words = std::min(most_words, std::bit_ceil(inbox.near_count() / events_per_word + 1));
  shift_ = static_cast<int>(std::bit_width(span >> std::countr_zero(64 * words)));
  words_ = (span >> shift_) / 64 + 1;

  // A list is cheapest to add to at its head, so the latest go first. Senders post nearly in order.
  Event* const first = inbox.near.get();
  if (inbox.near_count() > many)
    std::sort(first, inbox.end, [](const Event& a, const Event& b) { return later(b, a); });
  const Time end = end_;
  Time earliest = never;
  Event* kept = inbox.end;
  for (const Event* event = inbox.end; event != first;) {
    if ((--event)->at <= end) {
      enter(*event);
    } else {
      earliest = lesser(earliest, event->at);
      *--kept = *event;
    }
  }
  inbox.end = kept == first ? inbox.end : std::copy(kept, inbox.end, first);
  while (inbox.earliest_far <= end_) {
    std::ranges::pop_heap(inbox.far, later);
    enter(inbox.far.back());
    inbox.far.pop_back();
    inbox.earliest_far = inbox.far.empty() ? never : inbox.far.front().at;
  }
  *inbox.group_earliest = std::min({*inbox.group_earliest, earliest, inbox.earliest_far});
}

void Sweeper::plan_fetches(const Inbox& inbox) {
  next_line_ = inbox.lines.data();
  last_line_ = next_line_ + (inbox.is_long() ? inbox.lines.size() : 0);
  next_event_ = inbox.near.get();
  last_event_ = inbox.end;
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
      if (inbox.near_count() > 0 || inbox.earliest_far <= end_) {
        due_.push_back(&inbox);
      } else {
        earliest = std::min(earliest, inbox.earliest_far);
      }
    }
  }
}

void Sweeper::run(int side, Time start, Time end) {
  start_ = start;
  end_ = end;
  horizon_ = end + 3 * (end - start) + std::chrono::microseconds(2);
  find_due(side);
  for (std::size_t i = 0; i < due_.size(); ++i) {
    if (i + 2 < due_.size()) {
      const Inbox& soon = *due_[i + 2];
      for (const Event* event = soon.near.get(); event < soon.end; event += 2) __builtin_prefetch(event);
      for (std::size_t line = 0; line < soon.lines.size(); line += 8)
        __builtin_prefetch(soon.lines.data() + line);
    }
    running_ = static_cast<std::uint32_t>(due_[i] - inboxes_.data());
    long_turn_ = due_[i]->is_long();
    if (i + 1 < due_.size()) plan_fetches(*due_[i + 1]);
    take_due(*due_[i]);
    now_ = latest_run_;
    due_[i]->taker->take_turn(*this);
    latest_run_ = std::max(latest_run_, now_);
  }
  running_ = none;
}

}  // namespace weft
