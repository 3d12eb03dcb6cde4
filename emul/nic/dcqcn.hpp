#pragma once

#include <functional>

#include "control/lab/nic_config.hpp"
#include "dataplane/core/clock.hpp"
#include "emul/nic/rate_control.hpp"

namespace weft {

/// The sender's side of DCQCN (Zhu et al., SIGCOMM 2015), for one queue pair, from its first CNP.
///
/// A CNP cuts the rate by alpha / 2. Alpha is a moving average of whether a period saw a CNP. The
/// rate then climbs on a timer, and on a count of bytes: halfway to its target at each step, with
/// the target first standing still, then rising by the additive step, then by the hyper step.
class Dcqcn final : public RateControl {
 public:
  /// `changed` is called whenever rate() has.
  Dcqcn(Clock& clock, const DcqcnConfig& config, Rate line, std::function<void()> changed);

  void on_cnp() override;
  void on_sent(Bytes size) override;
  Rate rate() const override { return {current_}; }
  bool at_line_rate() const override { return current_ >= line_; }

 private:
  void age_alpha();
  void cut();
  void increase();

  Clock& clock_;
  const DcqcnConfig& config_;
  std::function<void()> changed_;
  double line_;
  double current_;
  double target_;

  double alpha_ = 1;
  Time period_start_;
  bool cnp_in_period_ = false;

  Time next_cut_{};
  std::uint32_t timer_steps_ = 0;  // both since the last cut
  std::uint32_t byte_steps_ = 0;
  Bytes bytes_sent_ = 0;
  Timer cut_timer_;
  Timer increase_timer_;
};

}  // namespace weft
