"""Brings up one subnet with Weft's manager, and with OpenSM over ibsim, in turn.

    python3 tests/bench/subnet.py IBNETDISCOVER_FILE [WEFT]

"scripts/install-packages bench" brings the peers, and it runs them in a network namespace of their own.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from frames import own_network

RUNS = 7


def timed(command, **options):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)
    return time.perf_counter() - start


def opensm_seconds(net):
    """OpenSM's one sweep alone. ibsim has loaded the file before the clock starts."""
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
            ["stdbuf", "-oL", "ibsim", "-s", "-n", net], stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL) as simulator:
        try:
            next(line for line in simulator.stdout if b"simulator ready" in line)
            start = time.time()
            timed(["ibsim-run", "opensm", "--once", "-f", f"{folder}/log"], cwd=folder, stderr=subprocess.DEVNULL,
                  env={**os.environ, "OSM_TMP_DIR": folder, "OSM_CACHE_DIR": folder})
            with open(f"{folder}/log") as log:
                _, _, clock, microseconds = next(line for line in log if "SUBNET UP" in line).split()[:4]
            return (int(clock[-2:]) + int(microseconds) / 1e6 - start) % 60
        finally:
            simulator.kill()


def main(net, weft="build/bin/weft"):
    with tempfile.TemporaryDirectory() as folder, own_network():
        lab = f"{folder}/lab.yaml"
        subprocess.run([weft, "import", net, "-o", lab], check=True)
        rounds = [(timed([weft, "run", lab]), opensm_seconds(os.path.abspath(net))) for _ in range(RUNS)]
    ours, theirs = (statistics.median(times) for times in zip(*rounds))
    print(f"weft run, start to exit: {ours:.3f} s; OpenSM, start to SUBNET UP: {theirs:.3f} s; "
          f"ratio {theirs / ours:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
