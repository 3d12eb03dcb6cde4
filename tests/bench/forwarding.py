"""`weft switch` beside dpdk-testpmd and Open vSwitch's DPDK datapath, on the same ports.

    sudo python3 tests/bench/forwarding.py [WEFT]

"scripts/install-packages bench" brings the peers. Each switch has one core. On veth, its two
ports are the two ends of one pair, so that frames circle and no generator sets the pace. On memif,
a testpmd on another core sends back what it gets.

Open vSwitch cannot raise the MTU of af_packet ports above 1500, so for 4 kB frames it gets its own
packet-socket ports. It is left out on memif, where it passed no frames.
"""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import frames

WEFT = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).resolve().parents[2] / "build/bin/weft")
EAL = "--no-huge -m 1024 --no-pci --no-shconf --no-telemetry".split()
RING = 512
ROUNDS = 5


@contextlib.contextmanager
def running(*words, **options):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options}
    with subprocess.Popen([str(word) for word in words], text=True, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, text):
    said = ""
    while text not in said:
        line = process.stdout.readline()
        assert line, said
        said += line
    return said


def devices(ports, jumbo, role="server"):
    slot = 4352 if jumbo else 1792
    return [f"net_memif{n},socket-abstract=no,socket={port[6:]},role={role}" if ":" in port else
            f"net_af_packet{n},iface={port},framesz={slot},blocksz={16 * slot},framecnt={RING}"
            for n, port in enumerate(ports)]


def testpmd_words(core, vdevs, *options):
    return ["stdbuf", "-oL", "dpdk-testpmd", *EAL, f"--lcores=0@{core},1@{core}", *(f"--vdev={v}" for v in vdevs),
            "--", "--forward-mode=io", "--mbuf-size=4608", "--total-num-mbufs=8191", "--disable-link-check", *options]


@contextlib.contextmanager
def testpmd(ports, jumbo, _):
    with running(*testpmd_words(1, devices(ports, jumbo))) as process:
        read_until(process, "Press enter")
        yield


@contextlib.contextmanager
def weft(ports, _, folder):
    named = [f"--port={port}" for port in ports]
    with running("taskset", "-c", 1, WEFT, "switch", "--poll", f"--ring={RING}", *named,
                 env={**os.environ, "WEFT_RUNTIME_DIR": f"{folder}/run"}) as process:
        read_until(process, "ready")
        yield


@contextlib.contextmanager
def open_vswitch(ports, jumbo, folder):
    env = {**os.environ, **{f"OVS_{kind}DIR": folder for kind in ("RUN", "LOG", "DB", "SYSCONF")}}

    def call(*words):
        subprocess.run(words, env=env, check=True, stdout=subprocess.DEVNULL, timeout=10)

    call("ovsdb-tool", "create", f"{folder}/conf.db", "/usr/share/openvswitch/vswitch.ovsschema")
    with running("ovsdb-server", f"{folder}/conf.db", f"--remote=punix:{folder}/db.sock", env=env):
        call("ovs-vsctl", "--retry", "--no-wait", "init", "--", "set", "Open_vSwitch", ".",
             "other_config:dpdk-init=true", "other_config:pmd-cpu-mask=2", "other_config:per-port-memory=true",
             "other_config:dpdk-extra=--no-huge -m 2048 --no-pci --no-shconf --legacy-mem --no-telemetry")
        with running("/usr/lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk", env=env, stdout=subprocess.DEVNULL):
            call("ovs-vsctl", "add-br", "bench", "--", "set", "bridge", "bench", "datapath_type=netdev",
                 "fail-mode=secure")
            for n, device in enumerate(devices(ports, jumbo), 1):
                name = ports[n - 1] if jumbo else f"p{n}"
                kind = [] if jumbo else ["type=dpdk", f"options:dpdk-devargs={device}"]
                call("ovs-vsctl", "add-port", "bench", name, "--", "set", "Interface", name,
                     f"ofport_request={n}", *kind)
                call("ovs-ofctl", "add-flow", "bench", f"in_port={n},actions=output:{3 - n}")
            yield


def on_veth(switch, size, folder):
    def sent():
        lines = [line.split() for line in Path("/proc/self/net/dev").read_text().splitlines()]
        return sum(int(line[10]) for line in lines if line[0] in ("a:", "b:"))

    frames.veth("a", "b", 4200 if size > 1518 else 1500)
    with switch(["a", "b"], size > 1518, folder):
        with frames.packet_socket("a") as a, frames.packet_socket("b") as b:
            for _ in range(128):
                a.send(frames.udp(1, 2, size - 4))
                b.send(frames.udp(2, 1, size - 4))
        time.sleep(0.5)
        before, start = sent(), time.monotonic()
        time.sleep(1.5)
        return (sent() - before) / (time.monotonic() - start)


def on_memif(switch, size, folder):
    if switch is open_vswitch:
        return 0
    ports = [f"memif:{folder}/{name},bsize={8192 if size > 1518 else 2048}" for name in "ab"]
    ends = [f"{device},mac=02:00:00:00:00:0{n}" for n, device in enumerate(devices(ports, False, "client"), 1)]
    options = ["-i", f"--txpkts={size - 4}", "--eth-peer=0,02:00:00:00:00:02", "--eth-peer=1,02:00:00:00:00:01"]
    # The partner crosses its ports over, so each frame comes back to the switch on the side it left from.
    with switch(ports, False, folder), running(*testpmd_words(0, ends, *options)) as partner:
        read_until(partner, "Configuring Port 1")
        for seconds, command in [(1, "start tx_first 4"), (0.5, "show port stats all"), (1.5, "show port stats all")]:
            time.sleep(seconds)
            print(command, file=partner.stdin, flush=True)
        said = partner.communicate("quit\n")[0]
        return sum(int(rate) for rate in re.findall(r"Rx-pps: +(\d+)", said)[-2:])


def measure(medium, switch, size):
    with frames.own_network(), tempfile.TemporaryDirectory() as folder:
        return medium(switch, size, folder)


if __name__ == "__main__":
    print("| Ports | Frame | testpmd, Mpps | Open vSwitch | Weft | Of testpmd | Of Open vSwitch |")
    print("| --- " * 7 + "|")
    for kind in (on_veth, on_memif):
        for length in (64, 4096):
            rounds = [[measure(kind, each, length) for each in (testpmd, open_vswitch, weft)] for _ in range(ROUNDS)]
            io, ovs, ours = (statistics.median(rates) / 1e6 for rates in zip(*rounds))
            print(f"| {kind.__name__[3:]} | {length} B | {io:.2f} | {f'{ovs:.2f}' if ovs else ''} | {ours:.2f} "
                  f"| {ours / io:.0%} | {f'{ours / ovs:.0%}' if ovs else ''} |", flush=True)
