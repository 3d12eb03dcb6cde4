// The provider's work on shared rings. The command that makes a completion queue names the program's own
// struct for it, and that leads to the provider's functions, however the program came by its libibverbs.

#include <infiniband/verbs.h>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"

namespace weft::preload {
namespace {

/// A receive may be seen this long before it was posted.
constexpr Picoseconds earliest_receive = 2 * one_us;

/// The provider's own functions. They are the same for every context.
ibv_context_ops provider;
decltype(ibv_cq_ex::start_poll) provider_start_poll;

/// The provider gives an extended queue its functions after the command, so these wait for the next.
std::array<std::atomic<ibv_cq*>, 16> new_queues;
std::atomic<unsigned> queues_made;
std::atomic<unsigned> queues_waiting;

/// Returns false if the engine has gone.
bool note_poll(Thread& thread, const void* queue, bool found, const Poller& poller) {
  if (!thread.on_clock()) return found;
  thread.note_caller({poller.stack_pointer(), as_word(queue), poller.return_address}, poller.lasting);
  if (found) {
    thread.note_answer();
    thread.lock_search.begin_wait();
    thread.use_device(poller.return_address);
  } else {
    thread.note_nothing(Rests::Poll::queue);
  }
  return true;
}

template <auto function, typename Queue>
int post_receive(Queue* queue, ibv_recv_wr* requests, ibv_recv_wr** refused) {
  Thread& thread = Thread::own();
  const Visit visit(thread);
  thread.catch_up_beyond(earliest_receive);
  if (thread.on_clock()) thread.use_device(as_word(__builtin_return_address(0)));
  return (provider.*function)(queue, requests, refused);
}

/// A program that writes commands by hand may give any handle.
template <typename Struct>
bool is_mapped(const Struct* object) {
  std::array<std::uint8_t, 2> residence{};
  const long offset = as_word(object) % page_bytes;
  return kernel(SYS_mincore, as_word(object) - offset, offset + sizeof *object, residence.data()) == 0;
}

}  // namespace

int weft_on_poll(ibv_cq* queue, int room, ibv_wc* completions, const Poller& poller) {
  Thread& thread = Thread::own();
  if (thread.strays()) return 0;
  const Visit visit(thread);
  const int found = provider.poll_cq(queue, room, completions);
  return note_poll(thread, queue, found != 0, poller) ? found : -EIO;
}

int weft_on_start_poll(ibv_cq_ex* queue, ibv_poll_cq_attr* attributes, const Poller& poller) {
  Thread& thread = Thread::own();
  if (thread.strays()) return ENOENT;
  const Visit visit(thread);
  const int result = provider_start_poll(queue, attributes);
  return note_poll(thread, queue, result != ENOENT, poller) ? result : EIO;
}

void watch_completion_queue(int device, std::uint64_t user_handle) {
  auto* queue = as_pointer<ibv_cq>(static_cast<long>(user_handle));
  if (!is_mapped(queue) || !is_mapped(queue->context) || queue->context->cmd_fd != device) return;
  if (new_queues[queues_made++ % new_queues.size()].exchange(queue) == nullptr) ++queues_waiting;
  ibv_context_ops& functions = queue->context->ops;
  if (functions.poll_cq == weft_enter_poll) return;
  provider = functions;
  functions.poll_cq = weft_enter_poll;
  functions.post_recv = post_receive<&ibv_context_ops::post_recv, ibv_qp>;
  functions.post_srq_recv = post_receive<&ibv_context_ops::post_srq_recv, ibv_srq>;
}

void watch_extended_queues() {
  if (queues_waiting == 0) return;
  for (std::atomic<ibv_cq*>& waiting : new_queues) {
    auto* queue = reinterpret_cast<ibv_cq_ex*>(waiting.load());
    if (queue == nullptr || queue->start_poll == nullptr || waiting.exchange(nullptr) == nullptr) continue;
    --queues_waiting;
    provider_start_poll = queue->start_poll;
    queue->start_poll = weft_enter_start_poll;
  }
}

void forget_completion_queue(std::uint32_t handle) {
  for (std::atomic<ibv_cq*>& waiting : new_queues) {
    if (const ibv_cq* queue = waiting;
        queue != nullptr && queue->handle == handle && waiting.exchange(nullptr) != nullptr)
      --queues_waiting;
  }
}

}  // namespace weft::preload
