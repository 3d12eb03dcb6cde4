"""A program's mistakes fail as they do on an adapter, and the summary names each one's cause."""

import re

import pytest

from conftest import pair

ADDRESS = "0x[0-9a-f]+"
KEPT = ("success\nsuccess\nregion 42 7, program 0", "h1 unmapped memory of region")


@pytest.mark.parametrize("mistake, printed, cause", [
    ("unsignaled", "255 posts, then ENOMEM", "full of 255 unsignaled requests"),
    ("overrun", "CQ error\nlocal work queue catastrophic error\nstate 6", "completion queue on h1 overflowed its 7"),
    ("mask", "EINVAL", "ibv_modify_qp failed with EINVAL: INIT needs IBV_QP_PKEY_INDEX"),
    ("key", "remote access error", f"write of 64 bytes at {ADDRESS} has the key {ADDRESS}, which is wrong"),
    ("deregistered", "remote access error", "or has been deregistered on h1"),
    ("range", "remote access error", f"h1's write of 64 bytes at {ADDRESS} ends 60 bytes past region {ADDRESS} on h1"),
    ("local_key", "local protection error", f"has a buffer of 64 bytes at {ADDRESS} that has the key"),
    ("region_rights", "remote access error", "needs IBV_ACCESS_REMOTE_WRITE in region"),
    ("qp_rights", "remote invalid request error", "needs IBV_ACCESS_REMOTE_WRITE in qp_access_flags"),
    ("mtu", "remote invalid request error", "packet of 4096 bytes, but the path_mtu on h1 is 1024"),
    ("psn_ahead", "success", "began at PSN 16777200, which h1 takes for a repeat and drops, since its rq_psn is 1000"),
    ("psn_behind", "", "expects PSN 16776200 first, but h1's sq_psn is 16777200"),
    ("reads", "success\nremote invalid request error", "one more than the max_dest_rd_atomic of 1"),
    ("no_receive", "", "send has found no receive posted on h1 for 100 ms"),
    ("remapped", *KEPT),
    ("unmapped", *KEPT),
    ("moved", *KEPT),
    ("moved_and_unmapped", *KEPT),
    ("split_and_unmapped", *KEPT),
    ("discarded", *KEPT),
    ("read_only", "EFAULT", "ibv_reg_mr failed with EFAULT: some of the 12288 bytes"),
    ("hole", "EFAULT", "are not mapped"),
])
def test_a_mistake_fails_as_on_an_adapter_and_is_named(weft, mistake, printed, cause):
    summary = weft("run", weft.write(ideal=False, programs=[{"host": "h1", "run": f"mistakes {mistake}"}])).out
    assert summary.split("\n", 1)[1].split("lab: 4 hosts")[0].strip() == printed
    assert re.search(cause, summary.split("What went wrong")[1])


def test_unmapped_pages_are_freed_with_their_region(weft):
    assert "\n0 MiB more\n" in weft("run", weft.write(programs=[{"host": "h1", "run": "mistakes unmapped_often"}])).out


def diagnoses(results):
    return "\n".join(each["text"] for host in results["hosts"] for each in host.get("diagnoses", []))


@pytest.mark.parametrize("code, exit_code, said", [
    (3, 0, r"timeout of 32.77 us is too short for the load"),
    # Eight cables of 15 us, and a packet's time on each.
    (1, 1, r"timeout of 8.192 us .* too short for this fabric, where a round trip takes up to 12[0-3]\b"),
])
def test_a_timeout_that_is_too_short_is_named(weft, code, exit_code, said):
    programs = pair(f"ib_write_lat -n 10 -u {code}")
    results = weft.run(link={"delay": "15us"}, programs=programs, duration="2s", code=None)
    assert re.search(said, diagnoses(results))
    assert any(host["qp_errors"] for host in results["hosts"]) == bool(exit_code)


def test_a_program_without_mistakes_gets_no_diagnosis(weft):
    for command in ("ib_read_bw -n 100", "ib_send_lat -R -n 100", "ib_atomic_bw"):
        assert diagnoses(weft.run(ideal=False, programs=pair(command))) == ""


def test_a_search_for_a_limit_gets_one_line(weft):
    results = weft.run(programs=[{"host": "h1", "run": "fi_info -p verbs"}])
    assert diagnoses(results).count("max_inline_data") == 1


def test_a_full_backlog_ignores_requests_until_they_are_repeated(weft):
    results = weft.run(programs=[{"host": "h3", "run": "cm_backlog", "server": True},
                                 *({"host": host, "run": "cm_backlog h3"} for host in ("h1", "h2"))])
    first, second = sorted(float(program["stdout"]) for program in results["programs"][1:])
    assert first < 0.2 and second > 1
    assert "backlog of 1 was full" in diagnoses(results)
