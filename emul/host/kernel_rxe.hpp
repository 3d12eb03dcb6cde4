#pragma once

#include "emul/host/entrance.hpp"

namespace weft {

/// Throws a MachineError, with the alternatives, unless this kernel's rdma_rxe can work in a network
/// namespace and this user may add one.
void require_kernel_rxe();

/// Adds an rdma_rxe device on the host's eth0. It goes when that does.
///
/// The kernel's names are the same in all namespaces, and all devices show in each. So the host's
/// folder gets a view of sysfs that has this device alone, under the name `device`.
void add_kernel_rxe(const Entrance& host, const std::string& root, const std::string& device);

}  // namespace weft
