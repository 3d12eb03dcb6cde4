#!/bin/sh
set -e
weft set link.credits=2048 routing.engine=updown
