#!/bin/sh
set -e
# Two thirds of 3 MB must queue, and a queue gets a ninth of the pool.
weft set switch.buffer.shared=20MB
