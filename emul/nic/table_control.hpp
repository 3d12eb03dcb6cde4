#pragma once

#include <functional>

#include "dataplane/link/subnet_port.hpp"
#include "emul/nic/rate_control.hpp"

namespace weft {

/// InfiniBand's congestion control: each BECN moves an index up a table of gaps between packets, and
/// a timer moves it down again, one step at a time.
class TableControl final : public RateControl {
 public:
  /// `changed` is called whenever rate() has.
  TableControl(Clock& clock, const CongestionSettings& settings, Rate line, std::function<void()> changed)
      : clock_(clock), settings_(settings), line_(line), changed_(std::move(changed)), timer_(clock, [this] {
          move_to(index_ - 1);
        }) {}

  void on_cnp() override { move_to(index_ + settings_.increase); }
  Rate rate() const override { return {line_.bits_per_second / (1 + gap())}; }
  bool at_line_rate() const override { return gap() == 0; }

 private:
  double gap() const {
    const unsigned entry = index_ < std::ssize(settings_.table) ? settings_.table[index_] : 0;
    return static_cast<double>(entry & 0x3FFF) / (1U << (entry >> 14));
  }
  void move_to(int index) {
    index_ =
        std::max<int>(settings_.least_index, std::min(index, static_cast<int>(settings_.table.size()) - 1));
    if (index_ > settings_.least_index && !timer_.armed() && settings_.timer > Time{})
      timer_.arm(clock_.now() + settings_.timer);
    changed_();
  }

  Clock& clock_;
  const CongestionSettings& settings_;
  Rate line_;
  std::function<void()> changed_;
  int index_ = 0;
  Timer timer_;
};

}  // namespace weft
