"""compare, sweep, trace, JUnit and the acceptance test."""

import csv
import json
from xml.etree import ElementTree

import pytest
from conftest import named, pair, port, wire_gbps

FLOW = {"name": "f", "from": "h1", "to": "h3", "size": "10MB"}
SMALL = {"topology": {"leaf_spine": {"leaves": 3, "spines": 2, "hosts_per_leaf": 2}}}


def test_compare_puts_variants_side_by_side_with_their_spread(weft):
    lab = weft.write(traffic=[{"name": "p", "pattern": "permutation", "size": "1MB"}],
                     variants={"hashed": {}, "sprayed": {"routing.balance": "spray"}})
    hashed, sprayed = json.loads(weft("compare", lab, "--seeds", 8, "--json").out)["summary"]
    times = [weft.run("--seed", seed, **json.loads(lab.read_text()))["groups"][0]["mean_us"] for seed in range(1, 9)]
    assert hashed["metrics"]["groups.p.mean_us"] == pytest.approx(
        {"mean": sum(times) / 8, "min": min(times), "max": max(times), "runs": 8})
    assert sprayed["metrics"]["groups.p.mean_us"]["max"] < max(times)
    assert weft("compare", lab).out.split()[:3] == ["lab", "hashed", "sprayed"]


def test_a_sweep_covers_its_grid_and_resumes(weft):
    words = ["sweep", weft.write(traffic=[FLOW]), "--out", "out", "--metric", "flows.f.goodput_gbps",
             "--vary", "switch.pfc.priorities=[3],[3,4]"]
    weft(*words, "--vary", "link.rate=10G")
    kept = {path: path.stat().st_mtime_ns for path in (weft.folder / "out/runs").iterdir()}
    weft(*words, "--vary", "link.rate=10G,40G")
    rows = list(csv.DictReader((weft.folder / "out/sweep.csv").open()))
    assert [float(row["flows.f.goodput_gbps"]) for row in rows] == pytest.approx([9.8, 39.2] * 2, rel=0.01)
    assert len(kept) == 2 and all(path.stat().st_mtime_ns == stamp for path, stamp in kept.items())
    assert len(json.loads((weft.folder / "out/sweep.json").read_text())["runs"]) == 4


@pytest.mark.parametrize("words, complaint", [
    (["--vary", "link.rat=1G,2G"], "did you mean 'rate'"),
    (["--vary", "link.rate"], "KEY=A,B"),
    (["--metric", "totals.dorps"], "did you mean 'drops'"),
])
def test_a_bad_study_is_refused(weft, words, complaint):
    assert complaint in weft("sweep", weft.write(traffic=[FLOW]), *words, code=2).err


def test_awkward_names_stay_text_in_csv_and_xml(weft):
    lab = weft.write(traffic=[FLOW], expect=["totals.drops > 0"])
    assert next(csv.DictReader(weft("sweep", lab, "--set", "name='=1+1'", code=1).out.splitlines()))["lab"] == "'=1+1"
    weft("run", lab, "--set", "name='<script>&'", "--junit", "j.xml", code=1)
    suite = ElementTree.parse(weft.folder / "j.xml").find("testsuite")
    assert (suite.get("name"), suite.get("failures")) == ("<script>&", "2")
    assert "no JUnit file" in weft("run", lab, "--junit", lab, code=2).err


def test_a_trace_follows_a_running_labs_failures(weft):
    weft("up", weft.write(events=[{"at": "0us", "link_down": ["leaf2", "spine1"]}], routing={"reconverge": "0us"}))
    weft("exec", "h1", "--", "ping", "-c1", "-w9", "h3")
    hops = json.loads(weft("trace", "h1", "h3", "--json").out)
    assert [hop["node"] for hop in hops] == ["h1", "leaf1", "spine2", "leaf2", "h3"]


@pytest.mark.parametrize("lab", [{"routing": {"balance": "adaptive"}}, {"fabric": "ultra-ethernet"}], ids=str)
def test_a_real_program_is_spread_over_unequal_paths(weft, lab):
    slow = [{"endpoints": ["leaf1", "spine1"], "rate": "60G"}, {"endpoints": ["leaf1", "spine2"], "rate": "70G"}]
    results = weft.run(links=slow, programs=pair("ib_write_bw --report_gbits -n 2000"), **lab)
    assert named(results["programs"], "client")["bandwidth_gbps"] == pytest.approx(wire_gbps(100, 4096), rel=0.02)
    assert min(port(results, f"leaf1:{n}")["tx_data_packets"] for n in (3, 4)) > 8000


def test_the_acceptance_lab_passes(weft):
    assert weft("accept", weft.example("acceptance.yaml"), "--out", "out").out.endswith("PASSED\n")
    cases = ElementTree.parse(weft.folder / "out/junit.xml").findall("testsuite/testcase")
    assert len({case.get("classname") for case in cases}) == 6
    assert all(case.find("system-out") is not None for case in cases)
    assert (weft.folder / "out/soak/results.json").exists() and (weft.folder / "out/soak/lab.yaml").exists()


@pytest.mark.parametrize("fault, stage, cause", [
    ("links=[{endpoints: [leaf2, spine1], rate: 40G}]", "1 inventory", "leaf2:3 - spine1:2 came up at 40"),
    ("nodes.leaf2.pfc=off", "4 contention", "PFC is missing on leaf2"),
    ("nodes.spine2.pfc=off", "4 contention", "PFC is missing on spine2"),
    ("links=[{endpoints: [leaf3, spine2], loss: 0.00003}]", "5 soak", "the cable leaf3:4 - spine2:3 lost"),
])
def test_acceptance_fails_at_the_right_stage_and_names_the_cause(weft, fault, stage, cause):
    checks = json.loads(weft("accept", weft.write(**SMALL), "--set", fault, "--json", code=1).out)["checks"]
    failed = [check for check in checks if check["outcome"] == "failed"]
    assert {check["group"] for check in failed} == {stage} and cause in failed[-1]["detail"]
    assert checks[-1]["outcome"] == "skipped"
