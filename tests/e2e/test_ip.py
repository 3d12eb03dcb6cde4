"""The hosts' own IP traffic crosses the fabric too."""

import json
import os
import signal

import pytest
from conftest import port, wait_for


def test_ping_is_routed_and_counted_on_every_hop(anyone):
    results = anyone.run(programs=[{"host": "h1", "run": "ping -c 5 -i 0.01 -s 1000 h3"}])
    assert "5 received" in results["programs"][0]["stdout"]
    assert "ttl=61" in results["programs"][0]["stdout"]
    pings = 5 * (1000 + 8 + 20 + 14 + 4)
    arp = 64
    assert port(results, "leaf1:1")["rx_bytes"] == pings + arp
    assert port(results, "spine1:2")["tx_bytes"] + port(results, "spine2:2")["tx_bytes"] == pings
    assert port(results, "leaf2:1")["tx_bytes"] == pings + arp
    assert results["totals"]["drops"] == 0


def test_iperf_bytes_are_accounted_for_along_the_path(anyone):
    results = anyone.run(programs=[{"host": "h3", "run": "iperf3 -s -1", "server": True},
                                   {"host": "h1", "run": "iperf3 -c h3 -n 100M -J"}])
    received = json.loads(results["programs"][1]["stdout"])["end"]["sum_received"]["bytes"]
    sent = port(results, "leaf1:1")["rx_bytes"]
    across = port(results, "spine1:2")["tx_bytes"] + port(results, "spine2:2")["tx_bytes"]
    assert across == pytest.approx(sent, abs=200)
    assert port(results, "h3:1")["rx_bytes"] == pytest.approx(sent, abs=200)
    assert 50e6 < received < sent < 1.25 * (100 << 20)


@pytest.mark.parametrize("cpu, size", [("measured", 1400), ("free", 1400), ("free", 18)])
def test_a_sender_of_datagrams_waits_for_its_link(weft, cpu, size):
    results = weft.run(programs=[{"host": "h3", "run": "iperf3 -s -1", "server": True},
                                 {"host": "h1", "run": f"iperf3 -c h3 -u -b 0 -l {size} -k 20000 -J"}],
                       link={"rate": "100Mbps"}, cpu=cpu, ideal=False)
    sent = json.loads(results["programs"][1]["stdout"])["end"]["sum"]
    assert sent["bits_per_second"] == pytest.approx(1e8 * size / (size + 8 + 20 + 38), rel=0.02 if size > 1000 else 0.1)
    assert sent["lost_packets"] == results["totals"]["drops"] == 0


def test_a_sender_of_datagrams_waits_for_infiniband(weft):
    results = weft.run(fabric="infiniband", link={"rate": "1G"}, ideal=False,
                       programs=[{"host": "h1", "run": "datagrams ib0 h3-ib 20000"}])
    # IP, UDP and IPoIB take 32 bytes, and InfiniBand's headers and checks 34.
    assert json.loads(results["programs"][0]["stdout"])["taken"] == pytest.approx(20000 * (1000 + 66) * 8, rel=0.02)


def test_a_batch_of_datagrams_waits_for_its_own_nic_alone(weft):
    topology = {"hosts": ["a", "b"], "switches": ["x", "y"], "links": [
        {"endpoints": [host, switch], "rate": rate} for switch, rate in (("x", "10M"), ("y", "1G")) for host in "ab"]}
    results = weft.run(topology=topology, cpu="free", programs=[
        {"host": "a", "run": "datagrams eth0 b 500"},
        {"host": "a", "run": "sleep 0.001; datagrams eth1 b-eth1 20000"}])
    taken_ns = json.loads(results["programs"][1]["stdout"])["taken"]
    assert taken_ns == pytest.approx(20000 * (1000 + 8 + 20 + 38) * 8, rel=0.02)


def test_tcp_fills_a_long_link_whatever_the_machines_congestion_control(weft):
    results = weft.run(topology={"star": {"hosts": 2}}, link={"rate": "2G", "delay": "250us"}, programs=[
        {"host": "h2", "run": "iperf3 -s -1", "server": True}, {"host": "h1", "run": "iperf3 -c h2 -n 60M -J"}])
    end = json.loads(results["programs"][1]["stdout"])["end"]
    assert end["sender_tcp_congestion"] == "reno" and results["program_notes"] == []
    assert end["sum_received"]["bits_per_second"] == pytest.approx(2e9, rel=0.1)


