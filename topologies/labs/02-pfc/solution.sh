#!/bin/sh
set -e
weft cli sw1 <<'END'
policy-map type network-qos LOSSLESS
  class type network-qos c-8q-nq3
    pause pfc-cos 3
system qos
  service-policy type network-qos LOSSLESS
interface Ethernet1/1-4
  priority-flow-control mode on
END
