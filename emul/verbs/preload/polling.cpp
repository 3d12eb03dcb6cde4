// Parks a thread whose polls keep finding nothing. That frees its core for the engine, and tells
// the engine that fabric time may move on.

#include <infiniband/verbs.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "emul/verbs/preload/preload.hpp"

namespace weft::preload {
namespace {

/// A program may watch other things between polls, so it is let out this often.
constexpr timespec longest_park{0, 2'000'000};

/// The provider's own functions. They are the same for every context.
decltype(ibv_context_ops::poll_cq) provider_poll;

decltype(ibv_cq_ex::start_poll) provider_start_poll;
decltype(verbs_context::create_cq_ex) provider_create_extended;

struct Idleness {
  unsigned empty_polls;
  std::uint32_t news;      // when they began
  std::uint64_t patience;  // picoseconds
};
PER_THREAD Idleness idleness;
PER_THREAD bool last_wait_failed;
PER_THREAD unsigned parks_to_skip;
PER_THREAD bool may_have_traffic;

/// Enough empty polls that a program has been round all its queues.
unsigned polls_before_parking() { return 64 + 2 * page()->completion_queues; }

/// A program that watches the clock while it polls is waiting for a time. It is woken after 1 us,
/// and then whenever its wait has grown by an eighth.
std::uint64_t wake_time(const channel::Page& shared) {
  if (!take_clock_interest()) return 0;
  const std::uint64_t step = std::max<std::uint64_t>(1'000'000, idleness.patience / 8);
  idleness.patience += step;
  return shared.clock / 2 + step;
}

/// Waking a thread costs the engine a tenth of what a 64 KiB message does. So while news comes that fast, the
/// thread waits for it awake, giving way to any other. Returns whether it came.
bool news_comes_soon(const channel::Page& shared, std::uint32_t news) {
  constexpr long longest_ns = 100'000;
  constexpr unsigned parks_before_retrying = 32;
  if (shared.stocked == 0) return false;
  if (parks_to_skip > 0) {
    --parks_to_skip;
    return false;
  }
  const std::int64_t start = to_ns(real_time(CLOCK_MONOTONIC));
  while (shared.news == news) {
    if (to_ns(real_time(CLOCK_MONOTONIC)) - start > longest_ns) {
      parks_to_skip = last_wait_failed ? parks_before_retrying : 0;
      last_wait_failed = true;
      return false;
    }
    sched_yield();
  }
  last_wait_failed = false;
  return true;
}

/// Waits for what follows `news`, or for the time `wake_at`. Returns false if the engine has gone.
bool park(channel::Page& shared, std::uint32_t news, std::uint64_t wake_at) {
  const int saved_errno = errno;
  shared.wake_at = wake_at;
  shared.parked = channel::Page::parked_on(news);
  nudge();
  bool timed_out = false;
  if (!news_comes_soon(shared, news)) {
    ++shared.sleepers;
    timed_out = syscall(SYS_futex, &shared.news, FUTEX_WAIT, news, &longest_park) != 0 && errno == ETIMEDOUT;
    --shared.sleepers;
  }
  const bool alive = !timed_out || !engine_gone();
  errno = saved_errno;
  return alive;
}

/// Returns false if the engine has gone.
bool note_empty_poll() {
  channel::Page* shared = page();
  if (shared == nullptr) return true;
  end_clock_spin();
  if (idleness.empty_polls++ == 0) {
    idleness.news = shared->news;
    take_clock_interest();
  }
  if (idleness.empty_polls < polls_before_parking()) return true;
  idleness.empty_polls = 0;
  return shared->news != idleness.news || park(*shared, idleness.news, wake_time(*shared));
}

void note_harvest() {
  if (page() == nullptr) return;
  note_work();
  page()->harvests.fetch_add(1, std::memory_order_relaxed);
}

int poll_queue(ibv_cq* queue, int room, ibv_wc* completions) {
  const int found = provider_poll(queue, room, completions);
  if (found != 0) note_harvest();
  return found != 0 || note_empty_poll() ? found : -EIO;
}

int start_poll(ibv_cq_ex* queue, ibv_poll_cq_attr* attributes) {
  const int result = provider_start_poll(queue, attributes);
  if (result != ENOENT) note_harvest();
  return result != ENOENT || note_empty_poll() ? result : EIO;
}

ibv_cq_ex* create_extended_queue(ibv_context* context, ibv_cq_init_attr_ex* attributes) {
  ibv_cq_ex* queue = provider_create_extended(context, attributes);
  if (queue != nullptr) {
    provider_start_poll = queue->start_poll;
    queue->start_poll = start_poll;
  }
  return queue;
}

}  // namespace

void note_work() {
  idleness = {};
  may_have_traffic = true;
  page()->parked = 0;
  end_clock_spin();
  trap_counter();
}

std::optional<std::uint64_t> wait_for_traffic(std::uint64_t span) {
  if (!may_have_traffic) return std::nullopt;
  channel::Page& shared = *page();
  const std::uint32_t news = shared.news;
  const std::uint64_t start = shared.clock / 2;
  shared.in_flight = 1;
  may_have_traffic = park(shared, news, start + span) && shared.in_flight != 0;
  return shared.clock / 2 - start;
}

WEFT_EXPORT ibv_context* ibv_open_device(ibv_device* device) {
  // Not RTLD_NEXT, which finds nothing when the library came by dlopen().
  void* library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) {
    errno = ENOSYS;
    return nullptr;
  }
  ibv_context* context =
      reinterpret_cast<decltype(&ibv_open_device)>(dlvsym(library, "ibv_open_device", "IBVERBS_1.1"))(device);
  if (context != nullptr && minor_of(context->cmd_fd) >= 0) {
    provider_poll = context->ops.poll_cq;
    context->ops.poll_cq = poll_queue;
    provider_create_extended = verbs_get_ctx(context)->create_cq_ex;
    verbs_get_ctx(context)->create_cq_ex = create_extended_queue;
  }
  return context;
}

}  // namespace weft::preload
