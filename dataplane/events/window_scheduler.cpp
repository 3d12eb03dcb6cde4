#include "dataplane/events/window_scheduler.hpp"

namespace weft {

void WindowScheduler::set_sides(const std::vector<std::uint8_t>& sides) {
  inboxes_.resize(sides.size());
  processes_.resize(sides.size());
  far_.resize(sides.size());
  for (std::vector<Time>& groups : group_earliest_) groups.assign(sides.size() / group_size + 1, never);
  for (std::size_t node = 0; node < sides.size(); ++node)
    inboxes_[node].group_earliest = &group_earliest_[sides[node]][node / group_size];
}

void WindowScheduler::post(const FrameEvent& event, Inbox& inbox) {
  *inbox.group_earliest = lesser(*inbox.group_earliest, event.at);
  if (event.at <= horizon_) return append(event, inbox);
  const std::size_t node = &inbox - inboxes_.data();
  far_[node].push_back(event);
  std::ranges::push_heap(far_[node], later);
  processes_[node].earliest_far = far_[node].front().at;
}

void WindowScheduler::append(const FrameEvent& event, Inbox& inbox) {
  if (inbox.end == inbox.limit) {
    const std::size_t room = std::max<std::size_t>(8, 2 * inbox.all().size());
    auto larger = std::make_unique<FrameEvent[]>(room);
    inbox.end = std::ranges::copy(inbox.all(), larger.get()).out;
    inbox.limit = larger.get() + room;
    inbox.events = std::move(larger);
  }
  *inbox.end++ = event;
}

void WindowScheduler::keep_left(Inbox& inbox, Time earliest) {
  FrameEvent* kept = inbox.events.get();
  for (const FrameEvent* event : events_.posted_left()) {
    earliest = lesser(earliest, event->at);
    *kept++ = *event;
  }
  inbox.end = kept;
  for (const Event& event : events_.added_left()) {
    earliest = lesser(earliest, event.at);
    append({event}, inbox);
  }
  *inbox.group_earliest = lesser(*inbox.group_earliest, earliest);
}

void WindowScheduler::take_far(std::uint32_t node) {
  std::vector<FrameEvent>& far = far_[node];
  for (Time& earliest = processes_[node].earliest_far; earliest <= end_;) {
    std::ranges::pop_heap(far, later);
    append(far.back(), inboxes_[node]);
    far.pop_back();
    earliest = far.empty() ? never : far.front().at;
  }
}

void WindowScheduler::look_ahead(std::size_t place) {
  // For a node with little to do, it does not pay to fetch all its state.
  constexpr std::size_t most_lines_per_event = 24;
  ahead_ = {};
  if (place + 1 >= due_.size()) return;
  const std::span<const FrameEvent> events = inboxes_[due_[place + 1]].all();
  const CacheLines& lines = processes_[due_[place + 1]].lines;
  ahead_ = {{lines.data(), lines.size() <= most_lines_per_event * events.size() ? lines.size() : 0},
            std::as_bytes(events)};
  if (place + 3 >= due_.size()) return;
  for (int i = 0; i < 2; ++i)
    fetch_beyond(processes_[due_[place + 2]].lines.data(), i * CacheLines::line_bytes);
  __builtin_prefetch(&processes_[due_[place + 3]]);
}

// Each group's earliest time starts afresh. The nodes put back what they leave.
void WindowScheduler::find_due(int side) {
  due_.clear();
  for (std::size_t group = 0; group < group_earliest_[side].size(); ++group) {
    Time& earliest = group_earliest_[side][group];
    if (earliest > end_) continue;
    earliest = never;
    const std::size_t last = std::min(inboxes_.size(), (group + 1) * group_size);
    for (std::uint32_t node = group * group_size; node < last; ++node) {
      const Inbox& inbox = inboxes_[node];
      if (inbox.group_earliest != &earliest) continue;
      Time first = never;
      for (const FrameEvent* event = inbox.events.get(); event != inbox.end && first > end_; ++event)
        first = lesser(first, event->at);
      if (first <= end_ || (first = lesser(first, processes_[node].earliest_far)) <= end_) {
        due_.push_back(node);
      } else {
        earliest = lesser(earliest, first);
      }
    }
  }
}

void WindowScheduler::run(int side, Time start, Time end) {
  // Listing a node's hot lines is then too seldom to cost anything.
  constexpr std::int64_t events_per_line_listed = 16;
  events_.set_window(start, end);
  end_ = end;
  horizon_ = end + 3 * (end - start) + std::chrono::microseconds(2);
  find_due(side);
  for (std::size_t place = 0; place < due_.size(); ++place) {
    Inbox& inbox = inboxes_[running_ = due_[place]];
    Process& node = processes_[running_];
    look_ahead(place);
    if (node.earliest_far <= end_) take_far(running_);
    events_.load(inbox.all());
    const std::size_t due = inbox.all().size() - events_.posted_left().size();
    events_run_ += due;
    now_ = latest_run_;
    node.process->run_window(*this);
    if ((node.events_until_listing -= static_cast<std::int64_t>(due)) < 0) {
      node.lines.clear();
      node.process->list_hot_lines(node.lines);
      node.events_until_listing = events_per_line_listed * static_cast<std::int64_t>(node.lines.size());
    }
    keep_left(inbox, node.earliest_far);
    latest_run_ = std::max(latest_run_, now_);
  }
  running_ = no_node;
}

}  // namespace weft
