#include "emul/nic/queue_pair.hpp"
#include "emul/traffic/stream.hpp"

namespace weft {
namespace {

/// Built-in traffic has the upper half of the queue pair numbers.
constexpr std::uint32_t first_qp_number = 1U << 23;

Bytes mtu_between(const Nic& a, const Nic& b) { return std::min(a.config().mtu, b.config().mtu); }

Bytes message_bytes_for(const FlowSpec& flow, Bytes mtu) {
  if (flow.transport == Transport::ud) return std::min(mtu, flow.message.value_or(mtu));
  // A flow that stops at a time finishes its present message, so that should be short.
  constexpr Bytes packets_if_timed = 16;
  constexpr Bytes packets_if_sized = 100'000;
  return flow.message.value_or(mtu * (flow.size && !flow.stop ? packets_if_sized : packets_if_timed));
}

void address_by_lid(QueuePair& qp, const Nic& peer) {
  QpAttributes attributes = qp.attributes();
  attributes.path.lid = peer.subnet().lid;
  qp.configure(attributes);
}

void prepare(QueuePair& qp, const QueuePair& peer, const FlowSpec& flow, bool sends) {
  QpAttributes attributes{.mtu = static_cast<std::uint32_t>(mtu_between(qp.nic(), peer.nic())),
                          .path = {.address = peer.nic().address()},
                          .remote_qp = peer.number(),
                          .access = static_cast<std::uint32_t>(Access::remote_write),
                          .ack_timeout = qp.nic().config().ack_timeout};
  if (flow.dscp) attributes.path.traffic_class = *flow.dscp << 2 | static_cast<int>(Ecn::capable_0);
  if (sends) attributes.path.hop_limit = flow.ttl;
  attributes.path.level = flow.level.value_or((sends ? qp : peer).nic().config().level);
  if (sends && flow.rate) attributes.rate_limit = Rate{flow.rate->bits_per_second / flow.qps};
  qp.set_label(flow.name);
  qp.configure(attributes);
  qp.set_state(QpState::ready_to_receive);
}

/// Writes or datagrams, posted to a queue pair as a program would post them. It has no memory, so every
/// access is allowed and moves nothing.
class RdmaStream final : public Stream, QpUser {
 public:
  RdmaStream(const FlowSpec& spec, std::uint32_t number, Nic& source, Nic& destination)
      : message_bytes_(message_bytes_for(spec, mtu_between(source, destination))),
        sender_(source, first_qp_number + number, spec.transport == Transport::ud ? Service::ud : Service::rc,
                *this),
        receiver_(destination, sender_.number(), sender_.service(), *this) {
    prepare(sender_, receiver_, spec, true);
    prepare(receiver_, sender_, spec, false);
  }

  void connect() override {
    if (!sender_.nic().infiniband()) return;
    address_by_lid(sender_, receiver_.nic());
    address_by_lid(receiver_, sender_.nic());
  }
  std::pair<FlowKey, FlowKey> keys() const override { return {sender_.flow_key(), receiver_.flow_key()}; }

  void send(Bytes size) override {
    unposted_.push_back(size);
    sender_.set_state(QpState::ready_to_send);
  }
  void stop() override { unposted_.clear(); }
  bool idle() const override { return outstanding_ == 0 && unposted_.empty(); }

 private:
  bool has_queues() const override { return false; }

  bool next_send(SendRequest& request) override {
    if (unposted_.empty()) return false;
    request.length = static_cast<std::uint32_t>(std::min(message_bytes_, unposted_.front()));
    request.remote_address = posted_;
    if (sender_.service() == Service::ud) {
      request.operation = Operation::send;
      request.path = sender_.attributes().path;
      request.remote_qp = sender_.attributes().remote_qp;
    }
    posted_ += request.length;
    if ((unposted_.front() -= request.length) == 0) unposted_.erase(unposted_.begin());
    ++outstanding_;
    return true;
  }
  void send_done(const SendRequest& /*request*/, Status status) override {
    if (status != Status::success) return;  // the stream stays unfinished
    --outstanding_;
    if (idle() && on_idle) on_idle();
  }

  bool next_receive(ReceiveRequest& request) override {
    request = {.length = UINT32_MAX, .segments = {{.length = UINT32_MAX}}};
    return true;
  }
  // A write's address is its place in the stream, so what is written twice counts once.
  bool store(const Segment& segment, Access access, const std::uint8_t* /*from*/) override {
    deliver_up_to((access == Access::remote_write ? static_cast<Bytes>(segment.address) : delivered()) +
                  segment.length);
    return true;
  }

  void receive_done(const ReceiveRequest& /*request*/, const ReceiveResult& /*result*/) override {}
  void memory_written() override {}
  void on_event(QpEvent /*event*/) override {}
  bool has_bytes() const override { return false; }
  bool permits(const Segment& /*segment*/, Access /*access*/) override { return true; }
  bool load(const Segment& /*segment*/, Access /*access*/, std::uint8_t* /*into*/) override { return true; }

  Bytes message_bytes_;
  std::vector<Bytes> unposted_;
  Bytes posted_ = 0;
  Count outstanding_ = 0;
  QueuePair sender_;
  QueuePair receiver_;
};

}  // namespace

std::unique_ptr<Stream> make_stream(const FlowSpec& spec, std::uint32_t number, Nic& source,
                                    Nic& destination) {
  if (spec.transport == Transport::tcp) return make_tcp_stream(spec, number, source, destination);
  return std::make_unique<RdmaStream>(spec, number, source, destination);
}

}  // namespace weft
