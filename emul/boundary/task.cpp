#include "emul/boundary/task.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include "emul/boundary/image.hpp"

namespace weft {
namespace {

using channel::State;

/// A time from the shared page.
Time believable(Picoseconds time) {
  constexpr Time last = std::chrono::days(101);
  return time >= last.count() ? never : Time(std::max<Picoseconds>(time, 0));
}

/// The kernel shows a process as ended just before it wakes the parent, under a lock that this takes too.
void wait_until_parent_is_told() {
  siginfo_t ignored{};
  waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT);
}

}  // namespace

Task::Task(Ground& ground, pid_t id, TaskHost& host, std::uint32_t slot)
    : ground_(ground), id_(id), host_(&host), slot_(slot), timers_(id, ground.timer_files) {
  end_image();
}

Task::~Task() { set_company({}); }

channel::Page& Task::page() const { return image_->page(); }

void Task::end_image() {
  threads_.clear();
  doorbells_.clear();
  image_.reset();
  frozen_at_.reset();
  stand_in_ = std::make_unique<channel::Thread>();
  stand_in_->state = followed_by(0, State::in_kernel);
  stand_in_->until = no_deadline;
  threads_.emplace_back(std::in_place, *stand_in_, id_, id_);
  ground_.stir(*host_);
  update_standing();
  changed_ = true;
}

void Task::begin_image(Descriptor connection, Descriptor memory, TaskHost& host, std::uint32_t slot) {
  end_image();
  host_ = &host;
  host.used = true;
  slot_ = slot;
  lead_ = {};
  timers_.note_exec();
  auto image = std::make_unique<Image>(ground_, *this, std::move(connection), std::move(memory));
  threads_.clear();
  image_ = std::move(image);
  page().facts.used_before_exec = std::exchange(used_before_exec_, std::nullopt);
  news_ = 0;
  if (host.verbs != nullptr) {
    page().threads[0].state = followed_by(0, State::calling);
    page().thread_extent = 1;
    threads_.emplace_back(std::in_place, page().threads[0], id_, id_);
  }
  update_standing();
  changed_ = true;
  publish_time();
  image_->greet();
}

void Task::give_notice(const std::string& what) {
  constexpr std::size_t most_notices = 16;
  if (host_->notices.size() < most_notices) host_->notices.insert(program_of(id_) + " " + what);
}

pid_t Task::thread_number(pid_t own_number) const { return find_thread(id_, own_number, {}).value_or(0); }

void Task::publish_time() const {
  if (!image_) return;
  page().now.store(now().count(), std::memory_order_relaxed);
  page().next_timer.store(timers_.next_due().count(), std::memory_order_relaxed);
}

// A thread that has yet to give its number is being made, and its parent holds time for it.
void Task::find_new_threads() {
  threads_.resize(std::clamp<std::size_t>(page().thread_extent, threads_.size(), channel::max_threads));
  for (std::size_t index = 0; index < threads_.size(); ++index) {
    channel::Thread& record = page().threads[index];
    if (threads_[index] || channel::state_of(record.state) == State::unused || record.id == 0) continue;
    std::set<pid_t> known;
    for (const std::optional<WatchedThread>& other : threads_) {
      if (other) known.insert(other->number());
    }
    // The record of no thread is garbage, which must not hold time, unless its thread has just ended.
    if (const std::optional<pid_t> number = find_thread(id_, record.id, known);
        number || channel::state_of(record.state) == State::ending) {
      threads_[index].emplace(record, id_, number.value_or(0));
    } else {
      record.id = 0;
    }
  }
}

void Task::take_doorbells(channel::Thread& record) {
  const std::uint32_t rung = record.doorbells_rung;
  const std::uint32_t count = std::min<std::uint32_t>(rung - record.doorbells_taken, record.doorbells.size());
  for (std::uint32_t next = rung - count; next != rung && doorbells_.size() < limits::work_requests; ++next) {
    const channel::Doorbell bell = record.doorbells[next % record.doorbells.size()];
    doorbells_.insert(std::ranges::upper_bound(doorbells_, bell.time, {}, &channel::Doorbell::time), bell);
  }
  if (count > 0) record.doorbells_taken.store(rung, std::memory_order_relaxed);
}

