// A shared receive queue and a completion queue keep their entries, in order, when they are resized.

#include <cstdint>

#include "peer.hpp"

namespace {

ibv_event_type next_event(ibv_context* context) {
  ibv_async_event event{};
  insist(ibv_get_async_event(context, &event) == 0, "read an event");
  ibv_ack_async_event(&event);
  return event.event_type;
}

}  // namespace

int main() {
  Adapter adapter(4096);
  ibv_srq_init_attr wanted{.attr = {.max_wr = 7, .max_sge = 1}};
  ibv_srq* shared = ibv_create_srq(adapter.domain, &wanted);
  insist(shared != nullptr, "make a shared receive queue");
  ibv_qp* sender = adapter.make_qp();
  ibv_qp* receiver = adapter.make_qp(shared);
  ibv_qp* doomed = adapter.make_qp(shared);
  adapter.connect(sender, adapter.address_of(receiver));
  adapter.connect(receiver, adapter.address_of(sender));

  std::uint64_t posted = 0;
  const auto post_up_to = [&](std::uint64_t count) {
    for (ibv_sge piece = adapter.piece(0, 64); posted < count; ++posted) {
      ibv_recv_wr request{.wr_id = posted, .sg_list = &piece, .num_sge = 1};
      ibv_recv_wr* bad = nullptr;
      insist(ibv_post_srq_recv(shared, &request, &bad) == 0, "post a shared receive");
    }
  };
  post_up_to(7);
  ibv_srq_attr larger{.max_wr = 100, .srq_limit = 3};
  insist(ibv_modify_srq(shared, &larger, IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT) == 0, "resize it");
  post_up_to(12);

  ibv_qp_attr failed{.qp_state = IBV_QPS_ERR};
  insist(ibv_modify_qp(doomed, &failed, IBV_QP_STATE) == 0, "fail a queue pair");
  insist(next_event(adapter.context) == IBV_EVENT_QP_LAST_WQE_REACHED, "hear that it takes no more");

  for (int i = 0; i < 12; ++i) Adapter::post(sender, IBV_WR_SEND, adapter.piece(64, 8), 0, 0);
  insist(next_event(adapter.context) == IBV_EVENT_SRQ_LIMIT_REACHED, "hear of the limit");
  insist(ibv_resize_cq(adapter.completions, 2) != 0, "be refused a queue too small for its completions");
  insist(ibv_resize_cq(adapter.completions, 30) == 0, "resize the completion queue");
  std::uint64_t received = 0;
  for (int i = 0; i < 24; ++i) {
    const ibv_wc completion = adapter.next_success();
    insist(completion.opcode != IBV_WC_RECV || completion.wr_id == received++, "receive in order");
  }
  insist(ibv_destroy_srq(shared) == EBUSY, "be refused while it is in use");
  insist(ibv_destroy_qp(receiver) == 0 && ibv_destroy_qp(doomed) == 0 && ibv_destroy_srq(shared) == 0,
         "destroy it");
  std::printf("%d received\n", static_cast<int>(received));
}
