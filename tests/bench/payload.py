"""Compares the payload that ib_write_bw moves per real second with the limit set by copying between processes."""

import ctypes
import os
import signal
import tempfile
import time

from timing import WEFT, in_turn, measure, write_lab

BATCH = 65536
MESSAGES = 60_000


def copy_limit():
    """In Gb/s, for reading each byte from one process and writing it to another."""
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
    return MESSAGES * BATCH * 8 / elapsed / 1e9


def run(messages):
    command = f"ib_write_bw -s {BATCH} -n {messages}"
    with tempfile.TemporaryDirectory() as folder:
        return measure(WEFT, "run", write_lab(folder, {
            "topology": {"leaf_spine": {"leaves": 2, "spines": 2, "hosts_per_leaf": 1}},
            "programs": [{"host": "h2", "run": command, "server": True}, {"host": "h1", "run": f"{command} h2"}]}))


if __name__ == "__main__":
    limit = max(copy_limit() for _ in range(3))
    # The short run is all starting and stopping.
    short, long = in_turn([lambda: run(1000), lambda: run(1000 + MESSAGES)], 3)
    moved = MESSAGES * BATCH * 8 / (long.wall - short.wall) / 1e9
    print(f"ib_write_bw across three switches: {moved:.1f} Gb/s; copy limit {limit:.1f} Gb/s; {moved / limit:.0%}")
