#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <optional>

#include "emul/time/meter.hpp"

// How the preload library in a process talks to the engine: a socket for requests, and a shared page for what
// is too frequent for a socket. The engine trusts nothing that it reads from either.

namespace weft::channel {

/// The part of a lab's folder that programs use. Its name is short, as a socket's path must be.
inline constexpr const char* hosts_folder = "/h";
/// These lie there. So does each host's own folder, by its number, with stand-ins for /sys and /dev.
inline constexpr const char* library_name = "/libweft-preload.so";
inline constexpr const char* loader_name = "/weft-static";
inline constexpr const char* socket_name = "/programs";

/// "HOST SLOT", for a command that enters a host. The library empties it, so that no launcher can copy it.
/// Other processes take after their parents.
inline constexpr const char* entry_variable = "WEFT_ENTRY";
/// The static program that the loader is to run.
inline constexpr const char* static_variable = "WEFT_STATIC";

/// The engine sends this to end a wait, or to ask a silent thread how far it has come. Debuggers pass it on
/// quietly, and a process without the library ignores it. That holds for SIGURG too, but Go and PostgreSQL
/// work by that.
inline constexpr int poke_signal = SIGWINCH;
inline constexpr int poke_value = 0x57454654;

inline constexpr unsigned device_major = 231;
inline constexpr unsigned uverbs_minor = 192;
/// A file of /dev/infiniband is known by its minor number.
inline constexpr unsigned umad_minor = 0;
inline constexpr unsigned issm_minor = 64;
inline constexpr unsigned cm_minor = 255;
/// Stands for the channels of events that commands make.
inline constexpr unsigned events_minor = 256;

/// The permissions that mark a file as holding a setting.
inline constexpr unsigned tunable_mode = 01664;

inline constexpr std::size_t max_message = 4096;
inline constexpr std::uint32_t max_queue_pairs = 16384;
inline constexpr std::uint32_t max_files = 16384;
inline constexpr std::uint32_t max_threads = 4096;

struct Request {
  enum class Kind : std::uint32_t {
    hello,     // A Hello follows. It carries /proc/self/mem, and its reply the shared page.
    exec,      // The same, before running a program. number: the thread's processor time so far.
    rewrite,   // A Mapping follows, with its file; without one, it is the vDSO. The reply may carry a plan.
    spin,      // An address follows. The reply has the plan::Spin there.
    open,      // number: a minor. The reply carries a device context's rings, or else what the program reads.
    command,   // number: an index in `files`. What the program wrote to it follows.
    close,     // number: an index in `files`
    review,    // Descriptors have been closed, and the engine is to see which files are left.
    refresh,   // The host's files that change are about to be read.
    tunables,  // The host's files of settings are about to be looked at.
    store,     // What the program has written to such a file follows, and the file comes with it.
    netlink,   // number: a protocol. A message follows, with the socket that the reply is to be sent to.
    ethtool,   // The address of an ifreq follows. ENOSYS leaves it to the kernel, as for a netlink message.
    timer,     // A TimerCall follows, and the reply has the setting that it replaces.
    notice,    // number: a Notice
    pinned,    // Pages follow. The reply has the lowest stretch of them that a region needs, or none.
    move,      // A Move follows.
    unpinned,  // The reply has the Pages of a shelter that no region needs any longer, or none.
    backlog,   // It takes as long as the NIC that has just been given a frame needs for most of its queue.
    nudge,     // Look at the page. No reply.
  };

  Kind kind;
  std::int32_t number;
};

/// A request's response follows.
struct Reply {
  std::int64_t error;
  /// How long the caller must wait for what it has asked.
  Picoseconds takes;
};

/// A stretch of a process's addresses.
struct Pages {
  static constexpr std::uint64_t each = 4096;
  static constexpr std::uint64_t rounded_up(std::uint64_t bytes) { return (bytes + each - 1) / each * each; }

  std::uint64_t start = 0;
  std::uint64_t end = 0;

