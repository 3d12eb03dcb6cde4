// Every system call of a program comes here.

#include <linux/futex.h>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"
#include "emul/preload/entries.hpp"
#include "emul/preload/shared_signal.hpp"

namespace weft::preload {
namespace {

/// These neither wait for another thread nor wake one, so they need not be made in order of time.
constexpr auto local_calls = [] {
  std::array<bool, 512> local{};
  for (const int number : {SYS_munmap,
                           SYS_mprotect,
                           SYS_mremap,
                           SYS_madvise,
                           SYS_brk,
                           SYS_mlock,
                           SYS_munlock,
                           SYS_mincore,
                           SYS_lseek,
                           SYS_getcwd,
                           SYS_fstatfs,
                           SYS_ftruncate,
                           SYS_fadvise64,
                           SYS_umask,
                           SYS_getpid,
                           SYS_getppid,
                           SYS_gettid,
                           SYS_getuid,
                           SYS_geteuid,
                           SYS_getgid,
                           SYS_getegid,
                           SYS_getpgrp,
                           SYS_getrusage,
                           SYS_getrlimit,
                           SYS_prlimit64,
                           SYS_sysinfo,
                           SYS_prctl,
                           SYS_arch_prctl,
                           SYS_rseq,
                           SYS_getcpu,
                           SYS_getrandom,
                           SYS_pipe,
                           SYS_pipe2,
                           SYS_socketpair,
                           SYS_eventfd2,
                           SYS_getsockopt,
                           SYS_epoll_create1,
                           SYS_memfd_create,
                           SYS_clock_getres,
                           SYS_clock_gettime,
                           SYS_set_tid_address,
                           SYS_set_robust_list,
                           SYS_sched_getaffinity,
                           SYS_sched_setaffinity,
                           SYS_get_mempolicy,
                           SYS_set_mempolicy,
                           SYS_mbind})
    local[number] = true;
  return local;
}();

/// These change nothing, so a loop of them is a wait whatever they answer.
bool only_asks(const Call& call) {
  constexpr std::array polls{SYS_poll,       SYS_ppoll,       SYS_select,      SYS_pselect6,
                             SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2};
  return std::find(polls.begin(), polls.end(), call.number) != polls.end();
}

bool found_nothing(const Call& call, long result) {
  return result == -EAGAIN || (result == 0 && (call.number == SYS_wait4 || call.number == SYS_io_getevents));
}

/// What a call asks about, to tell it from others in a loop.
long subject_of(const Call& call) {
  return call.number == SYS_sched_yield ? call.number : call.number + 512L * call.descriptor();
}

bool is_futex(const Call& call, int command) {
  return call.number == SYS_futex && (call.descriptor(1) & FUTEX_CMD_MASK) == command;
}

/// A poll that is woken as a process ends sees however many descriptors that has closed so far. In a run that
/// must repeat, it looks again in its own turn. Returns false if nothing is ready any longer.
bool poll_afresh(const Call& call, long& ready) {
  if (facts().repeats && (call.number == SYS_poll || call.number == SYS_ppoll))
    ready = kernel(SYS_poll, call.words[0], call.words[1], 0);
  return ready > 0;
}

long end_thread(Thread& thread, const Call& call) {
  thread.catch_up();
  thread.turn_timer.remove();
  if (thread.on_clock()) keep_busy_time(thread);
  thread.set_state(call.number == SYS_exit ? channel::State::ending : channel::State::calling);
  if (thread.on_clock()) announce_change();
  return weft_call(call);
}

Answer answer_on_clock(Thread& thread, const Call& call) {
  if (const std::uint64_t start = call.words[0]; call.number == SYS_munmap)
    give_up_signal_stack_in({start, start + call.words[1]});
  if (const Answer result = unmap_memory(thread, call)) return result;
  switch (call.number) {
    case SYS_rt_sigaction:
      return set_signal_action(call);
    case SYS_rt_sigprocmask:
      return set_signal_mask(call);
    case SYS_sigaltstack:
      return set_signal_stack(call);
    case SYS_signalfd:
    case SYS_signalfd4:
      return open_signal_file(call);
    case SYS_kill:
    case SYS_tkill:
    case SYS_tgkill:
    case SYS_rt_sigqueueinfo:
    case SYS_rt_tgsigqueueinfo:
    case SYS_pidfd_send_signal:
      return send_signal(thread, call);
    case SYS_mmap:
      return map_memory(thread, call);
    case SYS_shmat:
      page->shares_memory = true;
      return std::nullopt;
    case SYS_exit:
    case SYS_exit_group:
      return end_thread(thread, call);
    case SYS_sched_yield:
      thread.note_nothing(Rests::Poll::call);
      return 0;
    default:
      if (const Answer result = use_requests(thread, call)) return result;
      if (const Answer result = wait_on_clock(thread, call)) return result;
      return use_timer(thread, call);
  }
}

long answer(Thread& thread, const Call& call) {
  if (call.number == SYS_execve || call.number == SYS_execveat) return execute(thread, call);
  if (const Answer result = use_descriptor(thread, call)) return *result;
  if (const Answer result = thread.on_clock() ? answer_on_clock(thread, call) : std::nullopt) return *result;
  if (const Answer result = use_disk(thread, call)) return *result;
  if (const Answer result = change_user(call)) return *result;
  if (const Answer result = use_path(thread, call)) return *result;
  if (const Answer result = use_socket(thread, call)) return *result;
  const bool local = static_cast<std::size_t>(call.number) < local_calls.size() && local_calls[call.number];
  return local ? thread.work_in_kernel(call) : pass_in_order(thread, call);
}

bool is_clone(long number) {
  return number == SYS_clone || number == SYS_clone3 || number == SYS_fork || number == SYS_vfork;
}

}  // namespace

long pass_in_order(Thread& thread, const Call& call, Picoseconds deadline) {
  const bool asks = only_asks(call);
  const bool has_time = deadline > thread.meter.now();
  thread.catch_up_beyond(asks ? Thread::oldest_answer : 0);
  if (facts().repeats && thread.on_clock()) thread.shared->polls_files = asks;
  // A lock's holder may be resting.
  if (is_futex(call, FUTEX_WAIT) || is_futex(call, FUTEX_WAIT_BITSET)) thread.meter.note_progress();
  long result = 0;
  do {
    result = has_time && deadline <= thread.meter.now() ? -EINTR : thread.wait_in_kernel(call, deadline);
  } while (result > 0 && thread.was_blocked && !poll_afresh(call, result));
  if (result > 0) mark_sleepers(call);
  if (result > 0 && !thread.was_blocked) thread.note_answer();
  if (thread.on_clock() && !thread.was_blocked && (asks || found_nothing(call, result))) {
    thread.note_nothing(Rests::Poll::call);
  } else if (!asks && !(is_futex(call, FUTEX_WAKE) && result == 0)) {
    // One that polls under a mutex would take it again, and rest with it, before the waiter had come.
    const bool hands_over = is_futex(call, FUTEX_WAKE) && thread.on_clock() && thread.shared->polls;
    thread.stir();
    if (hands_over) thread.give_way();
  }
  return result;
}

void weft_on_system_call(Registers& registers) {
  Thread& thread = Thread::own();
  Call call = registers.call;
  call.number = static_cast<int>(call.number);
  if (is_clone(call.number)) {
    const int error = prepare_clone(thread, call);
    if (error != 0) registers.call.number = -error;
    registers.rcx = error == 0 ? 1 : 0;
    return;
  }
  {
    const Visit visit(thread);
    if (thread.cramped_handler) look_for_left_handler(thread, registers.stack_pointer());
    Answer result = read_clock(thread, call, registers.stack_pointer());
    if (result) {
      thread.note_clock_reader(registers);
    } else if (thread.on_clock()) {
      thread.note_caller({registers.stack_pointer(), subject_of(call)}, registers.lasting());
      thread.meter.call_kernel();
      thread.keep_in_step();
    }
    registers.call.number = result ? *result : answer(thread, call);
  }
  registers.rcx = 0;
}

}  // namespace weft::preload
