#pragma once

#include <ucontext.h>

#include <span>

#include "emul/boundary/channel.hpp"
#include "emul/preload/entries.hpp"
#include "emul/preload/stopwatch.hpp"
#include "emul/preload/turn_timer.hpp"
#include "emul/time/count_watch.hpp"
#include "emul/time/lock_search.hpp"
#include "emul/time/lock_watch.hpp"
#include "emul/time/loop_watch.hpp"
#include "emul/time/relay_watch.hpp"
#include "emul/time/repeat_watch.hpp"
#include "emul/time/spin_watch.hpp"
#include "emul/time/turns.hpp"

namespace weft::preload {

/// The library's side of one thread: its time, and its turns.
///
/// The GS register points here, because programs on x86-64 leave that alone, and lay out thread-local storage
/// each in their own way. A signal's handler may call into the library at any point, and need not return.
struct Thread {
  enum class Role : std::uint8_t {
    outside,  // it keeps real time
    on_clock,
    borrowed,  // by a child of vfork, for which it waits
  };
  /// What the clone that it is making will give.
  enum class Birth : std::uint8_t { thread, process, borrower, stranger };
  /// Whose signal has ended its system call.
  enum class Interrupter : std::uint8_t { none, poke, program };

  /// A poll's answer may be this old.
  static constexpr Picoseconds oldest_answer = 2 * one_us;

  /// For fewer bytes, a call's processor time is mostly the cost of being woken.
  static constexpr long least_charged_copy = 4096;

  static Thread& own() {
    Thread* found = nullptr;
    asm volatile("mov %%gs:0, %0" : "=r"(found));
    return *found;
  }
  /// For all that keep real time.
  static Thread& outsider();
  /// By place in the page. Some may be null, or have ended.
  static std::span<Thread*> all();
  /// By its number in the process's own PID namespace.
  static Thread* find(std::int32_t id);
  /// Takes a place in the page, as `calling`. Returns null if there is none.
  static Thread* make();
  /// Makes this the calling thread's. From then on the engine can find it, and it holds time.
  void adopt();
  /// A new thread waits for its first turn.
  void begin(Picoseconds used = 0);
  /// Both, for the only thread of a process that has just attached, and has done this much work.
  static void begin_process(Picoseconds used = 0);

  bool on_clock() const { return role == Role::on_clock; }

  /// Charges the work that it has done since it left the library.
  void enter();
  void leave();
  /// Of its life on the lab's clock, the part in which it has not been blocked.
  Picoseconds busy_time() const { return meter.now() - idle_time; }
  /// It has been blocked until this time.
  void idle_until(Picoseconds time) {
    idle_time += std::max<Picoseconds>(time - meter.now(), 0);
    meter.reach(time);
  }
  void count_call() { shared->calls.store(++calls, std::memory_order_relaxed); }
  channel::StateWord set_state(channel::State next);

  /// Waits for the fabric to reach its time, so that what it does next happens then.
  void catch_up();
  /// Lets what its last call has set off happen first.
  void give_way();
  /// As catch_up(), if it is further ahead than this.
  void catch_up_beyond(Picoseconds lead);
  /// Makes sure that it has not passed a timer, or kept the others waiting for long.
  void keep_in_step();
  /// Where the program's stack begins, and what its registers hold, for the poll that may follow.
  void note_caller(const CountWatch::Poll& poll, std::span<const long> registers);
  /// It has just read a clock.
  void note_clock_reader(const Registers& registers);
  /// After a poll that found nothing. It rests, if that was the last of enough.
  void note_nothing(Rests::Poll poll);
  /// After one that found something.
  void note_answer();
  /// It is about to take a spin lock, and rests now if it has put that off.
  void note_spin_lock(std::uintptr_t stack_pointer);
  /// Whether a poll is to find nothing at once, since the thread only looks for a place to rest.
  bool strays() { return is_astray && goes_on_straying(); }
  /// Charges its work so far, or has it rest if it is watching memory. These are the signal's registers, and
  /// how long after its timer's expiry it has come.
  void answer_poke(greg_t* registers, Picoseconds delay);
  /// Makes a system call that may block, and gives -EINTR at `limit`. If that has come, the call must not
  /// block.
  long wait_in_kernel(const Call& call, Picoseconds limit);
  /// That call has copied so many bytes.
  void charge_copying(long bytes) {
    if (on_clock() && bytes >= least_charged_copy) meter.work(used_in_kernel);
  }
  /// Makes a call that is not expected to block, as part of the thread's work.
  long work_in_kernel(const Call& call);
  /// A handler of the program's, which may have made calls of its own, goes back to one of those two.
  void return_to_call(Interrupter by);
  /// It may have woken others.
  void stir();
  /// It has posted work or found a completion. `place` stands for where in the program it has.
  void use_device(std::uintptr_t place) {
    meter.use_device(place);
    relay_watch.note_device();
  }
  void ring(std::uint32_t queue_pair, std::uint32_t posted);

