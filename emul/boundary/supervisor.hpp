#pragma once

#include <functional>
#include <list>

#include "emul/boundary/ground.hpp"
#include "emul/time/wall_clock.hpp"

namespace weft {

/// All the processes on a lab's hosts. It gives their threads turns, and says how far the fabric may go.
class Supervisor : Pinned {
 public:
  Supervisor(Scheduler& scheduler, Reactor& reactor, const std::string& folder, Standing::Rules rules);
  ~Supervisor();

  TaskHost& add_host(TaskHost host);
  const std::map<std::uint32_t, TaskHost>& hosts() const { return hosts_; }
  /// A process has just been started. Time waits for it.
  void expect(pid_t process, channel::Hello identity);
  /// A frame has reached a host's kernel.
  void stir(TaskHost& host);

  /// Takes in what threads have done, and does what is due at the present time, short of giving turns.
  void serve(WallClock::time_point wall);
  /// Whether nothing is under way that could yet change what happens now.
  bool may_act() const { return standing_.may_act(rules_); }
  /// Lets the threads whose time has come run. Returns whether there were any.
  bool give_turns();
  /// How far the fabric may go.
  Time reach() const;
  /// The same, where it does not wait for running threads.
  Time next_due() const { return std::min({next_sweep_, next_full_settling_, standing_.due}); }
  const Standing& standing() const { return standing_; }
  bool any_resting() const;
  /// Whether a host's kernel has a segment or a question that one of its own timers will send, or a
  /// request or a device that it serves in real time.
  bool kernels_are_busy() const;

  /// Time stands still because the user wants it to. Call this instead of moving it.
  void go_on_while_held();
  /// Shows the time to threads that the fabric does not wait for.
  void publish_time() const;
  /// Until a thread or a descriptor needs the engine, at most.
  void sleep(WallClock::duration limit);

 private:
  struct Caller {
    Descriptor connection;
    Reactor::Subscription watch;
  };

  void accept_caller();
  void hear_hello(std::list<Caller>::iterator caller);
  Task* find(pid_t process) const;
  void observe(WallClock::time_point wall);
  void settle(WallClock::time_point wall);
  bool do_what_is_due(WallClock::time_point wall);
  void go_on_beside_debugger(WallClock::time_point wall);
  void go_on_alone(WallClock::time_point wall, const std::function<bool(const Task&)>& may);
  void add_up();

  Ground ground_;
  Standing::Rules rules_;
  std::map<std::uint32_t, TaskHost> hosts_;
  std::vector<std::unique_ptr<Task>> tasks_;
  Standing standing_;
  Time next_sweep_ = never;
  Time next_full_settling_ = never;
  /// When the lab was last not held, by its user or by a debugger.
  WallClock::time_point last_free_{};
  bool held_ = false;

  Descriptor listener_;
  std::list<Caller> callers_;
  Reactor::Subscription listening_;
};

}  // namespace weft
