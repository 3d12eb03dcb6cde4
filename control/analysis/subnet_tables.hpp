#pragma once

#include "control/lab/lab.hpp"

namespace weft {

/// The routes that the built-in subnet manager would write, toward hosts, in the form of IP routes.
RoutingTables predict_subnet_tables(const Lab& lab, const LinkStates& up);

}  // namespace weft
