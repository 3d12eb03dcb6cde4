#pragma once

// Between a device's configuration and a lab's settings.

#include "control/lab/lab.hpp"
#include "control/shell/config_tree.hpp"

namespace weft::shell {

/// The keys of `switch` that a configuration gives one interface. With no name, one that it does not mention.
Value settings_of(const Line& config, const std::string& interface, Rate rate);

/// Names that are used and not defined, each as a sentence.
Words loose_ends(const Line& config);

Words interfaces_of(const Topology& topology, NodeId node);

/// The configuration that says what a switch's settings in the lab file say.
Line describe_switch(const Lab& lab, NodeId node);

/// Runs commands on a switch of the lab, and changes the settings that they change.
void configure_switch(Lab& lab, NodeId node, const Value& commands);

}  // namespace weft::shell
