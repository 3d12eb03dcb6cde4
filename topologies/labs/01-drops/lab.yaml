# Drops. It fails until it is mended: see README.md.
name: drops
topology:
  star: {hosts: 4}
switch: {pfc: off, buffer: {shared: 2MB}}
nic: {congestion_control: none, ack_timeout: 1ms}
traffic:
  - {name: burst, pattern: incast, to: h4, size: 1MB}
expect:
  - totals.drops == 0
  - totals.pauses == 0
