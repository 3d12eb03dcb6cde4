# Four training steps on a rail-optimised fabric, while small probes measure latency.
# Its variants put the fabrics side by side: weft compare topologies/ai/training.yaml
topology:
  rail: {hosts: 8, rails: 4, spines: 8}
traffic:
  - name: training
    steps: 4
    phases:
      - {compute: 300us, collective: alltoall, size: 2MiB}
      - {compute: 700us, collective: allreduce, size: 8MiB}
  - {name: probes, pattern: random, size: 1kB, load: 0.01%, stop: 10ms}
variants:
  tcp: {traffic.training.transport: tcp, traffic.probes.transport: tcp}
  roce: {fabric: roce}
  roce-adaptive: {routing.balance: adaptive}
  infiniband: {fabric: infiniband}
  ultra-ethernet: {fabric: ultra-ethernet}
expect:
  - collectives.training.steps == 4
