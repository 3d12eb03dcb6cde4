# Ring all-reduce on 128 hosts, with ranks placed at random as a scheduler may leave them.
#   weft compare topologies/ai/{allreduce,dispatch,inference}.yaml --vary fabric=roce,infiniband,ultra-ethernet
topology:
  leaf_spine: {leaves: 8, spines: 16, hosts_per_leaf: 16}
traffic:
  - {name: gradients, collective: allreduce, size: 16MiB, placement: random}
expect:
  - collectives.gradients.completed == true