  bool empty() const { return start >= end; }
  std::uint64_t size() const { return end - start; }
  Pages within(Pages other) const { return {std::max(start, other.start), std::min(end, other.end)}; }
  /// It is empty only if both are.
  friend Pages lower_of(Pages a, Pages b) { return b.empty() || (!a.empty() && a.start <= b.start) ? a : b; }
};

/// Registered pages have a new address: by the program's wish, or in a shelter because it would lose them.
struct Move {
  enum class Kind : std::uint64_t { by_program, sheltered, to_be_copied };

  Pages from;
  std::uint64_t to;
  Kind kind;
};

struct Hello {
  std::uint32_t host;
  /// Which of the host's programs this is part of. Each has its own range of queue pair numbers.
  std::uint32_t slot;
};

struct Mapping {
  std::uint64_t offset;
  std::uint64_t size;
};

/// Ways in which a program has left the rule for time.
enum class Notice : std::uint8_t { unmetered_wait, code_not_rewritten, io_uring, lost_child, socket_timing };

/// The command for a umad file: an ioctl, or a write. The engine fetches what it points to.
struct MadCall {
  static constexpr std::uint64_t write = 0;

  std::uint64_t request;
  std::uint64_t address;
  std::uint64_t size;
};
/// A message that is read from such a file comes in pieces of at most this size.
inline constexpr std::size_t mad_piece_bytes = 32768;

struct TimerCall {
  enum class Action : std::uint32_t { create, get, set, set_absolute, remove };
  /// Other timers have the kernel's numbers. A timerfd is an eventfd, and comes with the request.
  static constexpr std::int32_t alarm = -1;
  static constexpr std::int32_t file = -2;

  Action action;
  std::int32_t timer;
  clockid_t clock;
  std::int32_t signal;  // 0 for none
  std::int32_t thread;  // that gets the signal, or 0
  std::uint64_t value;  // that goes with it
  itimerspec setting;
};

struct TimerReply {
  itimerspec setting;
  std::int32_t overruns;
};

/// Work that a thread has posted.
struct Doorbell {
  Picoseconds time;
  std::uint32_t queue_pair;
  std::uint32_t posted;  // the send ring's producer index
};

/// A thread runs or waits by its own choice, but only the engine ends a wait, or finds it blocked.
enum class State : std::uint8_t {
  unused,
  running,
  calling,      // on the engine, or starting a thread or a program
  in_kernel,    // in a system call that may block
  blocked,      // until the kernel wakes it, or until `until`
  catching_up,  // for the fabric to reach `time`
  resting,      // until there is news, or until `until`
  ending,
};

/// A state, and a count of changes so that no two are mistaken for one. It is a futex.
using StateWord = std::uint32_t;
constexpr State state_of(StateWord word) { return static_cast<State>(word & 0xFF); }
constexpr StateWord followed_by(StateWord word, State next) {
  return ((word | 0xFF) + 1) | static_cast<std::uint8_t>(next);
}

struct alignas(64) Thread {
  std::atomic<StateWord> state;
  std::atomic<std::uint32_t> asleep;  // on that futex
  std::atomic<Picoseconds> time;
  std::atomic<Picoseconds> until;
  std::atomic<std::int32_t> id;  // in its own PID namespace
  std::atomic<std::uint32_t> pokes_answered;
  std::atomic<std::uint32_t> news_seen;
  std::atomic<std::uint32_t> doorbells_rung;
  std::atomic<std::uint32_t> doorbells_taken;
  /// It has polled in vain or spun since the engine last found it blocked.
  std::atomic<bool> polls;
  /// The engine sets this if such a thread can see its memory.
  std::atomic<bool> watched;
  /// And this if another that can has run beside it, since it last rested.
  std::atomic<bool> crowded;
  /// And this while another that can is running, or ready to. A thread that may have woken one sets it too.
  std::atomic<bool> accompanied;
  std::atomic<bool> spins;  // at the last poke
  /// Or is expected to. Its host then has the machine to itself.
  std::atomic<bool> computes;
  std::atomic<bool> likely_to_compute;
  /// It has done something that a resting thread of its company could notice.
  std::atomic<bool> progressed;
  /// The engine sets this when another has done so while it rests, and not merely worked on.
  std::atomic<bool> prompted;
  /// It waits because a poke has stopped it, and not in a call.
  std::atomic<bool> at_work;
  /// That poke has come just after a call, at whose time it is taken to have written.
  std::atomic<bool> relays;
  /// It has made a system call that may have woken another thread, or sent a frame.
  std::atomic<bool> stirred;
  /// That call sent a signal, whose target may be resting.
  std::atomic<bool> sent_signal;
  /// In a run that must repeat: that call wrote to a terminal, and it is in a poll or a select.
  std::atomic<bool> wrote_to_terminal;
  std::atomic<bool> polls_files;
  std::array<Doorbell, 128> doorbells;
  /// Apart from what the engine watches all the time, since a line that both use slows the thread.
  alignas(64) std::atomic<std::uint32_t> calls;
  /// A signal makes some system calls stop short, so the engine sends no poke of its own accord during one.
  std::atomic<bool> in_call;
  /// The engine raises this before it looks at that, and again when any poke is sent.
  std::atomic<std::uint32_t> poking;
  /// Unless this is 0, only a signal can end its call, or a thread of its process, which then sets the flag.
  std::atomic<std::uintptr_t> sleeps_on;
  std::atomic<bool> may_be_woken;
};

/// A file of the device that the process has open, as fstat() knows it.
struct DeviceFile {
  std::atomic<std::uint64_t> inode;  // 0 if there is none here
  std::uint64_t file_system;
  std::uint32_t minor;
};

/// What does not change in a process's life.
struct Facts {
  Hello identity;
  /// What the process said before it ran this program, unless the lab has started that. It is in
  /// microseconds, and may have wrapped round.
  std::optional<std::uint32_t> used_before_exec;
  /// Otherwise the device is the kernel's, and only the view of /sys is Weft's.
  bool built_in;
  std::int64_t work_scale;
  /// The lab is to give the same results in every run.
  bool repeats;
  std::uint64_t tsc_khz;
  std::int64_t ps_per_1024_cycles;
  /// What a poke usually adds to a thread's processor time.
  Picoseconds poke_cost;
  /// By clock, the second that it showed when the lab started.
  std::array<std::int64_t, CLOCK_TAI + 1> origins;
  /// Where hosts have no namespaces, host n's address 10.0.0.0 + n stands for this + n. Otherwise 0.
  std::uint32_t loopback_network;
  std::uint32_t host_count;
  /// Its user namespace has no user but root.
  bool has_one_user;
  std::array<char, 65> host_name;
};

struct Page {
  Facts facts;

