#include "dataplane/link/credit_control.hpp"

#include <utility>

#include "dataplane/link/credit_path.hpp"

namespace weft {
namespace {

Packet credit_headers(bool infiniband) {
  Packet packet{.destination_mac = Mac::pause,
                .infiniband = infiniband,
                .kind = PacketKind::credit,
                .ether_type = EtherType::mac_control};
  packet.set_frame_size();
  return packet;
}

}  // namespace

using namespace std::chrono_literals;

CreditControl::CreditControl(Port& port, Clock& clock, bool infiniband) : port_(port), repeat_(clock, *this) {
  static const std::array headers{credit_headers(false), credit_headers(true)};
  model_ = Frame::sharing(headers[infiniband ? 1 : 0]);
  model_.set(Frame::readdressed);
}

void CreditControl::configure(const LinkConfig& link) {
  unit_ = Divisor(link.credit_unit);
  credits_ = link.credits;
  largest_packet_ = blocks(max_frame_bytes(link.mtu));
}

void CreditControl::restart() {
  port_.gates().credits_due = asking_ = unreported_ = 0;
  for (Priority lane = 0; lane < priority_count; ++lane) {
    lanes_[lane] = {.held = lanes_[lane].held};
    update(lane);
  }
}

void CreditControl::advertise() {
  port_.gates().credits_due = port_.link().credited();
  for (Priority lane = 0; lane < priority_count; ++lane) update(lane);
  port_.poke();
}

void CreditControl::change_waiting(PrioritySet waiting) {
  const Time now = port_.node().now();
  for_each_priority(without(waiting_, waiting), [&](Priority lane) { waits_[lane].before = waited(lane); });
  if (const PrioritySet begun = without(waiting, waiting_); begun != 0) {
    // The wait starts when the wire falls idle.
    for_each_priority(begun, [&](Priority lane) { waits_[lane].since = std::max(now, port_.free_at()); });
    ++port_.node().world().pauses_begun;
    if (std::exchange(patience_, repeat_period()) > repeat_period() || !repeat_.armed())
      repeat_.arm(now + patience_);
  }
  waiting_ = waiting;
}

Time CreditControl::waited(Priority lane) const {
  const Time present = contains(waiting_, lane) ? port_.node().now() - waits_[lane].since : Time{};
  return waits_[lane].before + std::max(Time{}, present);
}

Time CreditControl::repeat_period() const { return std::max<Time>(10us, 2 * port_.reaction_time()); }

// The waits grow, so that a fabric that has locked costs few events.
void CreditControl::repeat() {
  const Time now = port_.node().now();
  const Time lifetime = port_.link().infiniband ? port_.subnet().lifetime : never;
  Time next = now + (patience_ = std::max(repeat_period(), std::min<Time>(2 * patience_, 10ms)));
  for (Priority lane = 0; lane < priority_count; ++lane) {
    if (!contains(waiting_, lane) || lifetime == never) continue;
    const Time end = waits_[lane].since + lifetime;
    if (end > now) next = std::min(next, end);
    if (end <= now) port_.node().discard_queue(port_, lane, DropReason::lifetime);
  }
  note_backlog(port_.gates().starved & port_.backlog());
  asking_ |= waiting_;
  port_.gates().credits_due |= waiting_ | unreported_;
  if (waiting_ != 0) repeat_.arm(next);
  port_.poke();
}

void CreditControl::list_hot_lines(PrioritySet lanes, CacheLines& lines) const {
  lines.add_range(this, &lanes_);
  lines.add(model_);
  for_each_priority(without(lanes, only(management_lane)), [&](Priority lane) { lines.add(lanes_[lane]); });
}

}  // namespace weft
