#pragma once

#include "dataplane/core/pinned.hpp"
#include "dataplane/core/units.hpp"

namespace weft {

/// The sender's side of congestion control, for one queue pair, from its first notification.
class RateControl : Pinned {
 public:
  virtual ~RateControl() = default;

  virtual void on_cnp() = 0;
  virtual void on_sent(Bytes /*size*/) {}
  virtual Rate rate() const = 0;
  virtual bool at_line_rate() const = 0;
};

}  // namespace weft
