"""The stock programs that the tests run, and what the model says they should print.

Run as a script, it prints docs/compatibility.md.
"""

import re
from dataclasses import dataclass
from typing import Callable, Optional

from conftest import wire_gbps

# Each pair has two links of 100G and 1 us to itself.
ONE_WAY_US = 2.02
LARGEST = 8 << 20


@dataclass
class Case:
    program: str
    options: str
    server: str
    client: str  # {peer} is the server's host, and {own} the one that the command runs on
    proof: str = ""  # in the client's output
    figure: Optional[Callable] = None
    expected: float = 0
    tolerance: float = 0.015
    link: Optional[dict] = None


def printed(pattern):
    return lambda client: float(re.search(pattern, client["stdout"]).group(1))


def perftest(verb, kind):
    tool = f"ib_{verb}_{kind}"
    variants = ["", "-R", "-D 2"]
    variants += ["-e"] if verb != "write" else []
    variants += ["-a"] if verb != "atomic" else []
    variants += ["-b", "-q 8"] if kind == "bw" else []
    variants += {"write": ["-c UC"], "send": ["-c UC", "-c UD", "--use-srq"]}.get(verb, [])
    for variant in variants:
        count = "" if "-D" in variant else f"-n {5 if variant == '-a' else 100 if variant == '-q 8' else 500}"
        # Seconds of fabric time would take minutes on the usual links.
        gbps, one_way_us = (1, 201.5) if "-D" in variant else (100, ONE_WAY_US)
        if kind == "lat":
            figure, expected = "latency_us", one_way_us * (2 if verb in ("read", "atomic") else 1)
            expected += LARGEST * 8e-3 / wire_gbps(gbps, 4096, extra=0) if variant == "-a" else 0
        elif verb == "atomic":
            count = f"{count and '-n 1000'} -o 2"
            figure = "message_rate_mpps"
            expected = 2 / (2 * one_way_us) * {"-b": 2, "-q 8": 8}.get(variant, 1)
        else:
            count = "-s 4096 -n 5000 -r 4096" if variant == "-c UD" else count
            count += " --report_gbits"
            figure, expected = "bandwidth_gbps", wire_gbps(gbps, 4096) * (2 if variant == "-b" else 1)
        command = f"{tool} {variant} {count}"
        yield Case(tool, variant, command, command + " {peer}", expected=expected,
                   link={"rate": "1G", "delay": "100us"} if "-D" in variant else None,
                   figure=lambda client, key=figure: client.get(key) or client["rows"][-1][key])


def pingpong(kind, options):
    command = f"ibv_{kind}_pingpong {options} -c -n 200"
    return Case(f"ibv_{kind}_pingpong", options, command, command + " {peer}", "200 iters in")


GROUPS = {f"ib_{verb}_{kind}": list(perftest(verb, kind))
          for verb in ("write", "read", "send", "atomic") for kind in ("bw", "lat")}
GROUPS["pingpong"] = [
    *(pingpong(kind, "-g 1") for kind in ("rc", "uc", "ud", "srq")),
    *(pingpong("rc", options) for options in ("-g 0", "-g 2", "-g 1 -e", "-g 1 -N")),
    pingpong("ud", "-g 0"),
]
GROUPS["rdma_cm"] = [
    Case("rping", "-V", "rping -s -C 50 -S 60000", "rping -c -a {peer} -C 50 -S 60000 -V -v | cut -c1-30", "ping-49"),
    Case("rping", "IPv6", "rping -s -a :: -C 5", "rping -c -a {peer}-v6 -C 5 -V -v", "ping-4"),
    Case("ucmatose", "", "ucmatose -c 20", "ucmatose -c 20 -s {peer}", "return status 0"),
    Case("ucmatose", "-m", "ucmatose -m", "ucmatose -m -s {peer}", "return status 0"),
    Case("udaddy", "", "udaddy", "udaddy -s {peer}", "return status 0"),
    Case("mckey", "", "mckey -m 239.1.1.1 -b {own}", "mckey -m 239.1.1.1 -b {own} -s", "return status 0"),
    Case("rdma_client", "", "rdma_server", "rdma_client -s {peer}", "end 0"),
]
# Where it is built with MPI, it takes itself for a rank unless its input is a terminal.
UCX = "ucx_perftest </dev/ptmx"
GROUPS["middleware"] = [
    Case("fi_pingpong", "-p verbs -e msg", "fi_pingpong -p verbs -e msg -I 100 -S 65536",
         "fi_pingpong -p verbs -e msg -I 100 -S 65536 {peer}", "=100",
         printed(r"(\S+) +\S+\n$"), ONE_WAY_US + 0.33 + 65536 * 8e-3 / wire_gbps(100, 4096, extra=0), 0.03),
    # Checking the data is work, which takes this machine's time.
    Case("fi_pingpong", "-c", "fi_pingpong -p verbs -e msg -c -I 100 -S 65536",
         "fi_pingpong -p verbs -e msg -c -I 100 -S 65536 {peer}", "=100", tolerance=0),
    Case("ucx_perftest", "-x rc_verbs -t put_bw", UCX + " -x rc_verbs -d rxe0:1",
         UCX + " {peer} -x rc_verbs -d rxe0:1 -t put_bw -D zcopy -O 32 -s 65536 -n 2000 -w 10", "Final",
         printed(r"Final: +\d+ +\S+ +\S+ +(\S+)"), 65536 * 8e-3 / wire_gbps(100, 4096)),
    Case("ucx_perftest", "-t tag_bw over rc_verbs", "UCX_TLS=rc_v " + UCX,
         "UCX_TLS=rc_v " + UCX + " {peer} -t tag_bw -s 65536 -n 6000 -w 10", "Final",
         printed(r"Final: +\d+ +\S+ +\S+ +(\S+)"), 65536 * 8e-3 / wire_gbps(100, 4096)),
]

