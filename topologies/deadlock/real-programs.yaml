# Five stock ib_write_bw clients deadlock a ring of five switches. Nothing is misrouted: each sends
# two hops clockwise, which is its shortest path.
name: real-programs

topology:
  ring: {switches: 5, hosts_per_switch: 1}

switch:
  pfc: {xoff: 40kB}

start_together: true
programs:
  - {host: h1, run: ib_write_bw, server: true}
  - {host: h2, run: ib_write_bw, server: true}
  - {host: h3, run: ib_write_bw, server: true}
  - {host: h4, run: ib_write_bw, server: true}
  - {host: h5, run: ib_write_bw, server: true}
  - {name: h1-to-h3, host: h1, run: ib_write_bw h3}
  - {name: h2-to-h4, host: h2, run: ib_write_bw h4}
  - {name: h3-to-h5, host: h3, run: ib_write_bw h5}
  - {name: h4-to-h1, host: h4, run: ib_write_bw h1}
  - {name: h5-to-h2, host: h5, run: ib_write_bw h2}

allow: [deadlock]
expect:
  - totals.deadlocks == 1
  - count(deadlocks.0.flows) == 5
