#pragma once

#include "sm/agent/mad_port.hpp"

namespace weft {

/// A node's congestion control agent. An adapter applies service level 0's settings to all levels.
class CongestionAgent : Pinned {
 public:
  explicit CongestionAgent(MadPort& port);

 private:
  void serve(const Mad& request, const MadAddress& from);
  void access_switch(bool writing, ByteSpan data);
  void access_adapter(bool writing, ByteSpan data);
  void access_table(bool writing, std::size_t block, ByteSpan data);

  CongestionSettings& settings_;
  MadClient client_;
};

}  // namespace weft
