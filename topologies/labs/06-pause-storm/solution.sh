#!/bin/sh
set -e
weft cli leaf2 <<'END'
priority-flow-control watch-dog interval 100
interface Ethernet1/1
  priority-flow-control watch-dog-interval on
END
