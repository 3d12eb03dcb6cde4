#include "emul/traffic/flow.hpp"

#include <algorithm>

namespace weft {
namespace {

/// Built-in traffic has the upper half of the queue pair numbers.
constexpr std::uint32_t first_qp_number = 1U << 23;

Bytes mtu_between(const Nic& a, const Nic& b) { return std::min(a.config().mtu, b.config().mtu); }

Bytes message_bytes_for(const FlowSpec& flow, Bytes mtu) {
  if (flow.datagrams) return std::min(mtu, flow.message.value_or(mtu));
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

void connect(QueuePair& qp, const QueuePair& peer, const FlowSpec& flow, bool sends) {
  QpAttributes attributes{.path = {.address = peer.nic().address()},
                          .remote_qp = peer.number(),
                          .mtu = static_cast<std::uint32_t>(mtu_between(qp.nic(), peer.nic())),
                          .access = static_cast<std::uint32_t>(Access::remote_write),
                          .ack_timeout = qp.nic().config().ack_timeout};
  if (flow.dscp) attributes.path.traffic_class = *flow.dscp << 2 | static_cast<int>(Ecn::capable_0);
  if (sends) attributes.path.hop_limit = flow.ttl;
  attributes.path.level = flow.level.value_or((sends ? qp : peer).nic().config().level);
  if (sends && flow.rate) attributes.rate_limit = Rate{flow.rate->bits_per_second / flow.qps};
  qp.label = flow.name;
  qp.configure(attributes);
  qp.set_state(QpState::ready_to_receive);
}

}  // namespace

/// Has no memory, so every access is allowed and moves nothing.
struct Flow::End : QpUser {
  End(Flow& owner, Nic& nic, std::uint32_t number)
      : flow(owner), qp(nic, number, owner.spec_.datagrams ? Service::ud : Service::rc, *this) {}

  bool next_send(SendRequest& /*request*/) override { return false; }
  void send_done(const SendRequest& /*request*/, Status /*status*/) override {}
  bool next_receive(ReceiveRequest& /*request*/) override { return false; }
  void receive_done(const ReceiveRequest& /*request*/, const ReceiveResult& /*result*/) override {}
  void memory_written() override {}
  void on_event(QpEvent /*event*/) override {}
  bool has_bytes() const override { return false; }
  bool permits(const Segment& /*segment*/, Access /*access*/) override { return true; }
  bool load(const Segment& /*segment*/, Access /*access*/, std::uint8_t* /*into*/) override { return true; }
  bool store(const Segment& /*segment*/, Access /*access*/, const std::uint8_t* /*from*/) override {
    return true;
  }

  Flow& flow;
  QueuePair qp;

 protected:
  ~End() = default;
};

struct Flow::Sender final : End {
  using End::End;

  bool next_send(SendRequest& request) override {
    if (flow.stopped_ || exhausted) return false;
    request.length = static_cast<std::uint32_t>(std::min(flow.message_bytes_, part - posted));
    request.remote_address = posted;
    if (flow.spec_.datagrams) {
      request.operation = Operation::send;
      request.path = qp.attributes().path;
      request.remote_qp = qp.attributes().remote_qp;
    }
    posted += request.length;
    exhausted = posted == part;
    flow.unposted_ -= exhausted ? 1 : 0;
    ++flow.outstanding_;
    return true;
  }

  void send_done(const SendRequest& /*request*/, Status /*status*/) override {
    --flow.outstanding_;
    flow.finish_if_done();
  }

  Bytes part = INT64_MAX;
  Bytes posted = 0;
  bool exhausted = false;
};

struct Flow::Receiver final : End {
  using End::End;

  bool next_receive(ReceiveRequest& request) override {
    request = {.length = UINT32_MAX, .segments = {{.length = UINT32_MAX}}};
    return true;
  }

  // A write's address is its place in the flow, so what is written twice counts once.
  bool store(const Segment& segment, Access access, const std::uint8_t* /*from*/) override {
    const Bytes end =
        (access == Access::remote_write ? static_cast<Bytes>(segment.address) : reached) + segment.length;
    flow.delivered_ += std::max(Bytes{0}, end - reached);
    reached = std::max(reached, end);
    return true;
  }

  Bytes reached = 0;
};

struct Flow::Connection {
  Connection(Flow& flow, Nic& destination, std::uint32_t number)
      : sender(flow, flow.source_, number), receiver(flow, destination, number) {}

  Sender sender;
  Receiver receiver;
};

Flow::Flow(const FlowSpec& spec, std::uint32_t index, Nic& source, Nic& destination)
    : spec_(spec),
      source_(source),
      message_bytes_(message_bytes_for(spec, mtu_between(source, destination))),
      unposted_(spec.qps),
      start_(source.clock(),
             [this] {
               started_at_ = source_.now();
               for (const auto& connection : connections_)
                 connection->sender.qp.set_state(QpState::ready_to_send);
             }),
      stop_(source.clock(), [this] {
        stopped_ = true;
        finish_if_done();
      }) {
  for (std::uint32_t i = 0; i < spec.qps; ++i) {
    auto& [sender, receiver] = *connections_.emplace_back(
        std::make_unique<Connection>(*this, destination, first_qp_number + index + i));
    if (spec.size) sender.part = (*spec.size + i) / spec.qps;
    connect(sender.qp, receiver.qp, spec, true);
    connect(receiver.qp, sender.qp, spec, false);
  }
}

Flow::~Flow() = default;

void Flow::schedule(Time origin) {
  for (const auto& connection : connections_) {
    if (!source_.infiniband()) break;
    address_by_lid(connection->sender.qp, connection->receiver.qp.nic());
    address_by_lid(connection->receiver.qp, source_);
  }
  start_.arm(origin + spec_.start);
  if (spec_.stop) stop_.arm(origin + *spec_.stop);
}

std::vector<std::pair<FlowKey, FlowKey>> Flow::keys() const {
  std::vector<std::pair<FlowKey, FlowKey>> all;
  all.reserve(connections_.size());
  for (const auto& connection : connections_)
    all.emplace_back(connection->sender.qp.flow_key(), connection->receiver.qp.flow_key());
  return all;
}

void Flow::finish_if_done() {
  if (completed_at_ || outstanding_ > 0 || (unposted_ > 0 && !stopped_)) return;
  completed_at_ = source_.now();
  stop_.cancel();
}

}  // namespace weft
