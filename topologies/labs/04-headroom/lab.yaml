# Headroom. It fails until it is mended: see README.md.
name: headroom
topology:
  star: {hosts: 2}
links:
  - {endpoints: [h1, sw1], length: 2km}
  - {endpoints: [h2, sw1], rate: 25G}
switch: {pfc: {xoff: 100kB, xon: 80kB, headroom: 60kB}, ecn: off}
nic: {congestion_control: none, ack_timeout: 1ms}
traffic:
  - {name: far, from: h1, to: h2, size: 10MB}
expect:
  - totals.drops == 0
  - totals.pauses > 0
