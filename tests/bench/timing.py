"""Runs a command and measures it."""

import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
WEFT = os.environ.get("WEFT", str(SOURCE / "build/bin/weft"))


@dataclass
class Cost:
    wall: float
    cpu: float
    mebibytes: float
    output: str


def measure(*words, folder=None):
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in words], cwd=folder, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise SystemExit(f"{words[0]} exited with {process.returncode}")
        output.seek(0)
        return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def side_by_side(*words):
    """Runs a command twice at once, and gives the cost of the slower run."""
    with ThreadPoolExecutor(2) as pool:
        return max(pool.map(lambda _: measure(*words), range(2)), key=lambda cost: cost.wall)


def write_lab(folder, lab):
    path = Path(folder) / "lab.yaml"
    path.write_text(json.dumps(lab))
    return path


def in_turn(commands, rounds):
    """The quickest run of each command. They take turns, so that a busy spell hits them alike."""
    costs = [[command() for command in commands] for _ in range(rounds)]
    return [min(column, key=lambda cost: cost.wall) for column in zip(*costs)]
