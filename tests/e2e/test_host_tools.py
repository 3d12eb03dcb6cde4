"""A host's own tools see its NIC and act on it."""

import json
import re

import pytest
import yaml
from conftest import SOURCE, named, pair, port, wait_for

SET_UP = SOURCE / "topologies/hosts/set-up.yaml"
INCAST = [{"pattern": "incast", "to": "h4", "size": "4MB"}]


def on(weft, host, command, code=0):
    return weft("exec", host, "--", "sh", "-ec", command, code=code).out


def counters(text):
    return {name: int(count) for name, count in re.findall(r"(\w+):? *(\d+)\b", text)}


@pytest.mark.parametrize("left_out, named_cause",
                         [("--trust dscp >", "its trust in PCP"), ("106", "its traffic class")])
def test_a_set_up_that_lacks_a_step_is_lossy_and_the_summary_says_which(weft, left_out, named_cause):
    lines = [line for line in SET_UP.read_text().splitlines() if left_out not in line]
    results = weft.run(ideal=False, code=1, **yaml.safe_load("\n".join(lines)))
    assert results["totals"]["drops"] > 0
    assert all(named(results["hosts"], host)["mismatch"].startswith(named_cause) for host in ("h1", "h2", "h3"))


def test_a_nic_follows_its_switch_only_by_dcbx(weft):
    switch = {"dscp_map": {"26": 5}, "pfc": {"priorities": [5], "xoff": "50kB"}}
    lab = {"topology": {"star": {"hosts": 4}}, "traffic": INCAST, "nic": {"ack_timeout": "1ms"}}
    assert weft.run(**lab, switch=switch)["totals"]["drops"] == 0
    deaf = weft.run(**lab, switch={**switch, "lldp": "off"}, code=1)
    assert "its DSCP map puts RDMA (DSCP 26) on priority 3" in deaf["hosts"][0]["mismatch"]
    assert "h1's dscp_map puts RDMA" in weft("check", "lab.yaml", code=1).out


def test_what_is_written_to_the_driver_in_parts_arrives_whole(weft):
    (weft.folder / "parts.py").write_text("""
import os, socket, struct
line = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 20)  # NETLINK_RDMA
dump = struct.pack("IHHII", 16, 5 << 10 | 1, 0x301, 1, 0)  # of RDMA_NLDEV_CMD_GET
print(line.sendmsg([dump[:8], dump[8:]]), b"rxe0" in line.recv(8192))
setting = "/sys/class/infiniband/rxe0/tc/1/traffic_class"
print(os.writev(os.open(setting, os.O_WRONLY), [b"1", b"06"]), "106" in open(setting).read())
""")
    results = weft.run(programs=[{"host": "h1", "run": "/usr/bin/python3 parts.py"}])
    assert results["programs"][0]["stdout"] == "16 True\n3 True\n"


def test_the_tools_counters_equal_the_results(weft):
    weft("up", weft.write(traffic=INCAST, switch={"pfc": {"xoff": "30kB"}, "ecn": {"min": "20kB", "max": "100kB"}}))
    wait_for(lambda: all(flow["completed"] for flow in weft.show("flows")), "the incast")
    by_ethtool = counters(on(weft, "h1", "ethtool -S eth0"))
    by_rdma = json.loads(on(weft, "h1", "rdma -j statistic show link rxe0/1"))[0]
    by_files = counters(on(weft, "h1", "cd /sys/class/infiniband/rxe0/ports/1/hw_counters; grep . *"))
    weft("down", "--out", "out")
    results = json.loads((weft.folder / "out/results.json").read_text())
    own, host = port(results, "h1:1"), named(results["hosts"], "h1")
    lossless = own["priorities"]["3"]
    assert lossless["pause_frames_received"] > 0 and host["rp_cnp_handled"] > 0
    expected = {"tx_bytes_phy": own["tx_bytes"], "rx_packets_phy": own["rx_packets"],
                "tx_prio3_bytes": lossless["tx_bytes"], "rx_prio3_pause": lossless["pause_frames_received"],
                "rx_prio3_pause_duration": int(lossless["paused_us"])}
    assert {name: by_ethtool[name] for name in expected} == expected
    assert by_files == {name: host[name] for name in by_files} == {name: by_rdma[name] for name in by_files}