void Task::note_thread(std::optional<WatchedThread>& thread, WallClock::time_point wall) {
  channel::Thread& record = thread->record();
  const bool blocked = thread->observe(wall);
  // What it did is taken after its time, so that the fabric cannot pass any of it.
  take_doorbells(record);
  const bool has_stopped = !thread->is_active() || thread->state() == State::ending;
  if (has_stopped && record.progressed && record.progressed.exchange(false))
    ground_.progress.push_back(
        {this, &*thread, in_lab_time(believable(record.time)), !record.at_work, record.relays});
  // A call that blocks may first have sent something.
  if ((record.stirred && record.stirred.exchange(false)) || blocked) ground_.stir(*host_);
  if (record.sent_signal && record.sent_signal.exchange(false)) {
    ground_.bring_news(*host_);
    ++ground_.signals;
  }
  if (record.wrote_to_terminal && record.wrote_to_terminal.exchange(false)) host_->has_terminal_text = true;
  if (thread->is_overdue())
    give_notice("held the lab for 5 s without a call that Weft could see, so time went on without it");

  if (image_ ? thread->state() == State::ending && thread->has_ended() : thread->all_have_ended()) {
    ground_.stir(*host_);
    ended_ = !image_;
    if (ended_) {
      wait_until_parent_is_told();
      ++ground_.signals;
    }
    thread.reset();
    record.id = 0;
    record.calls = record.doorbells_rung = record.doorbells_taken = 0;
    record.state = followed_by(record.state, State::unused);
  }
}

void Task::observe(WallClock::time_point wall) {
  if (image_ && page().changed && page().changed.exchange(false)) changed_ = true;
  if (!changed_ && !active_ && !(image_ && image_->has_hung_up())) return;
  if (image_) {
    if (changed_) find_new_threads();
    const auto calls = [](const std::optional<WatchedThread>& thread) {
      return thread && channel::state_of(thread->record().state) == State::calling;
    };
    if (changed_ && std::ranges::any_of(threads_, calls)) image_->serve_request();
    image_->take_counts();
    if (image_->has_hung_up()) end_image();
  }
  for (std::optional<WatchedThread>& thread : threads_) {
    if (thread) note_thread(thread, wall);
  }
  update_standing();
  // In a run that must repeat, nothing that a thread is shown may change within its turn.
  if (!active_ || host_->facts.repeats) return;
  for (std::optional<WatchedThread>& thread : threads_) {
    if (!thread || !thread->is_active()) continue;
    thread->show(company());
    next_look_ = std::min(next_look_, thread->next_look());
  }
}

void Task::set_company(const Company& own) {
  if (joined_ != nullptr) joined_->replace(own_company_, {});
  own_company_ = own;
  joined_ = image_ && page().shares_memory ? &host_->company : nullptr;
  if (joined_ != nullptr) joined_->replace({}, own_company_);
}

void Task::note_progress(const ThreadProgress& progress) {
  if (!resting_ || &company() != &progress.task->company() || progress.at == never) return;
  for (std::optional<WatchedThread>& thread : threads_) {
    if (!thread || &*thread == progress.thread || thread->state() != State::resting) continue;
    thread->rest().note_progress(now() + (progress.at - ground_.scheduler.now()),
                                 progress.ended || progress.relays);
    if (progress.ended) thread->record().prompted = true;
  }
  update_standing();
}

void Task::settle(WallClock::time_point wall, bool everywhere) {
  if (image_ && host_->has_news) note_news();
  if (!std::exchange(stirred_, false) && !host_->stirred && !everywhere) return;
  const bool by_signal = std::exchange(signals_seen_, ground_.signals) != ground_.signals;
  for (std::optional<WatchedThread>& thread : threads_) {
    if (!thread) continue;
    if (thread->check_for_waking(wall, by_signal)) changed_ = true;
    // A terminal passes text on a little later, unless it is polled.
    if (host_->has_terminal_text && thread->repeat_poll(wall)) changed_ = true;
  }
  if (changed_) update_standing();
  if (!image_ && !active_ && !ended_)
    give_notice("ran without Weft's library, on the real clock and with no RDMA device");
}

Time Task::in_lab_time(Time own) const {
  if (own == never || (frozen_at_ && own > *frozen_at_)) return never;
  return ground_.scheduler.now() + (own - now());
}

