#pragma once

#include "control/topology/topology.hpp"

// Hosts are h1, h2 and so on, each with all its NICs on one switch. A switch's first ports lead down, the
// later ones up.

namespace weft {

/// Switch sw1.
Topology star(int hosts, const LinkConfig& link, int nics = 1);

/// Switches leaf1.. and spine1..
Topology leaf_spine(int leaves, int spines, int hosts_per_leaf, const LinkConfig& link, int nics = 1);

/// Switches sw1.., each joined to the next. Two switches have one link between them.
Topology ring(int switches, int hosts_per_switch, const LinkConfig& link, int nics = 1);

/// Al-Fares's three-tier fat tree of k-port switches: edge1.., agg1.. and core1..
Topology fat_tree(int k, const LinkConfig& link, int nics = 1);

}  // namespace weft