def test_dcb_and_ethtool_change_the_labs_settings(weft):
    weft("up", weft.write(link={"rate": "400G"}))
    assert "Speed: 400000Mb/s" in on(weft, "h1", "ethtool eth0")
    on(weft, "h1", """
        dcb pfc set dev eth0 prio-pfc all:off 4:on
        dcb app flush dev eth0 dscp-prio
        dcb app add dev eth0 dscp-prio 26:4
        dcb ets set dev eth0 tc-tsa all:strict 0:ets 1:ets tc-bw 0:30 1:70 prio-tc all:0 4:1
        dcb buffer set dev eth0 buffer-size 0:256000 1:100000
        echo 40 > /sys/class/net/eth0/ecn/roce_rp/rpg_ai_rate""")
    assert on(weft, "h1", "dcb -N app show dev eth0").split() == ["dscp-prio", "26:4"]
    shown = on(weft, "h1", "mlnx_qos -i eth0")
    assert "0   0   0   0   1   0   0   0" in shown and "tsa: ets, bw: 70%\n\t priority:  4\n" in shown
    assert "not supported" in weft("exec", "h1", "--", *"dcb app add dev eth0 port-prio 80:1".split(), code=1).err
    on(weft, "h1", "! echo 999 2>/dev/null > /sys/class/infiniband/rxe0/tc/1/traffic_class")
    assert re.search(r"RX:\s+on\nTX:\s+off", on(weft, "h2", "ethtool -A eth0 rx on tx off; ethtool -a eth0"))
    assert "256000,100000," in shown and on(weft, "h1", "cat /sys/class/net/eth0/ecn/roce_rp/rpg_ai_rate") == "40\n"
    weft("traffic", "start", "from=h1", "to=h3", "size=1MB")
    wait_for(lambda: weft.show("flows")[0]["completed"], "the flow")
    assert counters(on(weft, "h1", "ethtool -S eth0"))["tx_prio4_bytes"] > 10 ** 6


def test_a_hosts_traffic_classes_share_its_link_as_ets_says(weft):
    flows = [{"name": f"dscp{dscp}", "from": "h1", "to": to, "dscp": dscp} for dscp, to in ((26, "h2"), (34, "h3"))]
    results = weft.run(traffic=flows, duration="1ms", nodes={"h1": {"ets": {"weights": {"3": 25, "4": 75}}}})
    assert results["flows"][1]["goodput_gbps"] == pytest.approx(3 * results["flows"][0]["goodput_gbps"], rel=0.03)


def test_the_service_level_can_be_the_pcp(weft):
    results = weft.run(nic={"pcp": "sl"}, switch={"trust": "pcp"}, programs=pair("ib_write_bw -n 10 -S 5"))
    assert port(results, "leaf1:1")["priorities"]["5"]["rx_bytes"] > 10 * 65536


def test_rdma_lists_a_programs_resources(weft):
    weft("up", weft.write())
    with weft.start("exec", "h1", "--", "ibv_rc_pingpong", "-g", "1"), weft.start("exec", "h1", "--", "rping", "-s"):
        wait_for(lambda: "LISTEN" in on(weft, "h1", "rdma resource show cm_id")
                 and "INIT" in on(weft, "h1", "rdma resource show qp"), "both programs")
        qp, = json.loads(on(weft, "h1", "rdma -j resource show qp"))
        assert (qp["type"], qp["comm"]) == ("RC", "ibv_rc_pingpong")
        assert "mrlen 4096" in on(weft, "h1", "rdma resource show mr")
        assert "qp 1 cm_id 1 mr 1" in on(weft, "h1", "rdma resource")


