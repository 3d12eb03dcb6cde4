#include "emul/verbs/work_entries.hpp"

#include <algorithm>
#include <cstring>

namespace weft {
namespace {

static_assert(sizeof(Segment) == sizeof(rxe_sge) && offsetof(Segment, key) == offsetof(rxe_sge, lkey));

/// Returns their total length, or nothing if they overrun the entry.
std::optional<std::uint64_t> read_segments(std::span<const std::uint8_t> space, std::uint32_t count,
                                           std::vector<Segment>& segments) {
  if (count > space.size() / sizeof(Segment)) return std::nullopt;
  segments.resize(count);
  std::copy_n(space.begin(), count * sizeof(Segment), reinterpret_cast<std::uint8_t*>(segments.data()));
  std::uint64_t total = 0;
  for (const Segment& segment : segments) total += segment.length;
  return total;
}

Status read_data(const rxe_send_wqe& head, std::span<const std::uint8_t> space, SendRequest& request) {
  if (request.operation == Operation::atomic_write) {
    request.length = sizeof(std::uint64_t);
    request.inline_data.assign(space.begin(), space.begin() + request.length);
    return Status::success;
  }
  // The provider's extended interface gives inline data without the flag, and without segments.
  if ((head.wr.send_flags & IBV_SEND_INLINE) != 0 ? !request.awaits_data() && head.dma.length > 0
                                                  : head.dma.num_sge == 0 && head.dma.length > 0) {
    if (head.dma.length > space.size() || request.awaits_data()) return Status::local_length_error;
    request.inline_data.assign(space.begin(), space.begin() + head.dma.length);
    request.length = head.dma.length;
    return Status::success;
  }
  const std::optional<std::uint64_t> total = read_segments(space, head.dma.num_sge, request.segments);
  if (!total) return Status::local_operation_error;
  if (*total > UINT32_MAX) return Status::local_length_error;
  request.length = static_cast<std::uint32_t>(*total);
  return Status::success;
}

}  // namespace

std::size_t send_entry_bytes(std::uint32_t segments, std::uint32_t inline_bytes) {
  return sizeof(rxe_send_wqe) + std::max<std::size_t>(std::max(1U, segments) * sizeof(rxe_sge), inline_bytes);
}

std::size_t receive_entry_bytes(std::uint32_t segments) {
  return sizeof(rxe_recv_wqe) + segments * sizeof(rxe_sge);
}

std::uint32_t read_send_entry(std::span<const std::uint8_t> entry, Service service, SendRequest& request) {
  rxe_send_wqe head;
  std::memcpy(&head, entry.data(), sizeof head);
  const rxe_send_wr& work = head.wr;
  request.id = work.wr_id;
  request.signaled = (work.send_flags & IBV_SEND_SIGNALED) != 0;
  request.solicited = (work.send_flags & IBV_SEND_SOLICITED) != 0;
  request.fence = (work.send_flags & IBV_SEND_FENCE) != 0;
  if (work.opcode > IBV_WR_SEND_WITH_INV &&
      work.opcode != static_cast<std::uint32_t>(Operation::atomic_write)) {
    request.error = Status::local_operation_error;
    return 0;
  }
  request.operation = static_cast<Operation>(work.opcode);
  request.immediate = work.opcode >= IBV_WR_LOCAL_INV ? work.ex.invalidate_rkey : ntohl(work.ex.imm_data);
  if (request.is_local()) {
    const auto& window = work.wr.mw;
    request.binding = {window.addr,    window.length, window.mr_lkey,
                       window.mw_rkey, window.rkey,   window.access};
    return 0;
  }
  request.error = read_data(head, entry.subspan(sizeof head), request);
  if (service == Service::ud) {
    request.remote_qp = work.wr.ud.remote_qpn & 0xFF'FFFF;
    request.remote_key = work.wr.ud.remote_qkey;
    return work.wr.ud.ah_num;
  }
  request.remote_address = work.wr.rdma.remote_addr;
  request.remote_key = request.is_atomic() ? work.wr.atomic.rkey : work.wr.rdma.rkey;
  if (request.operation == Operation::compare_swap) {
    request.compare = work.wr.atomic.compare_add;
    request.operand = work.wr.atomic.swap;
  } else if (request.operation == Operation::fetch_add) {
    request.operand = work.wr.atomic.compare_add;
  }
  return 0;
}

bool take_receive_entry(Ring& ring, ReceiveRequest& request) {
  const std::span<const std::uint8_t> entry = ring.fetch();
  if (entry.empty()) return false;
  ring.release();
  rxe_recv_wqe head;
  std::memcpy(&head, entry.data(), sizeof head);
  request.id = head.wr_id;
  request.length = read_segments(entry.subspan(sizeof head), head.dma.num_sge, request.segments).value_or(0);
  return true;
}

ib_uverbs_wc send_completion(const SendRequest& request, Status status) {
  // In the order of Operation.
  constexpr std::array opcodes{IBV_WC_RDMA_WRITE, IBV_WC_RDMA_WRITE, IBV_WC_SEND,      IBV_WC_SEND,
                               IBV_WC_RDMA_READ,  IBV_WC_COMP_SWAP,  IBV_WC_FETCH_ADD, IBV_WC_LOCAL_INV,
                               IBV_WC_BIND_MW,    IBV_WC_SEND};
  const bool immediate =
      request.operation == Operation::write_immediate || request.operation == Operation::send_immediate;
  return {.wr_id = request.id,
          .status = static_cast<std::uint32_t>(status),
          .opcode = request.operation == Operation::atomic_write
                        ? IBV_WC_ATOMIC_WRITE
                        : opcodes.at(static_cast<std::size_t>(request.operation)),
          .byte_len = request.length,
          .wc_flags = immediate ? unsigned{IBV_WC_WITH_IMM} : 0U};
}

ib_uverbs_wc receive_completion(const ReceiveRequest& request, const ReceiveResult& result) {
  // ConnectX adapters give a datagram's IP version in place of a service level, and UCX relies on it.
  const Path& from = result.reply_path;
  const bool by_lid = from.lid != Lid::none;
  const std::uint8_t level = !result.source_qp || by_lid ? from.level : from.form == IpForm::v4 ? 2 : 1;
  return {.wr_id = request.id,
          .status = static_cast<std::uint32_t>(result.status),
          .opcode = result.by_write ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
          .byte_len = result.length,
          .ex = {.imm_data = result.invalidated_key.value_or(htonl(result.immediate.value_or(0)))},
          .src_qp = result.source_qp.value_or(0),
          .wc_flags = (result.immediate ? unsigned{IBV_WC_WITH_IMM} : 0U) |
                      (result.source_qp && (!by_lid || from.gid) ? unsigned{IBV_WC_GRH} : 0U) |
                      (result.invalidated_key ? unsigned{IBV_WC_WITH_INV} : 0U),
          .slid = number(from.lid),
          .sl = level};
}

}  // namespace weft
