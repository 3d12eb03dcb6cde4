# The flows of collisions.yaml, each over 64 queue pairs. Every queue pair has a UDP source port of
# its own, so the hash spreads them.
name: many-qps

topology:
  leaf_spine: {leaves: 2, spines: 8, hosts_per_leaf: 8}
nic: {congestion_control: none}

traffic:
  - {from: h1, to: h9, size: 32MB, qps: 64}
  - {from: h2, to: h10, size: 32MB, qps: 64}
  - {from: h3, to: h11, size: 32MB, qps: 64}
  - {from: h4, to: h12, size: 32MB, qps: 64}
  - {from: h5, to: h13, size: 32MB, qps: 64}
  - {from: h6, to: h14, size: 32MB, qps: 64}
  - {from: h7, to: h15, size: 32MB, qps: 64}
  - {from: h8, to: h16, size: 32MB, qps: 64}

expect:
  - min(flows.*.goodput_gbps) > 70
