"""Keeps a lab under real programs, link flaps, kills and changes of settings. Usage: soak.py [MINUTES]

It fails if a byte arrives wrong, a packet is unaccounted for, or the engine's memory or descriptors keep growing.
It needs the test programs that scripts/test builds.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import SOURCE, WEFT, write_lab

COMPARE = os.environ.get("WEFT_COMPARE_BYTES", SOURCE / "build/tests/programs/compare_bytes")
CHANGES = ["switch.ecn.min=5kB", "switch.ecn.min=100kB", "switch.pfc.xoff=40kB", "switch.pfc.xoff=200kB",
           "link.delay=1us", "link.delay=3us", "nic.congestion_control=none", "nic.congestion_control=dcqcn"]


def weft(*words):
    return subprocess.run([WEFT, *map(str, words)], check=True, stdout=subprocess.PIPE, text=True).stdout


def start(host, *words):
    return subprocess.Popen([WEFT, "exec", host, "--", *map(str, words)], stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True)


def start_pair(server, client, port, *words):
    serving = start(server, *words)
    while not weft("exec", server, "--", "ss", "-Hltn", f"sport = :{port}"):
        assert serving.poll() is None, serving.stdout.read()
    return serving, start(client, *words, server)


def writes_received(host):
    hosts = json.loads(weft("show", "summary", "--json"))["hosts"]
    return next(each["rx_write_requests"] for each in hosts if each["name"] == host)


def one_round(draw):
    """Checks 36 transfers while ib_write_bw competes for their links, and then kills that."""
    # In a shell that prints its process number first.
    rivals = start_pair("h4", "h2", 18515, "sh", "-c", 'echo $$; exec ib_write_bw -n 10000000 -N "$@"', "sh")
    before = writes_received("h4")
    while writes_received("h4") == before:
        assert rivals[1].poll() is None, rivals[1].stdout.read()
    checkers = start_pair("h3", "h1", 18600, COMPARE)
    port = f"leaf{draw.randint(1, 2)}:{draw.randint(3, 4)}"
    for change in f"nodes.{port}.shutdown=on", draw.choice(CHANGES), f"nodes.{port}.shutdown=off":
        time.sleep(draw.uniform(0, 0.3))
        weft("set", change)
    for checker in checkers:
        said = checker.communicate(timeout=300)[0]
        assert said == "36 transfers matched\n", said
    for rival in draw.sample(rivals, 2):
        weft("exec", "h1", "--", "sh", "-c", f"kill -9 {int(rival.stdout.readline())} 2>&1 || true")
        rival.communicate(timeout=60)


def main(minutes):
    draw = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WEFT_RUNTIME_DIR"] = f"{folder}/run"
        weft("up", write_lab(folder, {"topology": {"leaf_spine": {"leaves": 2, "spines": 2, "hosts_per_leaf": 2}}}))
        try:
            engine = Path(f"/proc/{json.loads(weft('show', 'labs', '--json'))[0]['pid']}")
            readings = []
            end = time.monotonic() + 60 * minutes
            while time.monotonic() < end:
                one_round(draw)
                readings.append((int((engine / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20,
                                 len(list((engine / "fd").iterdir()))))
        finally:
            weft("down", "--out", f"{folder}/out")
        results = json.loads(Path(folder, "out/results.json").read_text())
    quarter = len(readings) // 4
    early, late = [[min(column) for column in zip(*part)]
                   for part in (readings[quarter:2 * quarter], readings[-quarter:])]
    print(f"{len(readings)} rounds, {results['packets']['made']:,} packets, "
          f"{results['totals']['retransmits']:,} sent again")
    print(f"Second quarter: {early[0]:.1f} MiB, {early[1]} descriptors. Last: {late[0]:.1f} MiB, {late[1]}")
    assert results["passed"], results["failures"]
    assert late[0] < 1.1 * early[0] and late[1] <= early[1]


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 20)
