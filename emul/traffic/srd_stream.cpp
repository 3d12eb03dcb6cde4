// A reliable datagram transport in the manner of Amazon's SRD. docs/fabrics.md says what is published, and
// what is assumed.

#include <deque>

#include "control/congestion/swift.hpp"
#include "emul/traffic/builtin_qp.hpp"
#include "emul/traffic/stream.hpp"

namespace weft {
namespace {

/// A path is a UDP source port, which switches hash. An answer has its packet's.
constexpr std::size_t path_count = 64;
/// Packets that are spread by hashing meet short queues at every hop, even where nothing is overloaded.
constexpr double target_round_trips = 3;

/// One end's packets.
class SrdEnd {
 public:
  SrdEnd(Nic& nic, const Nic& peer, const FlowSpec& spec, std::uint32_t number)
      : nic_(nic),
        path_{.address = peer.address(),
              .traffic_class = static_cast<std::uint8_t>(spec.dscp.value_or(0) << 2 | 1),
              .hop_limit = spec.ttl,
              .level = spec.level.value_or(0)},
        number_(first_qp_number + number) {}

  std::uint32_t number() const { return number_; }
  Priority priority() const { return nic_.queue_for(path_); }
  FlowKey key() const { return {nic_.address(), path_.address, source_port(0)}; }

  Frame make(std::uint8_t code, Bytes size, std::uint64_t sequence, std::uint8_t path) {
    if (std::exchange(generation_, nic_.generation()) != generation_) {
      headers_.clear();
      model_ = {};
    }
    if (headers_.size() <= path) headers_.resize(path + 1);
    if (headers_[path] == nullptr) headers_[path] = &nic_.keep(headers_for(path));
    if (!model_ || model_.opcode != code || model_.body_bytes != size) {
      model_ = Frame::sharing(*headers_[path], code, size);
      queue_ = nic_.tx().queue_for(model_);
    }
    Frame frame = nic_.packets().make_like(model_);
    frame.packet = headers_[path];
    frame.numbers = {.psn = Psn(sequence).value(), .syndrome = path};
    return frame;
  }

  void answer(const Frame& data) {
    const Frame frame = make(srd_answer_opcode, 0, data.psn().value(), data.numbers.syndrome);
    nic_.tx().send(frame, queue_);
  }

  void list_hot_lines(CacheLines& lines) const {
    lines.add(*this);
    lines.add(headers_.data(), headers_.size() * sizeof(void*));
  }

 private:
  Packet headers_for(std::size_t path) const {
    Packet packet{.kind = PacketKind::rdma};
    nic_.encapsulation().write_headers(packet, path_);
    packet.ip.tos &= ~3;
    packet.source_port = source_port(path);
    packet.transport.destination_qp = packet.transport.source_qp = number_;
    return packet;
  }

  std::uint16_t source_port(std::size_t path) const {
    return static_cast<std::uint16_t>(0xC000 | ((mix(nic_.world().seed ^ mix(number_)) + path) & 0x3FFF));
  }

  Nic& nic_;
  Path path_;
  std::uint32_t number_;
  std::uint64_t generation_ = 0;
  std::vector<const Packet*> headers_;  // by path
  Frame model_;                         // the last, whose path only its packet and numbers show
  Priority queue_ = 0;
};

/// A path that has just proved quick is used next. One that was slow gives way to the next in turn, and one
/// that has lost a packet rests.
class PathChooser {
 public:
  std::uint8_t take(Time now) {
    if (!proven_.empty()) {
      const std::uint8_t path = proven_.front();
      proven_.pop_front();
      return path;
    }
    for (std::size_t left = path_count; left > 0 && now < resting_until(turn_); --left)
      turn_ = (turn_ + 1) % path_count;
    return std::exchange(turn_, (turn_ + 1) % path_count);
  }

  void approve(std::uint8_t path) {
    if (proven_.size() < path_count) proven_.push_back(path);
  }

  void rest(std::uint8_t path, Time until) {
    resting_.resize(path_count);
    resting_[path] = until;
    std::erase(proven_, path);
  }

 private:
  Time resting_until(std::size_t path) const { return resting_.empty() ? Time{} : resting_[path]; }

