# Eight large flows hashed onto eight uplinks use about 8 * (1 - (7/8)^8) = 5.25 of them, and those
# that collide share a link. (The arithmetic behind Gangidi et al., SIGCOMM 2024.) Try other seeds.
#
# Cure: many-qps.yaml.
name: collisions

topology:
  leaf_spine: {leaves: 2, spines: 8, hosts_per_leaf: 8}
nic: {congestion_control: none}

traffic:
  - {from: h1, to: h9, size: 32MB}
  - {from: h2, to: h10, size: 32MB}
  - {from: h3, to: h11, size: 32MB}
  - {from: h4, to: h12, size: 32MB}
  - {from: h5, to: h13, size: 32MB}
  - {from: h6, to: h14, size: 32MB}
  - {from: h7, to: h15, size: 32MB}
  - {from: h8, to: h16, size: 32MB}

expect:
  - min(flows.*.goodput_gbps) < 50
  - max(flows.*.goodput_gbps) > 97
