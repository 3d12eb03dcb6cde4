#include "emul/nic/sender.hpp"

#include "emul/nic/nic.hpp"
#include "emul/nic/table_control.hpp"

namespace weft {

Sender::Sender(Nic& nic, bool is_queue_pair)
    : nic_(nic), is_queue_pair_(is_queue_pair), pacer_(nic.clock(), [this] { join_rota(); }) {}

Sender::~Sender() {
  if (on_rota_) nic_.remove_from_rota(*this);
}

void Sender::join_rota() {
  if (on_rota_ || pacer_.armed()) return;
  on_rota_ = true;
  nic_.add_to_rota(*this, priority());
}

[[gnu::noinline]] Time Sender::gap_after(Bytes wire_bytes) const {
  const auto gap = [wire_bytes](std::optional<Rate> rate) {
    return rate ? rate->time_for(wire_bytes) : Time{};
  };
  return std::max(gap(rate_limit_), gap(allowed_rate()));
}

PacketPtr Sender::take_packet() {
  const bool early = !may_send(nic_.now());
  if (early) pacer_.arm(next_send_);
  PacketPtr packet = early ? nullptr : next_packet();
  on_rota_ = packet != nullptr;
  if (packet) pace(nic_.now(), packet->wire_bytes());
  return packet;
}

void Sender::pace(Time now, Bytes wire_bytes) {
  last_bytes_ = wire_bytes;
  if (!limited_ && !control_) {
    next_send_ = last_send_ = now;
    return;
  }
  const Time gap = gap_after(last_bytes_);
  // A packet that waited for the wire does not slow the next, but idle time earns no burst.
  last_send_ = now - next_send_ < gap ? next_send_ : now;
  next_send_ = last_send_ + gap;
  if (control_) control_->on_sent(last_bytes_);
}

bool Sender::on_mark(const Packet& packet) {
  const NicConfig& config = nic_.config();
  ++nic_.counters().np_ecn_marked_roce_packets;
  // Slowing the sender of acknowledgements would not make fewer of them.
  if (!config.uses_cnps() || !packet.is_data() || nic_.now() < next_cnp_) return false;
  if (!packet.infiniband) next_cnp_ = nic_.now() + config.dcqcn.cnp_interval;
  return true;
}

[[gnu::noinline]] void Sender::on_cnp() {
  if (!nic_.config().uses_cnps()) {
    ++nic_.counters().rp_cnp_ignored;
    return;
  }
  ++nic_.counters().rp_cnp_handled;
  if (!control_) {
    const auto changed = [this] {
      next_send_ = last_send_ + gap_after(last_bytes_);
      if (pacer_.armed()) pacer_.arm(next_send_);
    };
    const Rate line = nic_.port(0).link().rate;
    if (nic_.infiniband()) {
      control_ = std::make_unique<TableControl>(nic_.clock(), nic_.subnet().congestion, line, changed);
    } else {
      control_ = std::make_unique<Dcqcn>(nic_.clock(), nic_.config().dcqcn, line, changed);
    }
  }
  control_->on_cnp();
}

std::optional<Rate> Sender::allowed_rate() const {
  const bool cut = control_ && !control_->at_line_rate() && nic_.config().uses_cnps();
  return cut ? std::optional(control_->rate()) : std::nullopt;
}

}  // namespace weft
