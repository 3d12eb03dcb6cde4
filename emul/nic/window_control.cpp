#include "emul/nic/window_control.hpp"

#include <algorithm>

namespace weft {
namespace {

using namespace std::chrono_literals;

constexpr Time reference_rtt = 12us;
constexpr double reference_bytes = 150'000;

double ps(Time time) { return static_cast<double>(time.count()); }

}  // namespace

WindowControl::WindowControl(const NsccConfig& config, Rate line, Bytes mtu)
    : line_(line),
      packet_(static_cast<double>(mtu + 64)),
      network_rtt_(*config.base_rtt),
      base_rtt_(network_rtt_),
      target_(config.target_delay.value_or(network_rtt_ * 3 / 4)),
      scale_(static_cast<double>(line.bytes_in(network_rtt_)) / reference_bytes),
      window_(most()) {}

double WindowControl::most() const {
  return std::max(packet_, 1.5 * static_cast<double>(line_.bytes_in(base_rtt_)));
}

void WindowControl::bound() { window_ = std::clamp(window_, packet_, most()); }

WindowControl::Sent* WindowControl::find(std::uint64_t sequence) {
  return sequence - first_sent_ < sent_.size() ? &sent_[sequence - first_sent_] : nullptr;
}

void WindowControl::on_sent(std::uint64_t sequence, Bytes cost, Time now) {
  in_flight_ += cost;
  if (Sent* earlier = find(sequence)) {
    earlier->repeated = true;
    return;
  }
  // A read takes several numbers.
  if (sequence != first_sent_ + sent_.size()) {
    sent_.clear();
    first_sent_ = sequence;
  }
  sent_.push_back({now, static_cast<std::uint32_t>(cost), false});
}

void WindowControl::forget_before(std::uint64_t sequence) {
  // A report can come just after the acknowledgement.
  constexpr std::uint64_t kept = 32;
  for (; !sent_.empty() && first_sent_ + kept < sequence; ++first_sent_) sent_.pop_front();
}

Bytes WindowControl::take_total(std::uint32_t total) {
  const std::int32_t news = Psn(total) - Psn(reported_);
  if (news <= 0) return 0;
  reported_ = total;
  in_flight_ = std::max(Bytes{0}, in_flight_ - news);
  achieved_ += news;
  to_ignore_ -= news;
  return news;
}

void WindowControl::on_report(std::uint64_t sequence, std::uint32_t total, bool marked, Time now) {
  const auto news = static_cast<double>(take_total(total));
  if (news == 0) return;

  Time delay(static_cast<std::int64_t>(average_delay_));
  if (const Sent* sent = find(sequence); sent != nullptr && !sent->repeated) {
    // A short packet is quicker than a full one, and says nothing of the base.
    if (sent->cost >= packet_) base_rtt_ = std::min(base_rtt_, now - sent->at);
    delay = std::max(Time{}, now - sent->at - base_rtt_);
    note_delay(!marked && delay > target_ ? base_rtt_ / 4 : delay);
  }
  if (adapt_quickly(delay > 4 * target_, marked, now)) return;
  if (!marked) grow(news, delay);
  if (marked && delay >= target_) shrink(now);
  if (now - last_step_ >= network_rtt_) {
    last_step_ = now;
    window_ += 0.15 * packet_ * scale_;
  }
  bound();
}

void WindowControl::on_lost(std::uint64_t sequence, Time now) {
  const Sent* sent = find(sequence);
  const double cost = sent != nullptr ? sent->cost : packet_;
  in_flight_ = std::max(Bytes{0}, in_flight_ - static_cast<Bytes>(cost));
  to_ignore_ -= cost;
  trimmed_ = true;
  note_delay(network_rtt_);
  if (!adapt_quickly(true, true, now)) window_ -= cost;
  bound();
}

void WindowControl::note_delay(Time delay) { average_delay_ += 0.0125 * (ps(delay) - average_delay_); }

bool WindowControl::adapt_quickly(bool in_trouble, bool marked, Time now) {
  // What was in flight at the last fall brings old news.
  if (to_ignore_ > 0 && marked) return true;
  if (now <= period_end_) return false;
  const bool falls = period_end_ != Time{} && (in_trouble || trimmed_) && achieved_ < most() / 8;
  if (falls) {
    window_ = std::max(achieved_, packet_);
    to_ignore_ = static_cast<double>(in_flight_);
    trimmed_ = false;
  }
  achieved_ = 0;
  period_end_ = now + base_rtt_ + target_;
  return falls;
}

void WindowControl::grow(double bytes, Time delay) {
  undelayed_ = delay < 1us ? undelayed_ + bytes : 0;
  if (undelayed_ > window_) {
    window_ += 0.25 * scale_ * bytes;
  } else {
    const double packets_a_round = delay >= target_ ? 5 : 4 * ps(target_ - delay) / ps(reference_rtt);
    window_ += packets_a_round * scale_ * packet_ * bytes / window_;
  }
}

void WindowControl::shrink(Time now) {
  undelayed_ = 0;
  if (average_delay_ <= ps(target_) || now - last_shrink_ <= base_rtt_) return;
  window_ *= std::max(0.5, 1 - 0.8 * (average_delay_ - ps(target_)) / average_delay_);
  last_shrink_ = now;
}

}  // namespace weft