def test_link_state_mtu_and_addresses_rule_the_device(weft):
    weft("up", weft.write())
    with weft.start("exec", "h1", "--", "stdbuf", "-oL", "ibv_asyncwatch") as events:
        events.stdout.readline()
        for command, event, state in [("ip address add 192.168.7.1/24 dev eth0", "GID_CHANGE", "ACTIVE"),
                                      ("ip link set eth0 down", "PORT_ERR", "DOWN"),
                                      ("ip link set eth0 up", "PORT_ACTIVE", "ACTIVE")]:
            assert f"state {state}" in on(weft, "h1", f"{command}; rdma link")
            assert event in events.stdout.readline()
    assert re.search(r"active_mtu:\s+1024", on(weft, "h1", "ip link set eth0 mtu 1500; ibv_devinfo"))
    on(weft, "h1", "ip address add 2001:db8::1/64 dev eth0")
    on(weft, "h3", "ip address add 192.168.7.3/24 dev eth0; ip address add 2001:db8::3/64 dev eth0")
    assert re.search(r"\t3\t\S+c0a8:0701\t192.168.7.1 +\tv2\teth0", on(weft, "h1", "show_gids"))
    for address in "192.168.7.3", "2001:db8::3":
        on(weft, "h1", f"ping -c 1 {address}")
        with weft.start("exec", "h3", "--", "rping", "-s", "-C", "3", "-a", address) as server:
            wait_for(lambda: "LISTEN" in on(weft, "h3", "rdma resource show cm_id"), "the server")
            on(weft, "h1", f"rping -c -V -C 3 -a {address}")
            assert server.wait(30) == 0
    assert "192.168.7.1" not in on(weft, "h1", "ip address del 192.168.7.1/24 dev eth0; show_gids")


def test_tcpdump_on_a_host_shows_roce_both_ways(anyone):
    anyone("up", anyone.write())
    with anyone.start("exec", "h1", "--", "tcpdump", "-nlc", "2", "-i", "eth0", "udp", "port", "4791") as dump:
        wait_for(lambda: "promiscuity 1" in on(anyone, "h1", "ip -d link show eth0"), "tcpdump")
        while "listening" not in (line := dump.stderr.readline()):
            assert line
        anyone("traffic", "start", "from=h1", "to=h3", "size=100")
        seen, _ = dump.communicate(timeout=30)
    assert re.findall(r"IP (10.0.0.\d)\.\d+ > ", seen) == ["10.0.0.1", "10.0.0.3"]


@pytest.mark.parametrize("manager", ["auto", "off"])
def test_tcp_and_rdma_cm_work_over_ipoib(weft, manager):
    first = [{"host": "h2", "run": "opensm", "server": True}] if manager == "off" else []
    active = "until ibdev2netdev | grep -q 'ib0 (Up)'; do sleep 0.1; done; "
    results = weft.run("--timeout", "120s", fabric="infiniband", subnet={"managers": manager}, programs=first + [
        {"host": "h3", "run": "iperf3 -s -1", "server": True},
        {"host": "h3", "run": "rping -s -C 3 -a 172.16.0.3", "server": True},
        {"host": "h1", "run": active + "iperf3 -c h3-ib -n 4M && rping -c -V -C 3 -a h3-ib"}])
    assert port(results, "leaf1:1")["rx_bytes"] > 2 ** 21
    assert results["totals"]["drops"] == 0


def test_storage_in_a_class_of_its_own_does_not_wait_for_an_all_reduce(weft):
    def latency_ns(*settings):
        results = json.loads(weft("run", weft.example("storage/fio.yaml"), "--json", *settings).out)
        unit, mean = re.search(r" clat \((.)sec\).*avg= *([\d.]+)", results["programs"][1]["stdout"]).groups()
        return float(mean) * {"n": 1, "u": 1000}[unit]

    assert latency_ns("--set=nodes.h1.dscp=34", "--set=nodes.h4.dscp=34") < latency_ns() / 3
