"""The built-in device beyond RC reads, writes and sends."""

import pytest
from conftest import named, pair, wire_gbps


def client_of(weft, command):
    return named(weft.run("--timeout", "120s", programs=pair(command))["programs"], "client")


@pytest.mark.parametrize("command, expected", [
    ("ib_write_bw -b", 2 * wire_gbps(100, 4096, extra=16 + 86)),  # each message's acknowledgement shares the link
    ("ib_write_bw -q 8 -n 200", wire_gbps(100, 4096)),
    ("ib_write_bw -c UC", wire_gbps(100, 4096)),
    ("ib_send_bw -e", wire_gbps(100, 4096, extra=0)),
    ("ib_send_bw --use-srq", wire_gbps(100, 4096, extra=0)),
    ("ib_send_bw -c UD -s 4096 -n 5000", wire_gbps(100, 4096, 4096, extra=8)),
])
def test_perftest_variants_report_the_model(weft, command, expected):
    assert client_of(weft, f"{command} --report_gbits")["bandwidth_gbps"] == pytest.approx(expected, rel=0.01)


def test_reads_and_atomics_take_a_round_trip(weft):
    assert client_of(weft, "ib_read_lat")["latency_us"] == pytest.approx(8, rel=0.02)
    rate = client_of(weft, "ib_atomic_bw -o 4")["rows"][0]["message_rate_mpps"]
    assert rate == pytest.approx(4 / 8, rel=0.02)


@pytest.mark.parametrize("kind", ["uc", "ud", "srq"])
def test_the_other_pingpong_programs(weft, kind):
    said = client_of(weft, f"ibv_{kind}_pingpong -g 1 -c -n 100")["stdout"]
    assert "100 iters in" in said and "invalid data" not in said


def test_queues_keep_their_entries_when_resized(weft):
    results = weft.run("--timeout", "60s", programs=[{"host": "h1", "run": "resize_queues"}])
    assert results["programs"][0]["stdout"] == "12 received\n"


def test_a_program_that_scribbles_or_dies_harms_no_other(weft):
    victim = "ib_write_bw -D 600 -p 18600"
    results = weft.run("--timeout", "120s", programs=[
        *pair("ib_write_bw --report_gbits -n 20000", "h2", "h1"),
        {"host": "h3", "run": "for seed in $(seq 40); do scribble $seed || exit; done"},
        {"host": "h4", "run": f"{victim} || true", "server": True},
        {"host": "h3", "run": f"timeout -s KILL 2 {victim} h4", "expect_exit": 137},
    ])
    assert named(results["programs"], "client")["bandwidth_gbps"] == pytest.approx(wire_gbps(100, 4096), rel=0.01)
    assert named(results["hosts"], "h3")["qp_errors"]
