#include "emul/boundary/watched_thread.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

namespace weft {
namespace {

using namespace std::chrono_literals;
using channel::State;
using Finding = ThreadProbe::Finding;

// How often the engine looks decides how long a lab takes, and hardly what it gives.
constexpr auto first_poke = 100us;
constexpr auto first_poke_after_spin = 10us;
/// Where it shares a core with the engine, a poke adds 20 us to a thread's processor time.
constexpr auto first_poke_in_computation = 1ms;
constexpr auto first_look_in_kernel = 4us;
constexpr WallClock::duration longest_between_looks = 2ms;

/// Whatever a program does, with the shared page too, it cannot stop the lab.
constexpr auto longest_silence = 5s;

}  // namespace

void queue_signal(pid_t process, pid_t thread, siginfo_t info) {
  thread != 0 ? syscall(SYS_rt_tgsigqueueinfo, process, thread, info.si_signo, &info)
              : syscall(SYS_rt_sigqueueinfo, process, info.si_signo, &info);
}

bool WatchedThread::is_active() const {
  return state() == State::blocked ? roused_ : state() != State::catching_up && state() != State::resting;
}

void WatchedThread::show(const Company& company) {
  const bool watched = company.polling > (polls_ ? 1 : 0);
  if (record_.watched != watched) record_.watched = watched;
  const bool accompanied = company.running + company.ready > (holds_time() ? 1 : 0);
  if (record_.accompanied != accompanied) {
    record_.accompanied = accompanied;
    // It times its turns from its next call or poke.
    if (accompanied && state() == State::running && record_.state == word_) {
      calls_ = record_.calls;
      next_look_ = std::min(next_look_, last_sign_ + (interval_ = first_poke));
    }
  }
  if (company.running > (holds_time() ? 1 : 0) && !record_.crowded) record_.crowded = true;
}

void WatchedThread::poke(bool even_in_call) const {
  siginfo_t info{};
  info.si_signo = channel::poke_signal;
  info.si_code = SI_QUEUE;
  info.si_value.sival_int = channel::poke_value;
  ++record_.poking;
  if (even_in_call || !record_.in_call) queue_signal(process_, number_, info);
  ++record_.poking;
}

void WatchedThread::rouse(WallClock::time_point now) {
  poke(true);
  roused_ = true;
  restart_looks(now, first_poke);
}

void WatchedThread::restart_looks(WallClock::time_point now, WallClock::duration first) {
  last_sign_ = now;
  next_look_ = now + (interval_ = first);
  overdue_ = false;
  debugger_.reset();
  if (!has_ended()) finding_ = Finding::awake;
}

WallClock::duration WatchedThread::first_interval(bool gave_sign) const {
  if (state() == State::in_kernel || state() == State::ending) return first_look_in_kernel;
  if (record_.spins && (gave_sign || record_.watched)) return first_poke_after_spin;
  const bool is_left_alone = state() == State::running && record_.likely_to_compute && !record_.watched;
  return is_left_alone ? first_poke_in_computation : first_poke;
}

bool WatchedThread::observe(WallClock::time_point now) {
  const channel::StateWord word = record_.state;
  time_ = record_.time;
  polls_ = record_.polls;
  return follow(word, now);
}

bool WatchedThread::follow(channel::StateWord word, WallClock::time_point now) {
  const bool answered = std::exchange(pokes_answered_, record_.pokes_answered.load()) != pokes_answered_;
  const bool moved = std::exchange(word_, word) != word;
  if (moved) {
    roused_ = false;
    rest_ = {};
  }
  if (!is_active()) return false;
  const bool called = (now >= next_look_ || record_.spins) &&
                      std::exchange(calls_, record_.calls.load(std::memory_order_relaxed)) != calls_;
  if (moved || called || (answered && record_.spins)) {
    restart_looks(now, first_interval(called || answered));
  } else if (answered) {
    last_sign_ = now;
    overdue_ = false;
  }
  return now >= next_look_ && look(now);
}

bool WatchedThread::look(WallClock::time_point now) {
  next_look_ = now + (interval_ = std::min(interval_ * 3 / 2, longest_between_looks));
  finding_ = probe_.look();
  debugger_.reset();
  // A debugger also stops a new child, for which its parent waits, and must reap threads that have ended.
  const bool may_await_debugger = state() == State::calling
                                      ? finding_ != Finding::awake
                                      : finding_ == Finding::ended && state() != State::ending;
  if (finding_ == Finding::debugged || may_await_debugger) {
    const pid_t tracer = debugger_of(process_, number_);
    if (tracer != 0 || finding_ == Finding::debugged) debugger_ = tracer;
  }
  if (debugger_) last_sign_ = now;
  overdue_ = now - last_sign_ > longest_silence;
  if (finding_ == Finding::awake && state() == State::running) poke(false);
  if (finding_ != Finding::asleep || state() == State::calling || state() == State::ending) return false;
  // The thread knows its deadline by this word, so one that goes back to sleep keeps it.
  if (std::exchange(roused_, false)) return true;
  channel::StateWord expected = word_;
  if (!record_.state.compare_exchange_strong(expected, followed_by(word_, State::blocked))) return false;
  word_ = followed_by(word_, State::blocked);
  record_.polls = polls_ = false;
  return true;
}

bool WatchedThread::check_for_waking(WallClock::time_point now, bool by_signal) {
  if (state() != State::blocked || roused_) return false;
  const bool is_marked = record_.may_be_woken && record_.may_be_woken.exchange(false);
  if (record_.sleeps_on != 0 && !is_marked && !by_signal && record_.state == word_) return false;
  // In this order, since a thread that wakes and says so then sleeps again.
  if (probe_.look() == Finding::asleep && record_.state == word_) return false;
  restart_looks(now, first_look_in_kernel);
  return roused_ = true;
}

bool WatchedThread::repeat_poll(WallClock::time_point now) {
  if (state() != State::blocked || roused_ || !record_.polls_files) return false;
  rouse(now);
  return true;
}

void WatchedThread::time_out(WallClock::time_point now) {
  record_.until = no_deadline;
  rouse(now);
}

void WatchedThread::begin_turn(WallClock::time_point now, bool to_look) {
  waiting_word_ = word_;
  follow(followed_by(word_, State::running), now);
  look_word_ = to_look ? word_ : 0;
}

void WatchedThread::release() {
  if (record_.state.compare_exchange_strong(waiting_word_, word_) && record_.asleep != 0)
    syscall(SYS_futex, &record_.state, FUTEX_WAKE, 1);
}

}  // namespace weft
