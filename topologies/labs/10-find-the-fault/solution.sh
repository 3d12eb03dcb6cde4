#!/bin/sh
set -e
weft cli spine2 <<'END'
policy-map type network-qos lab-lossless
  no class type network-qos c-8q-nq4
  class type network-qos c-8q-nq3
    pause pfc-cos 3
END
