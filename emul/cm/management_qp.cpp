#include "emul/cm/management_qp.hpp"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

constexpr std::uint32_t management_qp = 1;

/// Datagrams may be lost, and their senders repeat them. This bounds what a paused link piles up.
constexpr std::size_t most_waiting = 1 << 16;

}  // namespace

ManagementQp::ManagementQp(Nic& nic, Receiver receiver)
    : receiver_(std::move(receiver)), qp_(nic, management_qp, Service::ud, *this) {
  qp_.configure({.mtu = Mad::size, .queue_key = management_key});
  qp_.set_state(QpState::ready_to_send);
}

void ManagementQp::send(const Mad& mad, const Path& to) {
  if (outgoing_.size() == most_waiting) return;
  outgoing_.push_back({.operation = Operation::send,
                       .length = Mad::size,
                       .inline_data = mad.bytes,
                       .remote_key = management_key,
                       .path = to,
                       .remote_qp = management_qp});
  qp_.wake();
}

bool ManagementQp::next_send(SendRequest& request) {
  if (outgoing_.empty()) return false;
  request = std::move(outgoing_.front());
  outgoing_.pop_front();
  return true;
}

// It takes any size, so that no stray datagram can put the queue pair into its error state.
bool ManagementQp::next_receive(ReceiveRequest& request) {
  request = {.length = UINT16_MAX, .segments = {{.length = UINT16_MAX}}};
  return true;
}

bool ManagementQp::store(const Segment& segment, Access /*access*/, const std::uint8_t* from) {
  if (segment.address == route_header_bytes && segment.length == Mad::size && from != nullptr)
    std::copy_n(from, Mad::size, incoming_.bytes.begin());
  return true;
}

void ManagementQp::receive_done(const ReceiveRequest& /*request*/, const ReceiveResult& result) {
  const Mad mad = std::exchange(incoming_, {});
  if (mad.get(Mad::base_version) == 1) receiver_(mad, result.reply_path);
}

}  // namespace weft
