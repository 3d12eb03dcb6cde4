#pragma once

#include <deque>
#include <vector>

#include "emul/lab/fabric.hpp"
#include "emul/traffic/flow.hpp"

namespace weft {

/// Readings of every port, for pictures. It counts the epochs in which something happened, and reads at every
/// n-th. When it is full it drops every second reading and doubles n, so it stays small however long the run.
class Timeline {
 public:
  static constexpr std::size_t most_flows = 8;

  struct PortReading {
    Count sent = 0;  // on the wire
    Time stopped{};
    float queued = 0;  // the longest queue
    float held = 0;    // the most that one priority holds of what came in here
    float xoff = 0;
    std::uint32_t unused = 0;  // so that all its bytes can be summed over ranks
  };
  struct Frame {
    Time at;
    std::vector<PortReading> ports;  // in the order of the results
    std::vector<Bytes> flows;
  };

  void on_epoch(const Fabric& fabric, const std::deque<Flow>& flows);
  /// Ends it, and fills in what other ranks have read.
  void collect(const Fabric& fabric, const std::deque<Flow>& flows);
  /// The last is of the present.
  std::vector<Frame> frames(const Fabric& fabric, const std::deque<Flow>& flows) const;

 private:
  static Frame read(const Fabric& fabric, const std::deque<Flow>& flows);

  bool collected_ = false;
  std::vector<Frame> frames_;
  std::uint64_t epochs_ = 0;
  std::uint64_t stride_ = 1;
};

}  // namespace weft
