// New threads and processes. A parent goes on only when the engine knows of its child, so no time passes
// between.

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/sched.h>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"
#include "emul/preload/entries.hpp"
#include "emul/preload/shared_signal.hpp"

namespace weft::preload {
namespace {

using Birth = Thread::Birth;
using channel::State;

std::uint64_t flags_of(const Call& call) {
  if (call.number == SYS_clone3) return call.words[0] != 0 ? call.pointer<clone_args>(0)->flags : 0;
  return call.number == SYS_vfork ? CLONE_VM | CLONE_VFORK : call.number == SYS_clone ? call.words[0] : 0;
}

Birth birth_by(std::uint64_t flags) {
  if ((flags & CLONE_THREAD) != 0) return Birth::thread;
  if ((flags & (CLONE_VM | CLONE_VFORK)) == (CLONE_VM | CLONE_VFORK)) return Birth::borrower;
  return (flags & (CLONE_VM | CLONE_FILES)) != 0 ? Birth::stranger : Birth::process;
}

void release_parent(Thread& parent) {
  parent.cloning.child_ready = 1;
  kernel(SYS_futex, &parent.cloning.child_ready, FUTEX_WAKE_PRIVATE, 1);
}

void begin_forked_process(const Thread& parent) {
  const std::array<int, 2> pipe = parent.cloning.pipe;
  const bool blocks_poke_signal = parent.blocks_poke_signal;
  Thread::outsider().adopt();
  forget_pending_signal();
  forget_busy_time();
  const bool attached = attach(facts().identity);
  kernel(SYS_write, pipe[1], &attached, 1);
  for (const int end : pipe) kernel(SYS_close, end);
  if (attached) Thread::begin_process();
  Thread::own().blocks_poke_signal = blocks_poke_signal;
}

/// It still has its parent's GS register.
void begin_child(Thread& parent) {
  switch (parent.cloning.birth) {
    case Birth::thread: {
      Thread& child = *parent.cloning.child;
      child.adopt();
      release_parent(parent);
      return child.begin();
    }
    case Birth::process:
      return begin_forked_process(parent);
    case Birth::borrower:
      parent.role = Thread::Role::borrowed;
      return;
    case Birth::stranger:
      Thread::outsider().adopt();
      return release_parent(parent);
  }
}

void await_child(Thread& thread, bool born) {
  auto& cloning = thread.cloning;
  if (cloning.birth == Birth::borrower) {
    thread.role = Thread::Role::on_clock;
    thread.spare_stack = &thread;
  } else if (cloning.birth == Birth::process) {
    kernel(SYS_close, cloning.pipe[1]);
    bool attached = !born || cloning.pipe[0] >= 0;  // or there is no descriptor to spare
    while (born && kernel(SYS_read, cloning.pipe[0], &attached, 1) == -EINTR) {
    }
    kernel(SYS_close, cloning.pipe[0]);
    if (!attached) give_notice(channel::Notice::lost_child);
  } else if (!born && cloning.birth == Birth::thread) {
    cloning.child->set_state(State::unused);
  }
  while (born && cloning.child_ready == 0)
    kernel(SYS_futex, &cloning.child_ready, FUTEX_WAIT_PRIVATE, 0, nullptr);
}

}  // namespace

int prepare_clone(Thread& thread, const Call& call) {
  if (!thread.on_clock()) return 0;
  thread.enter();
  thread.meter.call_kernel();
  thread.catch_up();
  auto& cloning = thread.cloning;
  cloning.birth = birth_by(flags_of(call));
  cloning.pipe = {-1, -1};
  cloning.child_ready = (flags_of(call) & CLONE_VM) != 0 && cloning.birth != Birth::borrower ? 0 : 1;
  if (cloning.birth == Birth::process) kernel(SYS_pipe2, &cloning.pipe, O_CLOEXEC);
  if (cloning.birth == Birth::thread) {
    cloning.child = Thread::make();
    if (cloning.child == nullptr) {
      thread.leave();
      return EAGAIN;
    }
    cloning.child->blocks_poke_signal = thread.blocks_poke_signal;
    cloning.child->idle_until(thread.meter.now());
  }
  thread.set_state(State::calling);
  thread.stopwatch.start();
  return 0;
}

void weft_on_after_clone(Registers& registers) {
  Thread& thread = Thread::own();
  const long result = registers.call.number;
  if (thread.role == Thread::Role::outside) return;
  if (result == 0) return begin_child(thread);
  thread.meter.work(thread.stopwatch.read());
  await_child(thread, !failed(result));
  thread.stir();
  thread.set_state(State::running);
  thread.leave();
}

}  // namespace weft::preload
