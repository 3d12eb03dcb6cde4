#include "emul/traffic/flow.hpp"

#include <algorithm>

namespace weft {
namespace {

/// Built-in traffic has the upper half of the queue pair numbers.
constexpr std::uint32_t first_qp_number = 1U << 23;

Bytes message_bytes_for(const FlowSpec& flow, Bytes mtu) {
  // A flow that stops at a time finishes its present message, so that should be short.
  constexpr Bytes packets_if_timed = 16;
  constexpr Bytes packets_if_sized = 100'000;
  return flow.message.value_or(mtu * (flow.size && !flow.stop ? packets_if_sized : packets_if_timed));
}

void connect(QueuePair& qp, const QueuePair& peer, const FlowSpec& flow, Bytes mtu, bool sends) {
  QpAttributes attributes{.path = {.address = peer.nic().address()},
                          .remote_qp = peer.number(),
                          .mtu = static_cast<std::uint32_t>(mtu),
                          .access = static_cast<std::uint32_t>(Access::remote_write),
                          .ack_timeout = qp.nic().config().ack_timeout};
  if (flow.dscp) attributes.path.traffic_class = *flow.dscp << 2 | static_cast<int>(Ecn::capable_0);
  if (sends) {
    attributes.path.hop_limit = flow.ttl;
    attributes.rate_limit = flow.rate;
  }
  qp.configure(attributes);
  qp.set_state(QpState::ready_to_receive);
}

}  // namespace

Flow::Flow(const FlowSpec& spec, std::uint32_t index, Nic& source, Nic& destination)
    : spec_(spec), sender_(spec_, source, first_qp_number + index), receiver_(destination, first_qp_number + index) {
  const Bytes mtu = std::min(source.config().mtu, destination.config().mtu);
  sender_.message_bytes = message_bytes_for(spec, mtu);
  connect(sender_.qp, receiver_.qp, spec, mtu, true);
  connect(receiver_.qp, sender_.qp, spec, mtu, false);
}

void Flow::schedule(Time origin) {
  sender_.start.arm(origin + spec_.start);
  if (spec_.stop) sender_.stop.arm(origin + *spec_.stop);
}

Flow::Sender::Sender(const FlowSpec& flow, Nic& nic, std::uint32_t number)
    : spec(flow),
      qp(nic, number, Service::rc, *this),
      start(nic.clock(),
            [this] {
              started_at = qp.nic().now();
              qp.set_state(QpState::ready_to_send);
            }),
      stop(nic.clock(), [this] {
        stopped = true;
        finish_if_done();
      }) {}

bool Flow::Sender::exhausted() const { return stopped || (spec.size && posted == *spec.size && messages > 0); }

bool Flow::Sender::next_send(SendRequest& request) {
  if (exhausted()) return false;
  request.length = static_cast<std::uint32_t>(std::min(message_bytes, spec.size.value_or(INT64_MAX) - posted));
  request.remote_address = posted;
  posted += request.length;
  ++messages;
  ++outstanding;
  return true;
}

void Flow::Sender::send_done(const SendRequest& /*request*/, Status /*status*/) {
  --outstanding;
  finish_if_done();
}

void Flow::Sender::finish_if_done() {
  if (completed_at || !exhausted() || outstanding > 0) return;
  completed_at = qp.nic().now();
  stop.cancel();
}

bool Flow::Receiver::store(const Segment& segment, Access /*access*/, const std::uint8_t* /*from*/) {
  delivered += segment.length;
  return true;
}

}  // namespace weft
