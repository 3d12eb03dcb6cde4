#!/bin/sh
set -e
for switch in leaf1 spine1 leaf2; do
  weft cli "$switch" <<'END'
qos map dscp 34 to traffic-class 4
policy-map type network-qos lab-lossless
  class type network-qos c-8q-nq4
    pause pfc-cos 4
END
done