  std::deque<std::uint8_t> proven_;
  std::vector<Time> resting_;
  std::size_t turn_ = 0;
};

class SrdStream final : public Stream, Sender {
 public:
  SrdStream(const FlowSpec& spec, std::uint32_t number, Nic& source, Nic& destination)
      : Sender(source),
        near_(source, destination, spec, number),
        far_(destination, source, spec, number),
        destination_(destination),
        mtu_(std::min({source.config().mtu, destination.config().mtu, spec.message.value_or(INT64_MAX)})),
        window_(source.config(), source.port(0).link().rate, mtu_, target_round_trips),
        rtt_(source.config().longest_round_trip),
        fetched_(source.clock(), [this] { become_ready(); }),
        timeout_(source.clock(), [this] { on_timeout(); }) {
    if (spec.rate) limit_ = Rate{spec.rate->bits_per_second / spec.qps};
    set_label(spec.name);
    set_rate_limit(limit_);
    source.host().claim(
        near_.number(), [this](const Frame& frame) { on_answer(frame); },
        [this](CacheLines& lines) {
          near_.list_hot_lines(lines);
          lines.add_range(&unsent_, &expected_);
        });
    destination.host().claim(
        far_.number(), [this](const Frame& frame) { on_data(frame); },
        [this](CacheLines& lines) {
          far_.list_hot_lines(lines);
          lines.add_range(&expected_, &arrived_ + 1);
        });
  }

  std::pair<FlowKey, FlowKey> keys() const override { return {near_.key(), far_.key()}; }
  void add_load(Bytes size, WireLoad& load) const override {
    load.add(1, size, mtu_, load.acknowledgement = 86);
  }

  void send(Bytes size) override {
    const AdapterModel& adapter = nic().config().adapter;
    if (size == 0) return;
    if (unsent_.empty()) fetched_.arm(nic().now() + adapter.send + adapter.fetching(std::min(size, mtu_)));
    unsent_.push_back(size);
  }
  void stop() override { unsent_.clear(); }
  bool idle() const override { return unsent_.empty() && packets_.empty(); }

 private:
  struct Outstanding {
    enum class State : std::uint8_t { sent, lost, acknowledged };

    Time sent_at{};
    std::uint16_t size = 0;
    std::uint8_t path = 0;
    State state = State::lost;
    bool repeated = false;
  };
  using State = Outstanding::State;

  Priority priority() const override { return near_.priority(); }

  Outstanding* find(std::uint64_t sequence) {
    return sequence - first_ < packets_.size() ? &packets_[sequence - first_] : nullptr;
  }
  bool is(std::uint64_t sequence, State state) {
    return find(sequence) != nullptr && find(sequence)->state == state;
  }

  Frame next_frame() override {
    if (static_cast<double>(in_flight_) >= window_.bytes()) return {};
    while (!lost_.empty() && !is(lost_.front(), State::lost)) lost_.pop_front();
    if (!lost_.empty()) {
      ++nic().counters().retransmits;
      find(lost_.front())->repeated = true;
      return transmit(lost_.front());
    }
    if (unsent_.empty() || fetched_.armed() || packets_.size() >= Psn::modulus / 4) return {};
    const Bytes size = std::min(mtu_, unsent_.front());
    if ((unsent_.front() -= size) == 0) unsent_.pop_front();
    packets_.push_back({.size = static_cast<std::uint16_t>(size)});
    return transmit(first_ + packets_.size() - 1);
  }

  Frame transmit(std::uint64_t sequence) {
    Outstanding& packet = *find(sequence);
    packet.sent_at = nic().now();
    packet.path = paths_.take(packet.sent_at);
    packet.state = State::sent;
    in_flight_ += packet.size;
    by_age_.push_back(sequence);
    if (!timeout_.armed()) timeout_.arm(packet.sent_at + patience());
    return near_.make(srd_opcode, packet.size, sequence, packet.path);
  }

  /// A few round trips, and twice as long each time that nothing at all has come back.
  Time patience() const {
    const Time usual = std::max(4 * nic().config().longest_round_trip, 2 * rtt_ + 4 * rtt_spread_);
    return std::max(usual, std::min(usual * (1 << silences_), nic().config().ack_timeout));
  }

