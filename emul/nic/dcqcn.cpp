#include "emul/nic/dcqcn.hpp"

#include <algorithm>

namespace weft {
namespace {

/// By squaring, since std::pow() may round differently between libraries.
double power(double base, std::int64_t exponent) {
  double result = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 != 0) result *= base;
  }
  return result;
}

}  // namespace

Dcqcn::Dcqcn(Clock& clock, const DcqcnConfig& config, Rate line, std::function<void()> changed)
    : clock_(clock),
      config_(config),
      changed_(std::move(changed)),
      line_(line.bits_per_second),
      current_(line_),
      target_(line_),
      period_start_(clock.now()),
      cut_timer_(clock, [this] { cut(); }),
      increase_timer_(clock, [this] {
        increase();
        ++timer_steps_;
        if (!at_line_rate()) increase_timer_.arm(clock_.now() + config_.increase_period);
      }) {}

// Worked out when it is needed, instead of by an event every period.
void Dcqcn::age_alpha() {
  const std::int64_t periods = (clock_.now() - period_start_) / config_.alpha_period;
  if (periods == 0) return;
  const double kept = 1 - config_.gain;
  alpha_ = (kept * alpha_ + (cnp_in_period_ ? config_.gain : 0)) * power(kept, periods - 1);
  cnp_in_period_ = false;
  period_start_ += periods * config_.alpha_period;
}

void Dcqcn::on_cnp() {
  age_alpha();
  cnp_in_period_ = true;
  if (clock_.now() >= next_cut_) return cut();
  cut_timer_.arm(next_cut_);
}

void Dcqcn::cut() {
  age_alpha();
  cut_timer_.cancel();
  if (config_.clamp_target || timer_steps_ + byte_steps_ > 0) target_ = current_;
  current_ = std::min(line_, std::max(config_.min_rate.bits_per_second, current_ * (1 - alpha_ / 2)));
  timer_steps_ = byte_steps_ = 0;
  bytes_sent_ = 0;
  next_cut_ = clock_.now() + config_.cut_interval;
  increase_timer_.arm(clock_.now() + config_.increase_period);
  changed_();
}

void Dcqcn::on_sent(Bytes size) {
  if (!config_.increase_bytes || at_line_rate() || (bytes_sent_ += size) < *config_.increase_bytes) return;
  bytes_sent_ = 0;
  increase();
  ++byte_steps_;
}

void Dcqcn::increase() {
  const std::uint32_t by_bytes = config_.increase_bytes ? byte_steps_ : timer_steps_;
  if (std::min(timer_steps_, by_bytes) > config_.fast_recovery_steps) {
    target_ += config_.hyper_step.bits_per_second;
  } else if (std::max(timer_steps_, by_bytes) >= config_.fast_recovery_steps) {
    target_ += config_.additive_step.bits_per_second;
  }
  target_ = std::min(target_, line_);
  current_ = (current_ + target_) / 2;
  // Halving never quite arrives.
  if (line_ - current_ < line_ * 1e-6) current_ = line_;
  changed_();
}

}  // namespace weft
