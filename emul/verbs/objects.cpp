#include "emul/verbs/objects.hpp"

namespace weft {

CompletionQueue::CompletionQueue(const std::shared_ptr<Context>& owner, std::uint32_t entries,
                                 std::uint64_t user_handle, std::shared_ptr<EventFile> channel)
    : Object{owner},
      completion_events(std::move(channel), user_handle),
      asynchronous_events(owner->events, user_handle),
      ring_(std::make_unique<Ring>(owner->rings, entries, sizeof(ib_uverbs_wc))) {}

void CompletionQueue::push(const ib_uverbs_wc& completion, bool solicited) {
  if (!ring_->push(&completion, sizeof completion)) {
    if (!std::exchange(overflowed_, true)) asynchronous_events.post(IBV_EVENT_CQ_ERR);
    return;
  }
  if (armed_ == Armed::for_any ||
      (armed_ == Armed::for_solicited && (solicited || completion.status != IBV_WC_SUCCESS))) {
    armed_ = Armed::no;
    completion_events.post();
  }
}

void CompletionQueue::arm(bool solicited_only) {
  armed_ = solicited_only && armed_ != Armed::for_any ? Armed::for_solicited : Armed::for_any;
}

}  // namespace weft
