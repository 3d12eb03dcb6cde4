# The switches add up the gradients, so each host sends them once and not twice.
fabric: infiniband
topology:
  leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 4}
traffic:
  - {name: gradients, collective: allreduce, algorithm: in_network, size: 16MiB}
variants:
  ring: {traffic.gradients.algorithm: ring}
  tree: {traffic.gradients.algorithm: tree}
  halving-doubling: {traffic.gradients.algorithm: halving_doubling}
  in-network: {}
expect:
  - collectives.gradients.completed == true
  - collectives.gradients.wrong_sums == 0