  void on_timeout() {
    constexpr int timeouts_of_rest = 50;
    constexpr int most_doublings = 16;
    const Time now = nic().now();
    const Time wait = patience();
    for (; !by_age_.empty(); by_age_.pop_front()) {
      if (!is(by_age_.front(), State::sent)) continue;
      Outstanding& packet = *find(by_age_.front());
      if (now - packet.sent_at < wait) break;
      packet.state = State::lost;
      in_flight_ -= packet.size;
      lost_.push_back(by_age_.front());
      paths_.rest(packet.path, now + timeouts_of_rest * wait);
      window_.on_loss(now, now - packet.sent_at);
    }
    if (now - heard_at_ >= 2 * wait) {
      silences_ = std::min(silences_ + 1, most_doublings);
      heard_at_ = now;
    }
    if (!by_age_.empty()) timeout_.arm(find(by_age_.front())->sent_at + patience());
    resume();
  }

  void on_answer(const Frame& frame) {
    const Time now = heard_at_ = nic().now();
    silences_ = 0;
    Outstanding* packet = find(first_ + (frame.psn() - Psn(first_)));
    if (packet == nullptr || packet->state == State::acknowledged) return;
    if (std::exchange(packet->state, State::acknowledged) == State::sent) in_flight_ -= packet->size;
    // The path tells which copy has arrived.
    if (!packet->repeated || packet->path == frame.numbers.syndrome) measure(now - packet->sent_at, *packet);
    for (; !packets_.empty() && packets_.front().state == State::acknowledged; ++first_) packets_.pop_front();
    while (!by_age_.empty() && !is(by_age_.front(), State::sent)) by_age_.pop_front();
    if (by_age_.empty()) timeout_.cancel();
    resume();
    if (idle() && on_idle) on_idle();
  }

  // One slow path is avoided. Only the mean of all shrinks the window, and that is of one window's packets
  // at most: a small window would otherwise be cut many times for a queue that has gone.
  void measure(Time rtt, const Outstanding& packet) {
    if (rtt <= rtt_ + nic().config().longest_round_trip / 8) paths_.approve(packet.path);
    rtt_spread_ += (abs(rtt - rtt_) - rtt_spread_) / 4;
    rtt_ += (rtt - rtt_) / std::clamp(static_cast<int>(window_.packets()), 1, 8);
    window_.on_round_trip(nic().now(), rtt_, packet.size);
  }

  void resume() {
    const std::optional<Rate> paced = window_.rate();
    set_rate_limit(paced && limit_ ? std::min(paced, limit_) : paced ? paced : limit_);
    become_ready();
  }

  // Packets are placed as they come. A message is whole once all before its end have.
  void on_data(const Frame& frame) {
    far_.answer(frame);
    const std::int32_t ahead = frame.psn() - expected_;
    if (ahead < 0) return void(++destination_.counters().duplicate_request);
    if (ahead > 0) ++destination_.counters().rx_out_of_order;
    if (ahead >= std::ssize(arrived_)) arrived_.resize(ahead + 1);
    arrived_[ahead] = frame.body_bytes;
    Bytes total = delivered();
    for (; !arrived_.empty() && arrived_.front() > 0; arrived_.pop_front()) {
      total += arrived_.front();
      expected_ = expected_ + 1;
    }
    deliver_up_to(total);
  }

  SrdEnd near_;
  SrdEnd far_;
  Nic& destination_;
  Bytes mtu_;

  // The source's.
  std::deque<Bytes> unsent_;
  std::deque<Outstanding> packets_;
  std::uint64_t first_ = 0;
  std::deque<std::uint64_t> by_age_;
  std::deque<std::uint64_t> lost_;
  Bytes in_flight_ = 0;
  PathChooser paths_;
  DelayWindow window_;
  std::optional<Rate> limit_;
  Time rtt_;
  Time rtt_spread_{};
  Time heard_at_{};
  int silences_ = 0;
  Timer fetched_;
  Timer timeout_;

  // The destination's.
  Psn expected_;
  std::deque<std::uint16_t> arrived_;  // sizes, from the expected packet on
};

}  // namespace

std::unique_ptr<Stream> make_srd_stream(const FlowSpec& spec, std::uint32_t number, Nic& source,
                                        Nic& destination) {
  return std::make_unique<SrdStream>(spec, number, source, destination);
}

}  // namespace weft
