// The shell's commands, of NX-OS and of EOS. meaning.cpp says what the configuration that they build does.

#include "control/shell/grammar.hpp"

namespace weft::shell {

const std::vector<CommandSpec>& command_table() {
  static const std::vector<CommandSpec> table{
      {"any", "show running-config {|ipqos|interface <ports>}", "Show the configuration and the state"},
      {"any", "show startup-config", "The saved configuration"},
      {"any", "show {interface|interfaces} {|brief|status|counters|priority-flow-control|<ports>}",
       "Ports and their counters"},
      {"any", "show priority-flow-control {|counters|status}", "PFC and its frames"},
      {"any", "show queuing {|interface <ports>}", "Queues, marks and pauses, by class"},
      {"any", "show queuing pfc-queue {|detail}", "The PFC watchdog"},
      {"any", "show priority-flow-control watchdog", "The PFC watchdog"},
      {"any", "show {buffers|hardware internal buffer info pkt-stats}", "The shared buffer"},
      {"any", "show ip route", "Routes"},
      {"any", "show mac address-table", "MAC addresses"},
      {"any", "show lldp {neighbors|dcbx}", "Neighbours, and what DCBX agreed"},
      {"any", "clear {counters|qos statistics}", "Count from zero again, in this shell's views"},
      {"any", "{copy running-config startup-config|write|write memory}", "Save the configuration"},
      {"any", "configure {|terminal}", "Enter configuration mode"},
      {"any", "{exit|quit}", "Leave this mode"},
      {"any", "end", "Leave configuration mode"},
      {"any", "{enable|terminal <text>}", "the shell has no passwords and no pager", "!"},

      {"config", "class-map type qos {|match-all|match-any} <name>", "Define a class of traffic", "cmap-qos"},
      {"config", "class-map type {queuing|network-qos} {|match-all|match-any} <name>",
       "Define a class of traffic", "cmap-que"},
      {"config", "class-map {|match-all|match-any} <name>", "Define a class of traffic", "cmap-qos"},
      {"cmap-qos", "match dscp <list:0-63>", "Match a field"},
      {"cmap-qos", "match ip dscp <list:0-63>", "Match a field"},
      {"cmap-qos", "match cos <list:0-7>", "Match a field"},
      {"cmap-qos", "match {ip|ipv6|} access-group <text>", "classes match on DSCP or CoS alone", "!"},
      {"cmap-que", "match qos-group ; <0-7>", "Match a class"},

      {"config", "policy-map {type qos|type quality-of-service|} <name>", "Define a policy", "pmap-qos"},
      {"pmap-qos", "class {|type qos} <name>", "A class of this policy", "pmap-c-qos"},
      {"pmap-c-qos", "set {qos-group|traffic-class} ; <0-7>", "Give the class its priority"},
      {"pmap-c-qos", "{set dscp|set cos|police} <text>", "frames are neither rewritten nor policed", "!"},

      {"config", "policy-map type network-qos <name>", "Lossless classes", "pmap-nqos"},
      {"pmap-nqos", "class {|type network-qos} <name>", "A class of this policy", "pmap-nqos-c"},
      {"pmap-nqos-c", "pause ; {|no-drop} pfc-cos <list:0-7>", "Make the class lossless"},
      {"pmap-nqos-c",
       "pause ; buffer-size <0-2000000000> pause-threshold <0-2000000000> resume-threshold <0-2000000000> "
       "pfc-cos <list:0-7>",
       "In bytes. The buffer above the pause threshold is headroom"},
      {"pmap-nqos-c if", "mtu <text>", "the MTU is the lab's link.mtu", "!"},

      {"config", "policy-map type queuing <name>", "Scheduling and marking", "pmap-que"},
      {"pmap-que", "class {|type queuing} <name>", "A queue, like c-out-8q-q3", "pmap-c-que"},
      {"pmap-c-que txq", "bandwidth ; {remaining|} percent <0-100>", "The queue's weight"},
      {"pmap-c-que", "priority ; {|level <1-7>}", "Serve the queue first"},
      {"pmap-c-que",
       "random-detect ; minimum-threshold <size> maximum-threshold <size> {|drop-probability <decimal>} "
       "{|weight <0-15>} {|ecn}",
       "Mark, with ecn, or drop early"},
      {"pmap-c-que txq if profile", "{shape|queue-limit|bandwidth guaranteed} <text>",
       "queues have no shaper, limit or guarantee of their own", "!"},

      {"config", "system qos", "Policies for the whole switch", "sys-qos"},
      {"sys-qos", "service-policy type network-qos ; <name>", "Apply a policy"},
      {"sys-qos if profile", "service-policy type queuing output ; <name>", "Apply a policy"},
      {"sys-qos if profile", "service-policy {type qos|} input ; <name> {|no-stats}", "Apply a policy"},
      {"sys-qos if", "service-policy type queuing input <text>", "there are no input queues", "!"},

      {"config", "interface <ports>", "Configure ports, like Ethernet1/1-4", "if"},
      {"if", "shutdown", "Take the link down"},
      {"if", "description ; <text>", "A remark"},
      {"if", "service-profile ; <name>", "Apply a QoS profile"},
      {"if", "priority-flow-control mode ; {on|off|auto}", "PFC on this port"},
      {"if profile", "priority-flow-control ; {on|off}", "PFC on this port"},
      {"if profile", "priority-flow-control priority <0-7> ; {no-drop|drop}", "A lossless priority"},
      {"if profile", "priority-flow-control pause watchdog", "The watchdog on this port"},
      {"if profile", "priority-flow-control pause watchdog port action ; {drop|notify-only}", "What it does"},
      {"if profile",
       "priority-flow-control pause watchdog port timer ; timeout <decimal> {|polling-interval <name>} "
       "{|recovery-time <decimal>} {|forced}",
       "In seconds"},
      {"if config", "priority-flow-control watch-dog-interval ; {on|off}", "The PFC watchdog"},
      {"if profile", "qos trust ; {dscp|cos|none}", "The field that gives a priority"},
      {"if profile", "qos {cos|dscp} <0-63>", "frames are not given a default marking", "!"},
      {"if", "lldp {transmit|receive} ; {|off}", "LLDP on this port"},
      {"if profile", "{tx-queue|uc-tx-queue} <0-7>", "An egress queue", "txq"},
      {"if profile", "mc-tx-queue <0-7>", "multicast has no queues of its own", "!"},
      {"txq", "priority ; {strict|none}", "Serve the queue first"},
      {"txq",
       "random-detect ecn ; minimum-threshold <size> maximum-threshold <size> {|max-mark-probability "
       "<decimal>} {|weight <0-15>}",
       "Mark"},
      {"txq",
       "random-detect drop ; minimum-threshold <size> maximum-threshold <size> drop-probability <decimal> "
       "{|weight <0-15>}",
       "Drop early"},
      {"txq", "random-detect {ecn count|drop drop-precedence <text>}",
       "marks are always counted, and frames have no precedence", "!"},

      {"config", "qos profile <name>", "QoS settings to apply to ports", "profile"},
      {"config", "qos map dscp <list:0-63> ; to traffic-class <0-7> {|drop-precedence <0-2>}",
       "Give DSCPs a priority"},
      {"config", "qos map cos <list:0-7> ; to traffic-class <0-7>", "Give CoS values a priority"},
      {"config", "qos {map traffic-class|map exp|rewrite|random-detect} <text>",
       "a priority has its own queue, and frames are not rewritten", "!"},
      {"config", "priority-flow-control all ; {on|off}", "PFC on every port"},
      {"config", "priority-flow-control watch-dog interval ; <decimal>",
       "Milliseconds until a pause is a storm"},
      {"config", "priority-flow-control watch-dog auto-restore multiplier ; <1-100>",
       "Intervals until a storm is over"},
      {"config", "priority-flow-control pause watchdog default {timeout|recovery-time} ; <decimal>",
       "In seconds"},
      {"config", "priority-flow-control pause watchdog action ; {drop|no-drop|notify-only}",
       "What the watchdog does"},
      {"config", "priority-flow-control pause watchdog default polling-interval <text>",
       "the watchdog does not poll", "!"},
      {"config", "feature lldp ; {|off}", "LLDP, which DCBX needs"},
      {"config", "hostname ; <name>", "The name in the prompt"},
      {"config if", "{ip|ipv6|switchport|router|vlan|vrf|speed|channel-group|spanning-tree} <text>",
       "addresses, routes and links come from the lab file", "!"},
      {"if", "switchport", "addresses, routes and links come from the lab file", "!"},
  };
  return table;
}

}  // namespace weft::shell