  Thread* self = this;
  /// The top of a stack for code that runs on small ones, or null while that is in use.
  void* spare_stack = nullptr;
  /// It polls in vain, and other threads may want its locks.
  bool watches_locks = false;
  channel::Thread* shared = nullptr;
  Role role = Role::outside;
  bool inside = false;
  Interrupter interrupter = Interrupter::none;
  /// It runs on a small signal stack, and pokes are blocked for that reason alone.
  struct CrampedHandler {
    int signal;
    stack_t stack;
    std::uintptr_t interrupted_at;  // the stack pointer
  };
  std::optional<CrampedHandler> cramped_handler;
  /// The program believes so.
  bool blocks_poke_signal = false;
  /// A thread of the program has sent it that signal.
  std::atomic<bool> is_signalled = false;
  bool was_blocked = false;        // in its last system call
  Picoseconds used_in_kernel = 0;  // by that call
  Picoseconds real_time_in_kernel = 0;
  bool shown_computing = false;
  Meter meter;
  /// With the lab's time before it began.
  Picoseconds idle_time = 0;
  /// To its process's other threads.
  std::atomic<Picoseconds> shown_busy_time = 0;
  Stopwatch stopwatch;
  TurnTimer turn_timer;
  Picoseconds deadline = no_deadline;  // of the system call that it is in
  /// When its turn began. If there has been more, a rest ends at once.
  std::uint32_t news_seen = 0;
  std::uint32_t calls = 0;
  std::uint32_t pauses = 0;
  std::uint32_t poking_seen = 0;
  struct {
    bool adjust_flag;
    std::uint32_t calls;
  } last_poke{};
  SpinWatch spin_watch;
  RepeatWatch repeat_watch;
  RelayWatch relay_watch;
  /// Its timer was last set for that.
  bool times_relay = false;
  /// A long wait makes it sleep at once for this many more.
  unsigned waits_to_sleep = 0;

  struct {
    Birth birth;
    Thread* child;
    std::atomic<std::uint32_t> child_ready;
    std::array<int, 2> pipe;
  } cloning{};
  /// Where it builds the environment for a new program.
  struct {
    char* bytes;
    std::size_t size;
  } scratch{};

  struct {
    CountWatch::Poll poll;
    StackView::Registers registers;
  } caller{};
  StackView view{};
  LoopWatch loop_watch;
  CountWatch count_watch;
  LockWatch lock_watch;
  LockSearch lock_search;
  /// In vain, in its latest turn.
  std::atomic<bool> polls_queue = false;
  /// A poke may end that at any point.
  std::atomic<bool> is_astray = false;
  unsigned stray_polls = 0;

 private:
  /// Returns the time at which the engine let it go on.
  Picoseconds wait(channel::State state, Picoseconds until);
  /// It has been blocked, or is new.
  void wait_for_turn();
  bool state_changes_soon(channel::StateWord word);
  SpinWatch::Finding look_for_spin(greg_t* registers);
  /// Whether that work seems to be a wait for another thread.
  bool waits_busily(const greg_t* registers, bool has_surely_run);
  /// Like keep_in_step(), for a thread that a poke has found at work.
  void keep_working(Picoseconds used);
  void time_relay();
  /// Returns false if the poke has come too late for that.
  bool stop_for_relay(Picoseconds used);
  Turns turns() const;
  /// Up to a page. Returns how many words there were.
  std::size_t read_own_stack(std::uintptr_t start, std::span<std::uint64_t> words) const;
  const StackView& read_stack(StackView& wanted) const;
  void show_polling() const;
  void note_polling();
  bool is_watched() const { return shared->watched.load(std::memory_order_relaxed); }
  /// It has been waiting for part of its turn. Returns whether this is the first that it is seen in it.
  bool watch_loop();
  void watch_count(Rests::Poll poll);
  /// Sees whether it has left its loop in the turn that is ending.
  void review_turn();
  /// Waits for news, or for a while.
  void rest();
  /// The same, where it may hold a lock.
  void rest_in_poll();
  bool may_starve_sibling() const;
  void stray();
  void answer_poke_astray(std::uintptr_t place);
  bool goes_on_straying();
  Picoseconds rest_until(Picoseconds time);
  void show_computing();
  void time_turn();
  void shun_pokes();
  void note_absence() {
    stopwatch.note_absence();
    meter.note_absence();
  }
  void end_call() const {
    shared->in_call.store(false, std::memory_order_relaxed);
    shared->sleeps_on.store(0, std::memory_order_relaxed);
  }
};

/// The time that a thread spends in the library is not the program's.
class Visit {
 public:
  explicit Visit(Thread& thread) : thread_(thread) {
    if (thread.on_clock()) thread.enter();
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    if (!thread_.on_clock()) return;
    thread_.count_call();
    thread_.leave();
  }

 private:
  Thread& thread_;
};

}  // namespace weft::preload
