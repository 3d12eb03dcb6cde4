"""Oversized input, full disks, hostile names and other users."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
import yaml
from conftest import NOBODY

STAR = "topology: {star: {hosts: 2}}\n"
FLOW = {"traffic": [{"from": "h1", "to": "h3", "size": "10MB"}]}
ALIASES = "".join(f"  v{n}: &v{n} [{', '.join([f'*v{n - 1}'] * 9)}]\n" for n in range(1, 12))
OVERSIZED = {
    "file": (lambda: "#" * (65 << 20), "larger than 64 MiB"),
    "values": (lambda: "expect: [" + "1," * 6_000_000 + "]", "more than 5000000 values"),
    "nesting": (lambda: "expect: " + "[" * 40 + "]" * 40, "nests more than 32"),
    "deep nesting": (lambda: "expect: " + "[" * 100_000, "nests more than 32"),
    "dotted key": (lambda: STAR + "events:\n- at: 1ms\n  set:\n    ? link" + ".a" * 200_000 + "\n    : 1",
                   "nests more than 32"),
    "aliases": (lambda: "variants:\n  v0: &v0 x\n" + ALIASES, "aliases are expanded"),
    "long aliases": (lambda: f"name: &a {'x' * 1_000_000}\nexpect: [{'*a,' * 50_000}]", "aliases are expanded"),
    "expression": (lambda: STAR + f"expect: ['{'(' * 100_000}']", "expect"),
    "hosts": (lambda: "topology: {leaf_spine: {leaves: 60000, spines: 1, hosts_per_leaf: 60000}}", "at most"),
    "switches": (lambda: "topology: {ring: {switches: 70000}}", "at most"),
    "links": (lambda: "topology: {leaf_spine: {leaves: 3000, spines: 3000, hosts_per_leaf: 1}}", "at most"),
    "flows": (lambda: STAR + "traffic: [{pattern: random, size: 1, load: 1, stop: 10s}]", "at most 1000000 flows"),
    "queue pairs": (lambda: "topology: {star: {hosts: 999}}\ntraffic: [{pattern: permutation, size: 1, qps: 4096}]",
                    "at most 1000000 flows"),
}


@pytest.mark.parametrize("what", OVERSIZED)
def test_input_past_a_limit_is_refused_within_little_memory_and_time(weft, what):
    make, complaint = OVERSIZED[what]
    (weft.folder / "big.yaml").write_text(make())
    weft.wrapper = ["prlimit", f"--as={2 << 30}", "--cpu=30"]
    said = weft("check", "big.yaml", code=2).err
    assert complaint in said and len(said) < 2000


@pytest.mark.parametrize("kibibytes, words", [(16, []), (300, ["--capture", "h1"])])
def test_a_full_disk_is_an_error_and_leaves_no_half_file(weft, kibibytes, words):
    lab = weft.write(**FLOW)
    done = weft.shell(f"mkdir disk; unshare -rm sh -c 'mount -t tmpfs -o size={kibibytes}k none disk; "
                      f"weft run {lab} --out disk/out {' '.join(words)}; code=$?; cp -r disk/out left; exit $code'")
    assert done.returncode == 3 and "No space left on device" in done.stderr and "PASSED" in done.stdout
    assert (weft.folder / "left/lab.yaml").exists() and not list(weft.folder.glob("left/.weft-draft*"))
    for path in weft.folder.glob("left/*.json"):
        json.loads(path.read_text())


def test_an_unwritable_folder_is_refused_before_the_run(weft):
    weft.shell("mkdir -m 500 locked")
    process = weft("run", weft.write(**FLOW), "--out", "locked", code=2)
    assert "Permission denied" in process.err and process.out == ""


@pytest.mark.parametrize("name", ["../escaped", "$(touch escaped)", "a;touch escaped", "-rf", "a\nb"])
def test_a_name_reaches_neither_a_shell_nor_another_folder(weft, name):
    weft("run", weft.write(programs=[{"name": name, "host": "h1", "run": "true"}]), "--out", "out", code=2)
    weft("run", weft.write(topology={"hosts": [name, "b"], "links": [[name, "b"]]}), "--out", "out", code=2)
    lab = weft.write(programs=[{"host": "h1", "run": "true"}])
    weft("run", lab, "--set", f"name={json.dumps(name)}", "--out", "out")
    assert sorted(path.name for path in weft.folder.iterdir()) == ["lab.yaml", "out", "run"]


def test_check_and_import_run_no_program(weft):
    weft("check", weft.write(programs=[{"host": "h1", "run": "touch ran"}]))
    (weft.folder / "a.clab.yml").write_text(yaml.safe_dump({"name": "a", "topology": {
        "nodes": {"h": {"kind": "linux", "exec": ["touch ran"]}, "s": {"kind": "ceos"}},
        "links": [{"endpoints": ["h:eth1", "s:eth1"]}]}}))
    assert "touch" not in weft("import", "a.clab.yml").out
    assert not (weft.folder / "ran").exists()


def test_a_control_request_that_nests_without_end_is_refused(weft):
    weft("up", weft.write())
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(str(next(weft.folder.glob("run/lab-*/control*"))))
        line.sendall(b'{"a":' + b"[" * 300_000 + b"]" * 300_000 + b',"b":1,"c":1}\n')
        assert "input_error" in json.loads(line.makefile().readline())
    assert weft.show("labs")


def test_another_user_reaches_nothing_of_a_lab(weft):
    if os.geteuid() != 0:
        pytest.skip("acting as two users needs root")
    os.chmod(weft.folder, 0o755)
    weft.shell("mkdir -m 755 run")
    weft("up", weft.write(programs=[{"host": "h1", "run": "ib_write_bw", "server": True}]))
    engine = weft.show("labs")[0]["pid"]
    sockets = [path for path in (weft.folder / "run").rglob("*") if path.is_socket()]
    shared = [path for path in Path(f"/proc/{engine}/fd").iterdir() if "memfd:weft" in os.readlink(path)]
    assert len(sockets) > 1 and shared

    def may_open(user, path):
        code = ("import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])" if path in sockets
                else "import sys; open(sys.argv[1])")
        done = subprocess.run(["/usr/bin/python3", "-c", code, path], user=user, group=user, extra_groups=[],
                              capture_output=True, text=True, cwd="/")
        return "PermissionError" not in done.stderr

    assert may_open(NOBODY, sockets[0])
    for path in [*sockets, *shared, *(Path(f"/proc/{engine}/ns/{kind}") for kind in ("user", "net"))]:
        assert not may_open(NOBODY - 1, path), path
