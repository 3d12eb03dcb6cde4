#pragma once

#include <deque>

#include "emul/boundary/ground.hpp"
#include "emul/boundary/watched_thread.hpp"
#include "emul/verbs/process_link.hpp"

namespace weft {

class Image;

/// A process on a host, from its start to its end, and its threads' places on the lab's clock.
///
/// While no preload library is connected, as it starts a program or ends, it counts as one thread in the
/// kernel.
class Task final : public ProcessLink, Pinned {
 public:
  /// A waiting thread, and the time from which it may run.
  struct Turn {
    /// The order at one instant. A thread in a call may be about to rest, and one at work to write.
    enum class Kind : std::uint8_t { call, look, work };

    Time due = never;
    WatchedThread* thread = nullptr;
    Kind kind = Kind::call;

    bool operator<(const Turn& other) const {
      return std::pair(due, kind) < std::pair(other.due, other.kind);
    }
  };

  Task(Ground& ground, pid_t id, TaskHost& host, std::uint32_t slot);
  ~Task();

  pid_t id() const { return id_; }
  TaskHost& host() const { return *host_; }
  std::uint32_t slot() const { return slot_; }
  void announce_exec(std::uint32_t used_us) { used_before_exec_ = used_us; }
  Timers& timers() { return timers_; }
  bool has_ended() const { return ended_; }
  /// Null while no library is connected.
  Image* image() const { return image_.get(); }
  /// On its own clock, which leaves the lab's only while that is held, or while its sends are.
  Time now() const { return frozen_at_.value_or(ground_.scheduler.now() + lead_); }

  /// It has started a program, whose library has this connection.
  void begin_image(Descriptor connection, Descriptor memory, TaskHost& host, std::uint32_t slot);
  /// By its number in the process's own PID namespace.
  pid_t thread_number(pid_t own_number) const;
  void give_notice(const std::string& what);

  /// Takes in what its threads have done.
  void observe(WallClock::time_point wall);
  /// Finds the blocked threads that the kernel has woken, if anything on its host can have, or `everywhere`.
  void settle(WallClock::time_point wall, bool everywhere);
  /// Fires timers, rings doorbells and ends timeouts. Returns whether there were any.
  bool do_what_is_due(WallClock::time_point wall);
  const Standing& standing() const { return standing_; }
  const Turn& next_turn() const { return next_turn_; }
  void give_turn(WallClock::time_point wall);
  /// The process that has stopped any of its threads.
  std::optional<pid_t> debugger() const { return debugger_; }
  bool is_resting() const { return resting_; }
  bool waits_for_company() const { return !company().lets_run(next_turn_.kind == Turn::Kind::look); }
  /// Of a thread in any process.
  void note_progress(const ThreadProgress& progress);
  WallClock::time_point next_look() const { return next_look_; }
  /// The lab's time has stood still since `since`. Lets the process's own clock go on to what it waits for.
  void go_on_alone(WallClock::time_point since, WallClock::time_point wall);
  void publish_time() const;

  channel::Page& page() const override;
  void note_news() override;
  void note_event() override;
  void set_frozen(bool frozen) override;

 private:
  void end_image();
  void find_new_threads();
  void note_thread(std::optional<WatchedThread>& thread, WallClock::time_point wall);
  void take_doorbells(channel::Thread& record);
  void update_standing();
  const Company& company() const { return joined_ != nullptr ? *joined_ : own_company_; }
  void set_company(const Company& own);
  Time in_lab_time(Time own) const;
  void move_on_to(Time own);

  Ground& ground_;
  pid_t id_;
  TaskHost* host_;
  std::uint32_t slot_;
  std::optional<std::uint32_t> used_before_exec_;
  Timers timers_;
  bool ended_ = false;

  std::unique_ptr<Image> image_;
  /// Stands for the process while it has no image.
  std::unique_ptr<channel::Thread> stand_in_;
  std::deque<std::optional<WatchedThread>> threads_;  // by place in the page
  std::deque<channel::Doorbell> doorbells_;           // in order of time
  std::uint32_t news_ = 0;
  std::uint64_t signals_seen_ = 0;
  bool stirred_ = false;
  bool changed_ = true;

  Time lead_{};
  std::optional<Time> frozen_at_;
  WallClock::time_point last_turn_{};

  Standing standing_;
  Turn next_turn_;
  Time next_deadline_ = never;  // on its own clock, as is the next
  Time next_wish_ = never;      // the earliest that it has reached by its own work
  bool active_ = false;
  std::optional<pid_t> debugger_;
  bool resting_ = false;
  Company own_company_;
  Company* joined_ = nullptr;  // its host's, if it shares memory
  WallClock::time_point next_look_ = WallClock::time_point::max();
};

}  // namespace weft
