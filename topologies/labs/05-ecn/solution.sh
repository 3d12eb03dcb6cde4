#!/bin/sh
set -e
weft cli sw1 <<'END'
policy-map type queuing lab-queuing
  class type queuing c-out-8q-q3
    random-detect minimum-threshold 150 kbytes maximum-threshold 600 kbytes drop-probability 20 weight 0 ecn
END
