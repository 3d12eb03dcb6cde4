#!/bin/sh
set -e
weft set routing.balance=adaptive
