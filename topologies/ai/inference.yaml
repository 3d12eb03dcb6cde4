# Inference: prefill hosts hand KV caches to decode hosts, while small requests cross the same fabric.
topology:
  leaf_spine: {leaves: 8, spines: 16, hosts_per_leaf: 16}
traffic:
  - {name: caches, pattern: kv_cache, from: h1..h64, size: 4MB, load: 50%, stop: 3ms}
  - {name: requests, pattern: random, size: 4kB, load: 0.01%, stop: 3ms}
expect:
  - statistics.completed == statistics.flows
