#pragma once

#include <array>
#include <atomic>
#include <cstdint>

// How the preload library in a program talks to the engine: a socket for commands, and a shared
// page for what is too frequent for a socket. The engine trusts nothing that it reads from either.

namespace weft::channel {

/// The host's folder: its stand-ins for /sys and /dev, and the socket.
inline constexpr const char* root_variable = "WEFT_HOST_ROOT";
/// Which of the host's programs this is. Each has its own range of queue pair numbers. It is empty
/// where the device is the kernel's, and only the view of /sys is ours.
inline constexpr const char* slot_variable = "WEFT_PROGRAM_SLOT";
inline constexpr const char* socket_name = "/verbs";

/// The engine answers a connection to this by bringing the files that change up to date, and closing it.
inline constexpr const char* refresh_socket_name = "/refresh";
/// Where hosts have no namespaces: "LAB HOST COUNT". Host n's address 10.0.0.0 + n then stands for
/// 127.LAB.0.0 + n.
inline constexpr const char* loopback_variable = "WEFT_LOOPBACK";

inline constexpr unsigned device_major = 231;
inline constexpr unsigned uverbs_minor = 192;
/// A file of /dev/infiniband is known by its minor number.
inline constexpr unsigned umad_minor = 0;
inline constexpr unsigned issm_minor = 64;
inline constexpr unsigned cm_minor = 255;

inline constexpr std::size_t max_message = 4096;
inline constexpr std::uint32_t max_queue_pairs = 16384;

struct Request {
  enum class Kind : std::uint32_t {
    hello,    // number: the slot. It carries /proc/self/mem, and its reply the shared page.
    open,     // number: a minor. The reply carries a device context's rings, or else what the program reads.
    adopt,    // number: what the descriptor of the last reply is called in the program. No reply.
    command,  // number: a device's descriptor. What the program wrote to it follows.
    close,    // number: an adopted descriptor
    timer,    // A Timer follows, and the reply has the one that it replaces.
    nudge,    // Look at the page. No reply.
  };

  Kind kind;
  std::int32_t number;
};

/// The command for a umad file: an ioctl, or a write. The engine fetches what it points to.
struct MadCall {
  static constexpr std::uint64_t write = 0;

  std::uint64_t request;
  std::uint64_t address;
  std::uint64_t size;
};
/// A message that is read from such a file comes in pieces of at most this size.
inline constexpr std::size_t mad_piece_bytes = 32768;

/// An interval timer in fabric time, which raises SIGALRM. A first time of 0 turns it off.
struct Timer {
  std::int64_t first_us;
  std::int64_t interval_us;
};

/// A command's response follows.
struct Reply {
  std::int32_t error;
};

struct Page {
  static constexpr std::uint64_t clock_read = 1;
  static constexpr std::uint64_t parked_on(std::uint32_t news) { return std::uint64_t{1} << 32 | news; }

  /// Twice the picoseconds that the process has lived through since it attached. The process sets
  /// `clock_read` whenever it looks.
  std::atomic<std::uint64_t> clock;
  /// A futex, which the engine raises whenever it gives the process something to react to.
  std::atomic<std::uint32_t> news;
  /// Set while the engine works through the process's sends without waiting for it, so that news comes fast.
  std::atomic<std::uint32_t> stocked;
  /// Set while the engine sleeps, and so needs a nudge.
  std::atomic<std::uint32_t> engine_asleep;
  std::uint64_t tsc_khz;
  /// If not 0, the cycle counter is left alone, and the clocks are the real ones slowed by this.
  double clock_slowdown;
  std::atomic<std::uint32_t> completion_queues;  // the most that the process has had

  /// parked_on(n) once the process has found nothing to do since news n; 0 while it works.
  alignas(64) std::atomic<std::uint64_t> parked;
  /// The picoseconds at which a parked process wants to run again, or 0.
  std::atomic<std::uint64_t> wake_at;
  /// Set by a thread that parks for the sake of messages in flight. At `wake_at`, the engine clears it if
  /// there are none.
  std::atomic<std::uint32_t> in_flight;
  std::atomic<std::uint32_t> sleepers;  // threads on the futex
  std::atomic<std::uint32_t> calling;   // a thread awaits a reply
  std::atomic<std::uint32_t> harvests;  // polls that found something

  std::atomic<std::uint32_t> rung;
  std::array<std::atomic<std::uint64_t>, max_queue_pairs / 64> doorbells;  // by queue pair handle
  /// The queue pairs that the engine has seen reach RTS. Ringing for another is an error.
  std::array<std::atomic<std::uint64_t>, max_queue_pairs / 64> may_send;
};

}  // namespace weft::channel
