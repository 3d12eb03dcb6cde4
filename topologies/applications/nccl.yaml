# nccl-tests across two hosts, which share this machine's GPU. Give it your own build, made with MPI=1:
#   NCCL_TESTS=~/nccl-tests/build weft run topologies/applications/nccl.yaml
topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 1}
programs:
  - name: all_reduce
    host: h1
    # Without NCCL_GIN_TYPE, NCCL 2.28 crashes on any adapter but NVIDIA's.
    run: ${MPIRUN:-mpirun} -n 2 env NCCL_NET=IB NCCL_GIN_TYPE=0 "${NCCL_TESTS:?}/all_reduce_perf" -b 1M -e 16M -f 4 -n 5 -w 1
expect:
  - 'programs.all_reduce.stdout contains "Out of bounds values : 0 OK"'
  - ports["leaf1:1"].rx_bytes > 16000000
