#pragma once

#include <sys/stat.h>
#include <sys/times.h>

#include <ctime>
#include <optional>

#include "emul/preload/kernel.hpp"
#include "emul/preload/thread.hpp"

// The library's answers to system calls, by the file that has them. One that gives nothing leaves the call to
// others.

namespace weft::preload {

using Answer = std::optional<long>;

// dispatch.cpp

/// Makes a call that may block, or be noticed by others, at the thread's time.
long pass_in_order(Thread& thread, const Call& call, Picoseconds deadline = no_deadline);

// clocks.cpp

/// `place` stands for where in the program the call is made.
Answer read_clock(Thread& thread, const Call& call, std::uintptr_t place);
/// Pays for a reading, and returns the thread's time.
Picoseconds look_at_clock(Thread& thread, std::uintptr_t place);
bool is_lab_clock(clockid_t clock);
timespec reading_of(clockid_t clock, Picoseconds time);
timespec as_span(Picoseconds span);
bool is_valid(const timespec& time);
/// The time at which a span will have passed, or at which a clock will show a reading.
Picoseconds time_after(Picoseconds now, const timespec& span);
Picoseconds time_when(clockid_t clock, const timespec& reading);

// processor_clocks.cpp

/// For clock_gettime() and getrusage().
Answer read_processor_clock(Thread& thread, const Call& call, std::uintptr_t place);
void show_busy_ticks(const Thread& thread, tms& times, Picoseconds tick);
/// The thread is ending, and its process keeps its time.
void keep_busy_time(Thread& thread);
/// In a new process.
void forget_busy_time();

// waits.cpp, timers.cpp, requests.cpp

Answer wait_on_clock(Thread& thread, const Call& call);
Answer use_timer(Thread& thread, const Call& call);
Answer use_requests(Thread& thread, const Call& call);

// sleepers.cpp

/// What the engine is to see as the thread's `sleeps_on` during this call.
std::uintptr_t futex_slept_on(const Call& call);
/// This call has succeeded, and may have woken some.
void mark_sleepers(const Call& call);

// clones.cpp, exec.cpp, users.cpp

/// Returns an errno value. Unless it fails, the stub makes the call.
int prepare_clone(Thread& thread, const Call& call);
long execute(Thread& thread, const Call& call);
Answer change_user(const Call& call);
/// What /proc/self/exe would show without the loader, or nothing.
extern std::array<char, 4096> static_program;

// code.cpp

void rewrite_mapped_code();
long map_memory(Thread& thread, const Call& call);
/// Answers only those that it has had to make itself.
Answer unmap_memory(Thread& thread, const Call& call);
/// Unmaps the pages that only a region has kept, once that has gone.
void release_shelters();

// paths.cpp, listings.cpp, descriptors.cpp, disks.cpp, sockets.cpp

Answer use_path(Thread& thread, const Call& call);
long list_folder(Thread& thread, const Call& call);
Answer use_descriptor(Thread& thread, const Call& call);
/// Whether it is one of the machine's own devices, such as a GPU.
bool is_hardware(int descriptor);
Answer use_disk(Thread& thread, const Call& call);
long wait_for_disk(Thread& thread, const Call& call);
/// A read or a write, of what is known to be a plain file.
long transfer_on_disk(Thread& thread, const Call& call);
Answer use_socket(Thread& thread, const Call& call);
/// Whether it is an IP socket whose peer, if it has one, is on another host.
bool crosses_fabric(int descriptor);
/// A read or a write, of what is known to be a socket.
long transfer_on_socket(Thread& thread, const Call& call, bool sends);

// driver.cpp

/// What a host's tools ask of its NIC's driver. These give nothing for what is the kernel's own.
long open_netlink(Thread& thread, const Call& call);
Answer send_to_driver(Thread& thread, const Call& call);
Answer ask_ethtool(Thread& thread, const Call& call);
long store_setting(Thread& thread, const Call& call);

// device.cpp, mads.cpp

/// The minor number of one of the engine's device files, or -1.
int minor_at(const char* path);
/// The index in the page's files, or -1.
int device_file(const struct stat& status);
long open_device(Thread& thread, int minor, int flags);
long write_to_device(Thread& thread, int file, const Call& call);
long run_mad_call(Thread& thread, int file, std::uint64_t request, long address, std::size_t size);
long read_mad(Thread& thread, const Call& call);

// doorbells.cpp

/// The program has made a shared mapping. Returns whether it is one of the device's rings.
bool note_ring(const Call& call, long address);
/// Returns an errno value. `file` is the descriptor's index in the page's files.
int ring_doorbell(Thread& thread, int descriptor, int file, std::uint32_t queue_pair);

// polling.cpp

/// Has the provider's polls and posts of receives pass through the library. They make no system call.
void watch_completion_queue(int device, std::uint64_t user_handle);
void watch_extended_queues();
void forget_completion_queue(std::uint32_t handle);

}  // namespace weft::preload
