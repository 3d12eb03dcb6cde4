"""sync_file.py fsync|dsync: writes a file through to the disk. It prints the nanoseconds of the call that waits for
that, also by /proc/uptime, which keeps real time in a lab."""

import json
import os
import sys
import time
from pathlib import Path


def clocks():
    return time.monotonic_ns(), float(Path("/proc/uptime").read_text().split()[0]) * 1e9


file = os.open("synced", os.O_CREAT | os.O_WRONLY | (os.O_DSYNC if sys.argv[1] == "dsync" else 0))
os.unlink("synced")
block = b"x" * (200 << 20)
if sys.argv[1] == "fsync":
    os.write(file, block)
time.sleep(1e-3)  # for the fabric to catch up
start = clocks()
os.fsync(file) if sys.argv[1] == "fsync" else os.write(file, block)
end = clocks()
print(json.dumps({"taken": end[0] - start[0], "real": end[1] - start[1]}))
