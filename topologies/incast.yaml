# Three senders into one host, with built-in traffic. PFC holds them back and nothing is lost.
# To see drops instead: --set switch.pfc=off --set switch.buffer.size=1MB
name: incast

topology:
  star: {hosts: 4}

nic: {congestion_control: none}

traffic:
  - {from: h1, to: h4, size: 20MB}
  - {from: h2, to: h4, size: 20MB}
  - {from: h3, to: h4, size: 20MB}

expect:
  - totals.drops == 0
  - totals.pauses > 0
  - sum(flows.*.goodput_gbps) > 97
