#pragma once

#include "sm/agent/mad_port.hpp"

namespace weft {

/// A counter of a port, as InfiniBand's tools and sysfs name it.
struct PortCounter {
  const char* name;
  Count (*read)(const Port&);
  Field field;      // in PortCounters, where it stops at its largest value
  unsigned select;  // its bit in a request to clear
  /// Its place among the 64-bit counters of PortCountersExtended, or -1.
  int extended = -1;
};

std::span<const PortCounter> port_counters();

/// A node's performance management agent, which answers perfquery.
class CounterAgent : Pinned {
 public:
  explicit CounterAgent(MadPort& port);

 private:
  void serve(const Mad& request, const MadAddress& from);
  bool access_counters(bool extended, bool clearing, ByteSpan data);

  /// The readings when counters were last cleared: by attribute, port and counter.
  std::map<std::tuple<bool, std::size_t, unsigned>, Count> cleared_at_;
  MadClient client_;
};

}  // namespace weft
