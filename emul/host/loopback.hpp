#pragma once

#include <string>

#include "control/topology/topology.hpp"
#include "dataplane/port/descriptor.hpp"

namespace weft {

/// A lab's share of 127.0.0.0/8, where its hosts' sockets are if they cannot have namespaces.
class Loopback {
 public:
  explicit Loopback(NodeId hosts);

  /// What the preload library needs, to translate a host's addresses.
  std::string description(NodeId host) const;
  std::string as_in_proc(NodeId host) const;

 private:
  NodeId hosts_;
  unsigned lab_ = 0;
  Descriptor claim_;
};

}  // namespace weft