void Task::update_standing() {
  standing_ = {};
  next_turn_ = {};
  changed_ = active_ = resting_ = false;
  debugger_.reset();
  Company company;
  next_look_ = WallClock::time_point::max();
  next_deadline_ = timers_.next_due();
  next_wish_ = doorbells_.empty() ? never : believable(doorbells_.front().time);
  standing_.add_ahead(in_lab_time(next_wish_));
  for (std::optional<WatchedThread>& thread : threads_) {
    if (!thread) continue;
    const channel::Thread& record = thread->record();
    const Time time = std::max(now(), believable(thread->time()));
    if (thread->polls()) ++company.polling;
    if (thread->is_active()) {
      active_ = true;
      next_look_ = std::min(next_look_, thread->next_look());
      const bool is_debugged = thread->debugger().has_value();
      if (is_debugged) debugger_ = thread->debugger();
      if (thread->holds_time()) {
        standing_.add_running(frozen_at_ ? ground_.scheduler.now() : in_lab_time(time));
        if (!is_debugged) ++company.running;
        if (!is_debugged && thread->is_looking()) ++company.looking;
        if (record.computes) standing_.computing_host = host_->number();
      }
      continue;
    }
    const bool rests = thread->state() == State::resting;
    const bool ready = thread->state() == State::catching_up || (rests && record.news_seen != news_);
    const Time due = ready ? time : std::max(time, thread->rest().due(believable(record.until)));
    (ready ? next_wish_ : next_deadline_) = std::min(ready ? next_wish_ : next_deadline_, due);
    if (ready) standing_.add_ahead(in_lab_time(due));
    if (thread->state() == State::catching_up) ++company.ready;
    resting_ = resting_ || rests;
    const Turn turn{in_lab_time(due), &*thread,
                    !ready           ? Turn::Kind::look
                    : record.at_work ? Turn::Kind::work
                                     : Turn::Kind::call};
    if (thread->state() != State::blocked && turn.due != never && turn < next_turn_) next_turn_ = turn;
  }
  set_company(company);
  if (image_ && active_) page().next_deadline.store(next_deadline_.count(), std::memory_order_relaxed);
  standing_.add_waiting(in_lab_time(next_deadline_));
  if (frozen_at_ && next_wish_ != never && next_wish_ > *frozen_at_) move_on_to(next_wish_);
}

bool Task::do_what_is_due(WallClock::time_point wall) {
  if (standing_.due > ground_.scheduler.now()) return false;
  bool done = false;
  for (; !doorbells_.empty() && believable(doorbells_.front().time) <= now(); done = true) {
    const channel::Doorbell bell = doorbells_.front();
    doorbells_.pop_front();
    image_->ring(bell);
  }
  if (timers_.next_due() <= now()) {
    timers_.fire(now());
    ++ground_.signals;
    note_event();
    done = true;
  }
  for (std::optional<WatchedThread>& thread : threads_) {
    if (!thread || thread->is_active() || thread->state() != State::blocked ||
        believable(thread->record().until) > now())
      continue;
    thread->time_out(wall);
    done = true;
  }
  if (done) update_standing();
  return done;
}

void Task::give_turn(WallClock::time_point wall) {
  publish_time();
  last_turn_ = wall;
  // It plans its turn by what it is shown, and by the deadlines that are left.
  WatchedThread& thread = *next_turn_.thread;
  thread.begin_turn(wall, next_turn_.kind == Turn::Kind::look);
  update_standing();
  thread.show(company());
  thread.release();
}

void Task::move_on_to(Time own) {
  if (own <= now()) return;
  frozen_at_ ? * frozen_at_ = own : lead_ += own - now();
  update_standing();
}

void Task::go_on_alone(WallClock::time_point since, WallClock::time_point wall) {
  if (next_wish_ != never) return move_on_to(next_wish_);
  const bool uses_fabric = image_ && image_->has_device();
  if (!uses_fabric && next_deadline_ - now() <= wall - std::max(since, last_turn_))
    move_on_to(next_deadline_);
}

void Task::note_news() {
  publish_time();
  page().news.store(++news_, std::memory_order_release);
  if (!resting_) return;
  changed_ = true;
  ground_.scheduler.interrupt();
}

void Task::note_event() {
  if (image_) note_news();
  changed_ = stirred_ = true;
  ground_.scheduler.interrupt();
}

void Task::set_frozen(bool frozen) {
  if (frozen == frozen_at_.has_value()) return;
  lead_ = now() - ground_.scheduler.now();
  frozen_at_ = frozen ? std::optional(now()) : std::nullopt;
  update_standing();
}

}  // namespace weft