OTHERS = """\
| `qperf` | `rc_bw`, `rc_lat`, with `-cm1` | Within 2% |
| `mpirun` | Open MPI over UCX, 8 hosts | The sums are right |
| `mpirun` | Open MPI's one-sided calls; HPC Challenge on 4 hosts | Their own checks pass |
| NetPIPE | On Open MPI and on MPICH, 1 MiB | Within 4% |
| `fio` | Its `rdma` engine. In guests, with `nvme-cli`, on Linux's NVMe over RoCE and TCP | Data is verified |
| `rdma`, `ethtool`, `dcb`, `tcpdump` | As on [the page about hosts](hosts.md) | Counters equal the results |
| rdma-core's test suite | 97 tests: all that Linux's soft-RoCE passes, `test_resize_cq` and `test_rdmacm` | |

## Run by hand

Debian has none of these, so the tests do not run them. Their labs are in `topologies/applications`.

| Program | Result | Wall time |
| --- | --- | --- |
| Valkey at 55bbbe09a, with RDMA | Its lab passes | 7 to 14 s, by the number of keys that its test draws |
| SPDK 24.01 | Reads of 4 KiB, one at a time, take 6.4 µs on RoCE and 6.2 on InfiniBand | 26 s for a second of reads |
| NCCL 2.21.5's InfiniBand transport, on host memory | 1 GiB, verified: 98.0 Gb/s on RoCE, 99.2 on InfiniBand | 1.8 s |
| nccl-tests 2.19.6, NCCL 2.28.9 | `all_reduce_perf` finds no wrong value, on either fabric | 4 s on 2 hosts, 8 s on 4 |

nccl-tests ran on 16 cores and one H100, which the hosts shared. At 256 MiB its bus bandwidth is 10.2 to 10.5 GB/s on
100G links, and 2.7 to 2.8 on 25G. A GPU keeps real time, and ranks take turns on it, so below 16 MiB the figures show
those turns and not the fabric. For times, use [modelled GPUs](training.md). The device has no GPUDirect, so NCCL goes
through host memory. NCCL 2.28 needs `NCCL_GIN_TYPE=0`, as on any adapter but NVIDIA's.

The trade press has NVMe over Fabrics add 10 to 20 µs on RoCE, and 5 to 10 on InfiniBand.
SPDK wants huge pages. Without them, its environment layer had to be changed to register memory under `--no-huge`.
"""


def page():
    programs = {}
    for case in (case for cases in GROUPS.values() for case in cases):
        programs.setdefault(case.program, []).append(case)
    text = ("# Compatibility\n\n"
            "The tests run each of these on the [built-in device](device.md), as Debian 12 ships it. "
            "`tests/e2e/compatibility.py`\nlists them, and prints this page.\n\n"
            "| Program | Run as | Its figures against arithmetic |\n| --- | --- | --- |\n")
    for program, cases in programs.items():
        ways = ", ".join(f"`{case.options}`" if case.options else "plain" for case in cases)
        bound = f"Within {100 * max(case.tolerance for case in cases):g}%" if cases[0].figure else ""
        text += f"| `{program}` | {ways} | {bound} |\n"
    return text + OTHERS


if __name__ == "__main__":
    print(page(), end="")
