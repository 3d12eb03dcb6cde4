# Small probes, first on an idle fabric and then during an all-reduce.
topology:
  leaf_spine: {leaves: 8, spines: 16, hosts_per_leaf: 16}
traffic:
  - {name: idle, pattern: random, size: 1kB, load: 0.01%, stop: 2ms}
  - {name: gradients, collective: allreduce, size: 16MiB, placement: random, start: 2ms}
  - {name: busy, pattern: random, size: 1kB, load: 0.01%, start: 2ms, stop: 4ms}
expect:
  - groups.busy.p99_us > groups.idle.p99_us
