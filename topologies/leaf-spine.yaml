# Stock ib_write_bw from one leaf to the other, over 100G links.
#
#        spine1   spine2
#          |  \   /  |
#          |    X    |
#          |  /   \  |
#         leaf1   leaf2
#         h1 h2   h3 h4
name: leaf-spine

topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2}

link: {rate: 100Gbps, delay: 1us}

programs:
  - {name: server, host: h3, run: ib_write_bw --report_gbits, server: true}
  - {name: client, host: h1, run: ib_write_bw --report_gbits h3}

expect:
  - totals.lossless_drops == 0
  - programs.client.bandwidth_gbps > 0
