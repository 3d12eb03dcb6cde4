"""Runs Weft and a simulator in turn on the same work, and prints data packet-hops per CPU second.

Both make the same packets cross the same number of links, so the count is Weft's. CPU time is the whole process's.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import ns3
from timing import SOURCE, WEFT, in_turn, measure, write_lab

HTSIM = ("-strat ecmp_host -paths 1 -queue_type lossless_input -linkspeed 100000 -mtu 4000 -hop_latency 1 "
         "-switch_latency 0 -pfc_thresholds 12 15 -q 1000 -end 100000 -seed 13 -o /dev/null").split()
# htsim's thresholds are 12 and 15 packets.
LIKE_HTSIM = [f"--set={setting}" for setting in ("nic.mtu=4000", "nic.ack_every=1", "nic.congestion_control=none",
                                                 "switch.pfc.xoff=60kB", "switch.pfc.xon=48kB")]


def htsim_lab(matrix, folder):
    lab = folder / f"{matrix}.yaml"
    subprocess.run([WEFT, "import", SOURCE / f"tests/reference/htsim/{matrix}.cm", "-o", lab], check=True,
                   capture_output=True)
    return [lab, *LIKE_HTSIM]


def compare(name, lab, peer, rounds):
    hops = json.loads(measure(WEFT, "run", *lab, "--json").output)["totals"]["data_packet_hops"]
    ours, theirs = in_turn([lambda: measure(WEFT, "run", *lab), peer], rounds)
    print(f"| {name} | {hops / ours.cpu / 1e6:.2f} M, {ours.mebibytes:.0f} MiB "
          f"| {hops / theirs.cpu / 1e6:.2f} M, {theirs.mebibytes:.0f} MiB | {theirs.cpu / ours.cpu:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--htsim", type=Path, help="htsim_roce, of Broadcom/csg-htsim")
    parser.add_argument("--ns3", type=Path, help="scratch/third, of alibaba-edu/High-Precision-Congestion-Control")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if not options.htsim and not options.ns3:
        parser.error("name at least one peer")
    print("| Work | Weft | Peer | Ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for hosts, matrix in [(128, "perm128_20MB"), (1024, "perm1024_2MB")] if options.htsim else []:
            words = [options.htsim.resolve(), "-nodes", hosts, "-tm", SOURCE / f"tests/reference/htsim/{matrix}.cm"]
            compare(f"htsim, PFC, {hosts:,} hosts", htsim_lab(matrix, folder),
                    lambda: measure(*words, *HTSIM, folder=folder), options.rounds)
        if options.ns3:
            case = SOURCE / "tests/reference/ns3/perm128_dcqcn"
            shutil.copytree(case, folder, dirs_exist_ok=True)
            (folder / "trace.txt").write_text("0\n")
            compare("ns-3, DCQCN, 128 hosts", [write_lab(folder, ns3.lab_for(case))],
                    lambda: measure(options.ns3.resolve(), "config.txt", folder=folder), options.rounds)


if __name__ == "__main__":
    main()
