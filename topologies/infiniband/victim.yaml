# h2 and h3, and three hosts on the far leaf, send to h6. Their packets fill the buffers behind its port,
# and the victim, which only shares their way through the spine, waits for credit with them.
#
# Congestion control slows the five, and frees it. Compare --set nic.congestion_control=none.

fabric: infiniband
duration: 10ms
topology:
  leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 5}
links:
  - {endpoints: [leaf1, spine1], rate: 200G}
  - {endpoints: [leaf2, spine1], rate: 200G}
nic: {congestion_control: fecn}

traffic:
  - {name: victim, from: h1, to: h7}
  - {name: hot, pattern: incast, from: [h2, h3, h8, h9, h10], to: h6}

expect:
  - flows.victim.goodput_gbps > 90
  - ports["leaf2:1"].tx_bytes > 0.9 * 125000000
  - totals.drops == 0
