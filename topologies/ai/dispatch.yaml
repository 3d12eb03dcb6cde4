# Expert dispatch: an all-to-all in which a tenth of the tokens go to eight hot experts.
topology:
  leaf_spine: {leaves: 8, spines: 16, hosts_per_leaf: 16}
traffic:
  - {name: dispatch, collective: alltoall, size: 4MiB, hot_experts: 8, hot_share: 10%}
expect:
  - collectives.dispatch.completed == true
