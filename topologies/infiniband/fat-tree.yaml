# Stock ib_write_bw across an NDR fat tree that the built-in subnet manager has brought up.
#
# A packet costs its 4,096 bytes and 28 more, and a message 16 more: 397.2 Gb/s of 400.

fabric: infiniband
topology:
  fat_tree: {k: 4}
link: {rate: NDR}
routing: {engine: ftree}

programs:
  - {host: h16, run: ib_write_bw --report_gbits, server: true}
  - {name: client, host: h1, run: ib_write_bw --report_gbits h16}

expect:
  - 'programs.client.stdout contains "Link type       : IB"'
  - programs.client.bandwidth_gbps > 0.99 * 397.2
  - programs.client.bandwidth_gbps < 397.3
  - totals.drops == 0
