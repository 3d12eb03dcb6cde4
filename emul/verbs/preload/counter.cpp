// Shows fabric time on the processor's cycle counter, which perftest reads with an inline
// instruction. The kernel turns that instruction into a SIGSEGV, so this file also keeps the
// program's own use of that signal working.

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include <cerrno>
#include <csignal>

#include "emul/verbs/preload/preload.hpp"

namespace weft::preload {

#ifdef __x86_64__

namespace {

std::atomic<bool> handler_installed;
struct sigaction programs_action;
std::uint64_t counter_origin;
std::uintptr_t vdso_start;
PER_THREAD bool trapped;

std::uint64_t real_counter() {
  prctl(PR_SET_TSC, PR_TSC_ENABLE);
  const std::uint64_t value = __builtin_ia32_rdtsc();
  prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
  return value;
}

std::uint64_t counter_for(std::uintptr_t caller) {
  // The vDSO turns the counter into real time for libc's own purposes.
  constexpr std::uintptr_t vdso_bytes = 16384;
  if (page() == nullptr || caller - vdso_start < vdso_bytes) return real_counter();
  return counter_origin + static_cast<std::uint64_t>(static_cast<__uint128_t>(read_clock(Reader::counter)) *
                                                     page()->tsc_khz / 1'000'000'000);
}

bool emulate_counter_read(greg_t* registers) {
  const auto* code =
      reinterpret_cast<const std::uint8_t*>(registers[REG_RIP]);  // NOLINT(performance-no-int-to-ptr)
  const bool plain = code[0] == 0x0F && code[1] == 0x31;          // rdtsc
  const bool ordered = code[0] == 0x0F && code[1] == 0x01 && code[2] == 0xF9;  // rdtscp
  if (!plain && !ordered) return false;
  const int saved_errno = errno;
  const std::uint64_t value = counter_for(registers[REG_RIP]);
  errno = saved_errno;
  registers[REG_RAX] = static_cast<greg_t>(value & 0xFFFF'FFFF);
  registers[REG_RDX] = static_cast<greg_t>(value >> 32);
  if (ordered) registers[REG_RCX] = 0;
  registers[REG_RIP] += plain ? 2 : 3;
  return true;
}

void on_fault(int number, siginfo_t* info, void* context) {
  if (info->si_code == SI_KERNEL &&
      emulate_counter_read(static_cast<ucontext_t*>(context)->uc_mcontext.gregs))
    return;
  const struct sigaction action = programs_action;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    const struct sigaction fatal {};
    NEXT(sigaction)(number, &fatal, nullptr);
    if (info->si_code <= 0) raise(number);  // a fault repeats by itself
    return;
  }
  if ((action.sa_flags & SA_RESETHAND) != 0) programs_action = {};
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
}

/// The kernel kills a thread that traps while the signal is blocked.
sigset_t without_fault(const sigset_t& signals) {
  sigset_t rest = signals;
  if (handler_installed) sigdelset(&rest, SIGSEGV);
  return rest;
}

}  // namespace

void trap_counter() {
  if (trapped || page() == nullptr || page()->clock_slowdown != 0) return;
  if (!handler_installed) {
    counter_origin = __builtin_ia32_rdtsc();
    vdso_start = getauxval(AT_SYSINFO_EHDR);
    struct sigaction ours {};
    ours.sa_sigaction = on_fault;
    ours.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    NEXT(sigaction)(SIGSEGV, &ours, &programs_action);
    handler_installed = true;
  }
  sigset_t fault{};
  sigaddset(&fault, SIGSEGV);
  NEXT(pthread_sigmask)(SIG_UNBLOCK, &fault, nullptr);
  prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
  trapped = true;
}

bool free_counter() {
  if (!handler_installed) return false;
  int mode = PR_TSC_ENABLE;
  prctl(PR_GET_TSC, &mode);
  prctl(PR_SET_TSC, PR_TSC_ENABLE);
  trapped = false;
  return mode == PR_TSC_SIGSEGV;
}

WEFT_EXPORT int sigaction(int number, const struct sigaction* action, struct sigaction* before) noexcept {
  struct sigaction wanted {};
  if (action != nullptr) {
    wanted = *action;
    wanted.sa_mask = without_fault(wanted.sa_mask);
  }
  if (number != SIGSEGV || !handler_installed)
    return NEXT(sigaction)(number, action != nullptr ? &wanted : nullptr, before);
  if (before != nullptr) *before = programs_action;
  if (action != nullptr) programs_action = wanted;
  return 0;
}

WEFT_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  if (number != SIGSEGV || !handler_installed) return NEXT(signal)(number, handler);
  const sighandler_t before = programs_action.sa_handler;
  programs_action = {};
  programs_action.sa_handler = handler;
  return before;
}

WEFT_EXPORT int pthread_sigmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  if (signals == nullptr) return NEXT(pthread_sigmask)(how, signals, before);
  const sigset_t allowed = without_fault(*signals);
  return NEXT(pthread_sigmask)(how, &allowed, before);
}

WEFT_EXPORT int sigprocmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  if (signals == nullptr) return NEXT(sigprocmask)(how, signals, before);
  const sigset_t allowed = without_fault(*signals);
  return NEXT(sigprocmask)(how, &allowed, before);
}

#else

// Other processors' counters cannot be trapped. perftest calibrates them against gettimeofday().
void trap_counter() {}
bool free_counter() { return false; }

#endif

}  // namespace weft::preload
