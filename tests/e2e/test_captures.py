"""Wireshark's dissectors agree with what Weft writes."""

import subprocess

from conftest import pair


def tshark(path, condition):
    command = ["tshark", "-r", path, "-o", "ip.check_checksum:TRUE", "-Y", condition]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


def test_tshark_decodes_roce_and_pfc_with_nothing_malformed(anyone):
    programs = [pair(f"{tool} -n 20 -p {18515 + n}", "h3", "h1", tool)
                for n, tool in enumerate(["ib_write_bw", "ib_read_bw", "ib_send_bw"])]
    results = anyone.run("--out", "out", "--capture", "sw1:1", topology={"star": {"hosts": 3}},
                         nic={"congestion_control": "none"}, switch={"pfc": {"xoff": "40kB"}},
                         start_together=True, programs=sum(programs, []),
                         traffic=[{"from": "h2", "to": "h3", "size": "2MB"},
                                  {"from": "h1", "to": "h3", "size": "1MB"}])
    capture = anyone.folder / "out/sw1-1.pcap"
    seen = results["ports"][3]
    assert len(tshark(capture, "frame")) == seen["tx_packets"] + seen["rx_packets"]
    data = tshark(capture, "infiniband.bth.opcode <= 16 && infiniband.bth.opcode != 12")
    assert len(data) == 3 * 20 * 16 + -(-1_000_000 // 4096)
    pauses = tshark(capture, "macc.opcode == 0x0101 && macc.cbfc.enbv.c3 == 1")
    assert len(pauses) == seen["priorities"]["3"]["pause_frames_sent"] > 0
    assert tshark(capture, "_ws.malformed || _ws.expert.severity == error") == []