  // The engine writes these.

  /// The lab's time, when the engine last had to do with this process.
  alignas(64) std::atomic<Picoseconds> now;
  std::atomic<Picoseconds> next_timer;
  /// What the host's kernel takes to send on a socket that crosses the fabric, and for each kB received.
  std::atomic<Picoseconds> stack_send;
  std::atomic<Picoseconds> stack_receive_kb;
  /// Raised whenever a poll might find something new.
  std::atomic<std::uint32_t> news;
  /// Set while the engine sleeps, and so needs a nudge.
  std::atomic<bool> engine_asleep;
  std::atomic<bool> has_timer_files;
  std::atomic<std::uint32_t> completion_queues;  // the most that the process has had
  std::atomic<std::uint32_t> file_extent;
  /// All memory that it has registered lies between these.
  std::atomic<std::uint64_t> registered_start;
  std::atomic<std::uint64_t> registered_end;
  /// Of a timer or a waiting thread. It is written while threads run, so it lies apart.
  alignas(64) std::atomic<Picoseconds> next_deadline;

  // The process writes these.

  alignas(64) std::atomic<bool> changed;  // a thread's state has
  std::atomic<bool> shares_memory;        // with other processes, other than the engine
  /// It has opened a device that works in real time, such as a GPU.
  std::atomic<bool> uses_hardware;
  std::atomic<std::uint32_t> thread_extent;
  std::atomic<std::uint32_t> listens;  // on TCP ports
  std::atomic<std::uint64_t> tcp_bytes;
  /// Of AIO, under way, and waits for those of io_uring.
  std::atomic<std::int64_t> kernel_requests;

  /// By queue pair, where the device's file has its send ring's producer index. 0 until it may send.
  std::array<std::atomic<std::uint64_t>, max_queue_pairs> producers;
  std::array<DeviceFile, max_files> files;
  std::array<Thread, max_threads> threads;
};

}  // namespace weft::channel
