# 24,576 hosts on 64-port switches, with full bandwidth at every tier.
topology:
  clos: {pods: 24, leaves_per_pod: 32, spines_per_pod: 32, cores: 1024, hosts_per_leaf: 32}
link: {rate: 400Gbps}
traffic:
  - {pattern: permutation, size: 1MB}
