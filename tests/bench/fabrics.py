"""Runs one permutation of 128 hosts under each kind of fabric, and prints data packet-hops per CPU second.

It also prints the frames that cross a link in that second, with acknowledgements and flow control.
Given another build, it runs that in turn too. With --ideal, it runs the same labs on ideal hardware in turn.
"""

import argparse
import json
import tempfile
from itertools import islice
from pathlib import Path

from timing import WEFT, in_turn, measure, write_lab

PERMUTATION = {"topology": {"fat_tree": {"k": 8}}, "traffic": [{"pattern": "permutation", "size": "50MB"}],
               "nic": {"congestion_control": "none"}}
IDEAL = ["nic.model=ideal", "switch.model=ideal", "link.delay=1us"]
FABRICS = {
    "PFC": {},
    "InfiniBand": {"fabric": "infiniband"},
    "Adaptive routing": {"routing": {"balance": "adaptive"}},
    "Spraying": {"routing": {"balance": "spray"}},
    "HPCC": {"nic": {"congestion_control": "hpcc"}},
    "Swift": {"nic": {"congestion_control": "swift"}},
    "SRD": {"traffic": [{**PERMUTATION["traffic"][0], "transport": "srd"}]},
    "RoCEv1": {"nic": {"roce_version": 1}, "switch": {"mode": "bridged"}},
    "Routed InfiniBand": {"fabric": "infiniband", "topology": {
        "leaf_spine": {"subnets": 2, "routers": 8, "leaves": 16, "spines": 8, "hosts_per_leaf": 8}}},
    "Lossy deep buffers": {"switch": {"pfc": "off", "buffer": {"profile": "deep"}}},
}


def hops_and_frames(results):
    return results["totals"]["data_packet_hops"], sum(port["tx_packets"] for port in results["ports"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--other", type=Path, help="another weft")
    parser.add_argument("--ideal", action="store_true")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    sides = {"": [WEFT, "run"]}
    if options.other:
        sides["Other build"] = [options.other, "run"]
    if options.ideal:
        sides["Ideal hardware"] = [WEFT, "run", *(f"--set={each}" for each in IDEAL)]
    with tempfile.TemporaryDirectory() as name:
        labs = []
        for number, changes in enumerate(FABRICS.values()):
            (folder := Path(name) / str(number)).mkdir()
            labs.append(write_lab(folder, {**PERMUTATION, **changes}))
        commands = [(*words, lab) for lab in labs for words in sides.values()]
        counts = [hops_and_frames(json.loads(measure(*words, "--json").output)) for words in commands]
        runs = zip(counts, in_turn([lambda words=words: measure(*words) for words in commands], options.rounds))
    rates = [[(hops / run.cpu / 1e6, frames / run.cpu / 1e6) for (hops, frames), run in islice(runs, len(sides))]
             for _ in FABRICS]
    quickest = max(hops for (hops, _), *_ in rates)
    print("| Fabric | Packet-hops a second | Of the quickest | Frames a second |"
          + "".join(f" {side} | Ratio |" for side in sides if side))
    print("| --- " * (2 + 2 * len(sides)) + "|")
    for fabric, ((hops, frames), *others) in zip(FABRICS, rates):
        print(f"| {fabric} | {hops:.1f} M | {hops / quickest:.0%} | {frames:.1f} M |"
              + "".join(f" {other:.1f} M | {hops / other:.2f} |" for other, _ in others))


if __name__ == "__main__":
    main()
