"""Other people's programs, unchanged."""

import gzip
import re
from pathlib import Path

import pytest
from compatibility import GROUPS, page
from conftest import SOURCE, named, port, wire_gbps


@pytest.mark.parametrize("group", GROUPS)
def test_stock_programs_run_and_report_the_model(weft, group):
    cases = GROUPS[group]
    servers = [{"host": f"h{2 * n + 2}", "run": case.server.format(own=f"h{2 * n + 2}"), "server": True}
               for n, case in enumerate(cases)]
    clients = [{"name": f"client{n}", "host": f"h{2 * n + 1}",
                "run": case.client.format(own=f"h{2 * n + 1}", peer=f"h{2 * n + 2}")} for n, case in enumerate(cases)]
    links = [{"endpoints": [f"h{2 * n + end}", "sw1"], **case.link}
             for n, case in enumerate(cases) if case.link for end in (1, 2)]
    results = weft.run("--timeout", "200s", topology={"star": {"hosts": 2 * len(cases)}}, links=links,
                       programs=servers + clients)
    assert results["totals"]["drops"] == 0
    measured, expected = {}, {}
    for n, case in enumerate(cases):
        client = named(results["programs"], f"client{n}")
        assert case.proof in client["stdout"] and "invalid data" not in client["stdout"]
        assert port(results, f"sw1:{2 * n + 2}")["priorities"]["3"]["tx_packets"] >= 3
        if case.figure:
            measured[client["run"]] = case.figure(client)
            expected[client["run"]] = pytest.approx(case.expected, rel=case.tolerance)
    assert measured == expected


def test_qperf_times_itself_in_fabric_time(weft):
    results = weft.run("--timeout", "200s", topology={"star": {"hosts": 2}}, link={"rate": "1G", "delay": "100us"},
                       programs=[{"host": "h2", "run": "qperf", "server": True},
                                 {"host": "h1", "run": "qperf h2 -t 1 -cm1 -uu rc_bw rc_lat"}])
    rate, latency = map(float, re.findall(r"= +(\S+)", results["programs"][1]["stdout"]))
    assert rate * 8e-9 == pytest.approx(wire_gbps(1, 4096, extra=0), rel=0.02)
    assert latency == pytest.approx(2 * (100_000 + 86 * 8), rel=0.02)


@pytest.mark.parametrize("forbidden", ["nothing", "namespaces"])
def test_mpirun_places_ranks_on_hosts_and_reduces_over_rdma(weft, forbidden):
    weft.wrapper = ["forbid", forbidden]
    weft.env["OMPI_MCA_plm"] = "isolated"  # as in many container images
    results = weft.run("--timeout", "120s", topology={"leaf_spine": {"leaves": 4, "spines": 2, "hosts_per_leaf": 2}},
                       programs=[{"host": "h1", "run": "mpirun -n 8 all_reduce"}])
    assert sorted(results["programs"][0]["stdout"].splitlines()) == [f"rank {n} on h{n + 1}: 0 wrong" for n in range(8)]
    for n in range(8):  # an all-reduce sends at least 2 (n - 1) / n of its mebibyte from each rank
        assert port(results, f"h{n + 1}:1")["priorities"]["3"]["tx_bytes"] > 2 * 7 / 8 * 2 ** 20
        assert port(results, f"h{n + 1}:1")["tx_data_packets"] > 2 * 7 / 8 * 256


def test_rdma_cores_own_suite(weft):
    (weft.folder / "tests").mkdir()
    for file in Path("/usr/share/doc/rdma-core/tests").iterdir():
        text = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        (weft.folder / "tests" / file.name.removesuffix(".gz")).write_bytes(text)
    names = (SOURCE / "tests/reference/rxe/pyverbs-passing.txt").read_text().split()
    names += ["tests.test_cq.CQTest.test_resize_cq", "tests.test_rdmacm"]
    # Newer versions ask the kernel through the rdma tool first, and fall back on sysfs if it lists nothing.
    weft.shell("printf '#!/bin/sh\\necho []\\n' > rdma; chmod +x rdma")
    command = "PATH=$PWD:$PATH /usr/bin/python3 -B tests/run_tests.py --dev rxe0 --gid 1 " + " ".join(names)
    said = weft.run("--timeout", "200s", programs=[{"host": "h1", "run": command}])["programs"][0]["stderr"]
    assert re.search(r"Ran 97 tests in \S+\n\nOK\n$", said), said


def test_the_published_table_is_the_one_that_is_tested():
    assert (SOURCE / "docs/compatibility.md").read_text() == page()
