# Flows of mixed sizes arrive at random, at 30% load, on a fat tree with PFC, ECN and DCQCN.
name: workload

topology:
  fat_tree: {k: 4}

traffic:
  - pattern: random
    cdf: [[1kB, 0], [10kB, 0.5], [100kB, 0.8], [1MB, 0.95], [5MB, 1]]
    load: 30%
    stop: 5ms

expect:
  - totals.drops == 0
  - flows.*.completed == true
