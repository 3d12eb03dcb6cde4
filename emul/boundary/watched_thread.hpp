#pragma once

#include "emul/boundary/channel.hpp"
#include "emul/boundary/probe.hpp"
#include "emul/time/company.hpp"
#include "emul/time/wall_clock.hpp"

namespace weft {

/// Sends a signal that carries a value. `thread` is 0 for the whole process.
void queue_signal(pid_t process, pid_t thread, siginfo_t info);

/// The engine's side of one thread. It finds out what the thread cannot say itself: that it has blocked in
/// the kernel, has been woken there, is stopped in a debugger, or has gone.
class WatchedThread {
 public:
  /// `number` is the kernel's, as the engine sees it.
  WatchedThread(channel::Thread& record, pid_t process, pid_t number)
      : record_(record), process_(process), number_(number), probe_(process, number) {}

  channel::Thread& record() const { return record_; }
  pid_t number() const { return number_; }
  /// As last observed.
  channel::State state() const { return channel::state_of(word_); }
  Picoseconds time() const { return time_; }
  /// Whether the fabric may not pass it.
  bool holds_time() const { return is_active() && !overdue_; }
  bool is_active() const;
  /// The process that has stopped it, or something that it waits for.
  std::optional<pid_t> debugger() const { return is_active() ? debugger_ : std::nullopt; }
  bool has_ended() const { return finding_ >= ThreadProbe::Finding::ended; }
  bool all_have_ended() const { return finding_ == ThreadProbe::Finding::all_ended; }
  /// It has held time still for so long, without a sign of life, that the lab goes on.
  bool is_overdue() const { return is_active() && overdue_; }
  WallClock::time_point next_look() const { return next_look_; }

  bool polls() const { return polls_; }
  /// Tells it whether any other of the company polls, runs, or is ready to.
  void show(const Company& company);
  /// Of its present rest.
  NextLook& rest() { return rest_; }

  /// Returns whether it has just been found blocked.
  bool observe(WallClock::time_point now);
  /// Something has happened that may have woken it in the kernel. Returns whether it has.
  bool check_for_waking(WallClock::time_point now, bool by_signal);
  /// Has it begin again, if it is blocked in a poll or a select. Returns whether it is.
  bool repeat_poll(WallClock::time_point now);
  /// Pokes it out of the kernel, where it is blocked.
  void time_out(WallClock::time_point now);
  /// From now on it counts as running, until all that it does has been taken in.
  void begin_turn(WallClock::time_point now, bool to_look = false);
  /// Lets it run in that turn.
  void release();
  /// It was let run to look, and has not stopped or called the kernel since.
  bool is_looking() const { return state() == channel::State::running && word_ == look_word_; }

 private:
  WallClock::duration first_interval(bool gave_sign) const;
  void restart_looks(WallClock::time_point now, WallClock::duration first);
  bool follow(channel::StateWord word, WallClock::time_point now);
  bool look(WallClock::time_point now);
  void poke(bool even_in_call) const;
  /// Out of the kernel.
  void rouse(WallClock::time_point now);

  channel::Thread& record_;
  pid_t process_;
  pid_t number_;
  ThreadProbe probe_;
  ThreadProbe::Finding finding_ = ThreadProbe::Finding::awake;
  std::optional<pid_t> debugger_;

  channel::StateWord word_ = 0;
  channel::StateWord waiting_word_ = 0;  // before its turn
  channel::StateWord look_word_ = 0;
  Picoseconds time_ = 0;
  NextLook rest_;
  bool polls_ = false;
  std::uint32_t calls_ = 0;
  std::uint32_t pokes_answered_ = 0;
  bool roused_ = false;  // from being blocked, and it has yet to say so
  bool overdue_ = false;
  WallClock::time_point last_sign_{};
  WallClock::time_point next_look_{};
  WallClock::duration interval_{};
};

}  // namespace weft
