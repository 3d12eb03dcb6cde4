#!/bin/sh
set -e
# The round trip holds 250 kB, and a few frames are in progress.
weft cli sw1 <<'END'
policy-map type network-qos lab-lossless
  class type network-qos c-8q-nq3
    pause buffer-size 400000 pause-threshold 100000 resume-threshold 80000 pfc-cos 3
END
