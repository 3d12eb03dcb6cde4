# Eight switches in a ring, with every host sending three hops on. Shortest paths then chain all the
# clockwise links together, and each ends up waiting for credit from the next.
#
# `weft check` predicts it. With --set routing.engine=updown, all flows complete.
# Without `lifetime: off`, the switches discard the stuck queues after a second, and it locks again.

fabric: infiniband
topology:
  ring: {switches: 8}
routing: {engine: minhop}
subnet: {lifetime: off}

traffic:
  - {from: h1, to: h4, size: 10MB}
  - {from: h2, to: h5, size: 10MB}
  - {from: h3, to: h6, size: 10MB}
  - {from: h4, to: h7, size: 10MB}
  - {from: h5, to: h8, size: 10MB}
  - {from: h6, to: h1, size: 10MB}
  - {from: h7, to: h2, size: 10MB}
  - {from: h8, to: h3, size: 10MB}

allow: [deadlock, unfinished_flows]
expect:
  - totals.deadlocks == 1
  - totals.drops == 0
