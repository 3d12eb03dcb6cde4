#!/bin/sh
set -e
# Nothing now goes from sw5 through sw1 to sw2.
weft set 'routing.static=[{at: sw5, to: h2, via: sw4}]'
