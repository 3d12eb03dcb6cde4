"""Compares the payload that ib_write_bw moves per real second with the limit set by copying between processes.

Given another build, it runs that in turn too.
"""

import argparse
import ctypes
import os
import signal
import tempfile
import time
from functools import partial

from timing import WEFT, Cost, in_turn, measure, write_lab

BATCH = 65536
MESSAGES = 60_000


def copy_alone():
    """Reads each byte from one process and writes it to another."""
    libc = ctypes.CDLL(None)
    memory = ctypes.create_string_buffer(BATCH)
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(memory), BATCH)
    other = os.fork()
    if other == 0:
        signal.pause()
    one, none = ctypes.c_ulong(1), ctypes.c_ulong(0)
    start = time.perf_counter()
    for _ in range(MESSAGES):
        for copy in libc.process_vm_readv, libc.process_vm_writev:
            assert copy(other, vector, one, vector, one, none) == BATCH
    elapsed = time.perf_counter() - start
    os.kill(other, signal.SIGKILL)
    os.waitpid(other, 0)
    return Cost(wall=elapsed, cpu=elapsed, mebibytes=0, output="")


def run(weft, messages):
    command = f"ib_write_bw -s {BATCH} -n {messages}"
    with tempfile.TemporaryDirectory() as folder:
        return measure(weft, "run", write_lab(folder, {
            "topology": {"leaf_spine": {"leaves": 2, "spines": 2, "hosts_per_leaf": 1}},
            "programs": [{"host": "h2", "run": command, "server": True}, {"host": "h1", "run": f"{command} h2"}]}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--other", help="another weft")
    other = parser.parse_args().other
    builds = [WEFT, other] if other else [WEFT]
    # The short run is all starting and stopping.
    runs = [partial(run, weft, messages) for weft in builds for messages in (1000, 1000 + MESSAGES)]
    copies, *costs = in_turn([copy_alone, *runs], 5)
    gigabits = MESSAGES * BATCH * 8 / 1e9
    limit = gigabits / copies.wall
    moved, *others = [gigabits / (long.wall - short.wall) for short, long in zip(costs[::2], costs[1::2])]
    print(f"ib_write_bw across three switches: {moved:.1f} Gb/s; copy limit {limit:.1f} Gb/s; {moved / limit:.0%}"
          + "".join(f"; other build {rate:.1f} Gb/s; {moved / rate:.0%}" for rate in others))


if __name__ == "__main__":
    main()
