#include "dataplane/core/sweeper.hpp"

#include <bit>

namespace weft {

void Sweeper::set_nodes(std::size_t nodes) {
  inboxes_.resize((nodes / group_size + 1) * group_size);
  group_earliest_.assign(nodes / group_size + 1, never);
  lines_.resize(nodes);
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
  const std::ptrdiff_t room = std::max<std::ptrdiff_t>(8, 2 * (inbox.end - inbox.near.get()));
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
  // Many at once would make the lists long, unless the latest come first.
  constexpr std::ptrdiff_t many = 512;
  Event* const first = inbox.near.get();
  if (inbox.end - first > many) std::sort(first, inbox.end, later);
  Time earliest = never;
  Event* kept = first;
  for (const Event *event = first, *end = inbox.end; event != end; ++event) {
    if (event->at <= end_) {
      enter(*event);
    } else {
      earliest = std::min(earliest, event->at);
      *kept++ = *event;
    }
  }
  inbox.end = kept;
  while (inbox.earliest_far <= end_) {
    std::ranges::pop_heap(inbox.far, later);
    enter(inbox.far.back());
    inbox.far.pop_back();
    inbox.earliest_far = inbox.far.empty() ? never : inbox.far.front().at;
  }
  inbox.earliest = std::min(earliest, inbox.earliest_far);
}

void Sweeper::plan_fetches(std::uint32_t node) {
  constexpr std::size_t lines_per_event = 24;
  const Inbox& inbox = inboxes_[node];
  const CacheLines& lines = lines_[node];
  for (const Event* event = inbox.near.get(); event != inbox.end; ++event) prefetch_two_lines(event->data);
  next_line_ = last_line_ = lines.data();
  if (lines.size() <= lines_per_event * (inbox.end - inbox.near.get())) last_line_ += lines.size();
}

void Sweeper::run_turn() {
  constexpr int lines_at_once = 4;
  const char* const* line = next_line_;
  std::uint64_t count = 0;
  for (; occupied_ != 0; ++count) {
    if (last_line_ - line >= lines_at_once) {
      for (int i = 0; i < lines_at_once; ++i) __builtin_prefetch(*line++, 1);
    }
    const int bucket = std::countr_zero(occupied_);
    Entry* entry = heads_[bucket];
    heads_[bucket] = entry->next;
    occupied_ ^= static_cast<std::uint64_t>(entry->next == &last_) << bucket;
    entry->next = spare_;
    spare_ = entry;
    now_ = entry->event.at;
    entry->event.target->on_event(entry->event.data);
  }
  while (line != last_line_) __builtin_prefetch(*line++, 1);
  next_line_ = line;
  events_run_ += count;
  latest_run_ = std::max(latest_run_, now_);
}

void Sweeper::run(Time start, Time end) {
  start_ = start;
  end_ = end;
  horizon_ = end + 6 * (end - start) + std::chrono::microseconds(2);
  shift_ = static_cast<int>(std::bit_width(static_cast<std::uint64_t>((end - start).count()) / buckets));
  due_nodes_.clear();
  due_groups_.clear();
  for (std::size_t group = 0; group < group_earliest_.size(); ++group) {
    if (group_earliest_[group] > end) continue;
    due_groups_.push_back(group);
    for (std::uint32_t node = group * group_size; node < (group + 1) * group_size; ++node) {
      if (inboxes_[node].earliest <= end) due_nodes_.push_back(node);
    }
  }
  for (std::size_t i = 0; i < due_nodes_.size(); ++i) {
    if (i + 2 < due_nodes_.size()) {
      const Inbox& soon = inboxes_[due_nodes_[i + 2]];
      for (const Event* event = soon.near.get(); event < soon.end; event += 2) __builtin_prefetch(event);
      const CacheLines& lines = lines_[due_nodes_[i + 2]];
      for (std::size_t line = 0; line < lines.size(); line += 8) __builtin_prefetch(lines.data() + line);
    }
    running_ = due_nodes_[i];
    take_due(inboxes_[running_]);
    if (i + 1 < due_nodes_.size()) plan_fetches(due_nodes_[i + 1]);
    run_turn();
  }
  running_ = none;
  next_line_ = last_line_ = nullptr;
  for (const std::size_t group : due_groups_) {
    Time earliest = never;
    for (std::size_t node = group * group_size; node < (group + 1) * group_size; ++node)
      earliest = std::min(earliest, inboxes_[node].earliest);
    group_earliest_[group] = earliest;
  }
}

}  // namespace weft
