"""Payload crosses the fabric intact, and failures reach the program."""

import re

import pytest
from conftest import named, pair


@pytest.mark.parametrize("loss", ["0", "1%"])
def test_every_byte_arrives(anyone, loss):
    results = anyone.run(link={"loss": loss}, programs=pair("compare_bytes"))
    assert [p["stdout"] for p in results["programs"]] == ["36 transfers matched\n"] * 2
    assert (results["totals"]["retransmits"] > 0) == (loss != "0")


@pytest.mark.parametrize("loss", ["0", "1%"])
def test_stock_pingpong_at_awkward_sizes(anyone, loss):
    # The program itself cannot register or check a buffer of no bytes; compare_bytes covers that size.
    sizes = (1, 4095, 4096, 4097, 1 << 20)
    programs = [pair(f"ibv_rc_pingpong -g 1 -c -m 4096 -n 20 -s {size} -p {18515 + n}", name=f"client{n}")
                for n, size in enumerate(sizes)]
    results = anyone.run(link={"loss": loss}, programs=sum(programs, []))
    for n in range(len(sizes)):
        assert "20 iters in" in named(results["programs"], f"client{n}")["stdout"]
    assert not any("invalid data" in p["stdout"] for p in results["programs"])


def test_a_dead_path_exceeds_retries_and_the_summary_says_where(anyone):
    lab = anyone.write(programs=pair("ibv_rc_pingpong -g 1 -n 1000000"),
                       events=[{"at": "1ms", "link_down": ["leaf2", "h3"]}])
    summary = anyone("run", lab, code=1).out
    assert "transport retry counter exceeded" in summary
    assert re.search(r"(leaf2:1 +h3|h3:1 +leaf2) +\d+ +link_down", summary)
    assert re.search(r"Ports that are down\n.*\n +h3:1 +leaf2\n +leaf2:1 +h3", summary)
