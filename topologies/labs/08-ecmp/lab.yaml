# ECMP collisions. It fails until it is mended: see README.md.
name: ecmp
duration: 5ms
seed: 1
topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2}
traffic:
  - {name: a, from: h1, to: h3}
  - {name: b, from: h2, to: h4}
expect:
  - flows.*.goodput_gbps > 90
