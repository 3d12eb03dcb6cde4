"""Measures threads, a fabric of 24,576 hosts, the cost of longer runs, and starting. It takes a few minutes."""

import tempfile
from pathlib import Path

from speed import htsim_lab
from timing import SOURCE, WEFT, in_turn, measure, side_by_side, write_lab

GIANT = SOURCE / "tests/bench/giant.yaml"


def threads(folder):
    lab = htsim_lab("perm1024_2MB", folder)
    runs = [lambda n=n: measure(WEFT, "run", *lab, "--threads", n) for n in (1, 2)]
    one, two, pair = in_turn([*runs, lambda: side_by_side(WEFT, "run", *lab)], 60)
    print(f"1,024 hosts: {one.wall:.2f} s on one thread, {two.wall:.2f} s on two; ratio {one.wall / two.wall:.2f}")
    print(f"Two separate runs at once take {pair.wall:.2f} s; ratio of work done {2 * one.wall / pair.wall:.2f}")


def giant():
    built = measure(WEFT, "run", GIANT, "--set", "traffic=[]")
    print(f"24,576 hosts: built, routed and reported in {built.wall:.1f} s and {built.mebibytes:.0f} MiB", flush=True)
    short, long = [measure(WEFT, "run", GIANT, "--set", f"traffic.0.size={size}") for size in ("1MB", "10MB")]
    print(f"1 MB each: {short.wall:.1f} s, {short.mebibytes:.0f} MiB; 10 MB each: {long.wall:.1f} s, "
          f"{long.mebibytes:.0f} MiB; ratio {long.wall / short.wall:.1f}")


def length(folder):
    lab = write_lab(folder, {"topology": {"fat_tree": {"k": 8}}, "traffic": [{"pattern": "permutation"}]})
    for duration in "2ms", "20ms":
        cost = measure(WEFT, "run", lab, "--set", f"duration={duration}", "--out", folder / duration)
        print(f"128 hosts for {duration}, with a report: {cost.wall:.2f} s, {cost.mebibytes:.0f} MiB")


def starting(folder):
    lab = write_lab(folder, {"topology": {"leaf_spine": {"leaves": 2, "spines": 2, "hosts_per_leaf": 2}},
                             "traffic": [{"from": "h1", "to": "h3", "size": "4kB"}]})
    small, = in_turn([lambda: measure(WEFT, "run", lab)], 5)
    lab = write_lab(folder, {"name": "bench-start", "topology": {"fat_tree": {"k": 8}}})
    up = measure(WEFT, "up", lab)
    measure(WEFT, "down", "bench-start")
    print(f"A small lab runs in {small.wall * 1000:.0f} ms; 128 namespace hosts are up in {up.wall:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for part in starting, threads, length:
            part(Path(name))
    giant()