@pytest.mark.parametrize("fabric, peer", [("roce", "h2"), ("infiniband", "h2-ib")])
def test_built_in_traffic_begins_with_tcps_data_and_shares_its_link(weft, fabric, peer):
    results = weft.run(topology={"star": {"hosts": 3}}, link={"rate": "10G"}, fabric=fabric,
                       traffic=[{"from": "h3", "to": "h2", "stop": "150ms"}],
                       programs=[{"host": "h2", "run": "iperf3 -s -1", "server": True},
                                 {"host": "h1", "run": f"iperf3 -c {peer} -n 30M -J"}])
    received = json.loads(results["programs"][1]["stdout"])["end"]["sum_received"]["bytes"]
    left_bytes = 10e9 / 8 * 0.15 - received
    assert 0.85 * left_bytes < results["flows"][0]["bytes_delivered"] < left_bytes


def test_events_reach_tcp_beside_a_device_that_is_open_and_unused(weft):
    results = weft.run(topology={"star": {"hosts": 3}}, link={"rate": "10G"},
                       events=[{"at": "1ms", "set": {"link.rate": "1G"}}],
                       programs=[{"host": "h3", "run": "ib_write_bw", "server": True},
                                 {"host": "h2", "run": "iperf3 -s -1", "server": True},
                                 {"host": "h1", "run": "iperf3 -c h2 -n 30M -J"}], code=None)
    # All but the first 5 or 6 MB go at the lower rate.
    assert 0.9e9 < json.loads(results["programs"][2]["stdout"])["end"]["sum_received"]["bits_per_second"] < 1.3e9


def test_a_sockets_pacing_is_said_to_keep_real_time(weft):
    results = weft.run(programs=[{"host": "h3", "run": "iperf3 -s -1", "server": True},
                                 {"host": "h1", "run": "iperf3 -c h3 -n 1M --fq-rate 1G"}])
    assert "iperf3 chose a socket's pacing rate or congestion control" in str(results["program_notes"])


def test_switches_answer_ping_and_report_an_expired_ttl(weft):
    results = weft.run(programs=[{"host": "h1", "run": "ping -c 1 spine2"},
                                 {"host": "h1", "run": "ping -c 1 -t 3 h3", "expect_exit": 1}])
    assert "leaf2 (10.255.0.2) icmp_seq=1 Time to live exceeded" in results["programs"][1]["stdout"]


def test_fragments_cross_as_fragments(weft):
    results = weft.run(programs=[{"host": "h1", "run": "ping -c 1 -s 10000 h3"}])
    assert port(results, "leaf2:1")["tx_packets"] == 3 + 1  # and an ARP reply


def test_ip_traffic_sees_a_long_link_in_real_time(weft):
    results = weft.run(link={"delay": "5ms"}, programs=[{"host": "h1", "run": "ping -c 3 -i 0.1 h3"}])
    fastest = float(results["programs"][0]["stdout"].split(" = ")[-1].split("/")[0])
    assert fastest > 39


def test_hosts_beyond_dpdks_32_ports_work_too(weft):
    results = weft.run(topology={"star": {"hosts": 40}},
                       programs=[{"host": "h39", "run": "ib_write_bw -n 100", "server": True},
                                 {"host": "h40", "run": "ping -c 1 h1 && ib_write_bw -n 100 h39"}])
    assert results["programs"][1]["bandwidth_gbps"] > 90


def test_frames_that_overran_a_hosts_interface_are_counted(root):
    """A program on the lab's clock waits for the engine, so the flood comes from one that has only entered the host."""
    count = 20_000
    flood = f"import socket; s = socket.socket(type=2); [s.sendto(b'x', ('10.255.0.1', 9)) for _ in range({count})]"
    gate = root.folder / "gate"
    os.mkfifo(gate)
    lab = root.write(programs=[{"host": "h1", "run": f"ping -c 1 10.255.0.1 && cat {gate}"}])
    with root.start("run", lab, "--json") as engine:
        with open(gate, "w"):
            reader = root.shell(f"pgrep -xf 'cat {gate}'").stdout.strip()
            engine.send_signal(signal.SIGSTOP)
            try:
                wait_for(lambda: open(f"/proc/{engine.pid}/stat").read().split()[2] == "T", "the engine to stop")
                assert root.shell(f'nsenter -t {reader} -n /usr/bin/python3 -c "{flood}"').returncode == 0
            finally:
                engine.send_signal(signal.SIGCONT)
        results = json.loads(engine.communicate(timeout=60)[0])
    assert count / 2 < port(results, "h1:1")["drops"]["missed"] < count
