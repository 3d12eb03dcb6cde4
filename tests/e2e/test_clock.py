"""A lab has one clock. Work takes its processor time on it, and every wait is on it."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import pair
from hosted import MS, ONE_WAY, ROUNDS, US, S, alone, assert_clocks_agree, both, python_script, run, said

REPEATS = int(os.environ.get("WEFT_REPEATS", 3))
with_and_without_device = pytest.mark.parametrize("device", ["device", ""], ids=["device_open", "device_unused"])


@with_and_without_device
def test_every_way_of_reading_the_clock_agrees(weft, device):
    assert_clocks_agree(alone(weft, f"read_clocks agree {device}", cpu="free"))


@with_and_without_device
@pytest.mark.parametrize("cpu", ["measured", "free"])
def test_twenty_thousand_reads_take_milliseconds(weft, cpu, device):
    for way, loop in alone(weft, f"read_clocks often {device}", cpu=cpu).items():
        assert 0 < loop["taken"] < 20_000 * US, way
        assert loop["backwards"] == 0, way


def assert_work_takes(share, work):
    assert work["cpu"] > 10 * MS
    assert work["taken"] == pytest.approx(work["cpu"] * share, rel=0.05, abs=10 * US)


@with_and_without_device
@pytest.mark.parametrize("lab, share", [({}, 1), ({"cpu": "measured"}, 1), ({"cpu": 2}, 0.5), ({"cpu": 0.5}, 2),
                                        ({"cpu": "free"}, 0)], ids=["default", "measured", "2", "0.5", "free"])
def test_work_takes_its_processor_time_over_the_hosts_speed(weft, lab, share, device):
    assert_work_takes(share, alone(weft, f"read_clocks work {device}", **lab))


def test_processor_clocks_count_the_time_in_which_a_thread_is_not_blocked(weft):
    # 20 ms each of sleep, of work and of polling, with a second thread that polls through the last two.
    used = alone(weft, "use_processor")
    assert used["asleep"] < 0.1 * MS
    assert used["at_work"] == pytest.approx(used["work_lasted"], rel=0.01)
    assert used["polling"] == pytest.approx(used["polling_lasted"], rel=0.01)
    busy = used["work_lasted"] + used["polling_lasted"]
    assert used["other_thread"] == pytest.approx(busy, rel=0.05)
    assert used["process"] == pytest.approx(2 * busy, rel=0.05)
    for way in ("process_after_join", "clock", "getrusage"):
        assert used[way] == pytest.approx(used["process"], abs=5 * MS), way
    assert used["times"] == pytest.approx(used["process"], abs=15 * MS)
    assert used["child"] < MS


def test_searching_a_table_is_work_and_no_spin(weft):
    assert_work_takes(1, alone(weft, "look_up"))


def timed(script):
    return shlex.join(["bash", "-c", f'TIMEFORMAT="%R %U %S"; time {script}'])


def test_making_random_numbers_is_work(weft):
    command = timed("dd if=/dev/urandom of=/dev/null bs=1M count=100 status=none")
    taken, _, in_kernel = map(float, run(weft, {"host": "h1", "run": command})["programs"][0]["stderr"].split())
    assert taken == pytest.approx(in_kernel, rel=0.25)


def passing(ends):
    return (f"{sys.executable} -c 'import os, socket\nends = {ends}\nblock = bytes(60_000)\n"
            "for _ in range(20_000): os.write(ends[1], block), os.read(ends[0], 60_000)'")


@pytest.mark.parametrize("script", [passing("os.pipe()"), passing("[end.detach() for end in socket.socketpair()]"),
                                    "for i in $(seq 200); do /bin/true; done"], ids=["pipe", "socket", "programs"])
def test_the_kernels_work_takes_about_its_processor_time_outside_a_lab(weft, script):
    outside = subprocess.run(shlex.split(timed(script)), capture_output=True, text=True, check=True)
    _, *used = map(float, outside.stderr.split())
    taken = float(run(weft, {"host": "h1", "run": timed(script)})["programs"][0]["stderr"].split()[0])
    assert 0.4 < taken / sum(used) < 2.5


@pytest.mark.parametrize("how", ["fsync", "dsync"])
def test_a_wait_for_the_disk_lasts_as_long_as_it_really_does(weft, how):
    call = alone(weft, f"{python_script(weft, 'sync_file.py')} {how}")
    assert call["real"] * 0.6 - 30 * MS < call["taken"] < call["real"] + 20 * MS


def test_reads_by_aio_take_about_what_plain_ones_do(weft):
    def each(engine):
        command = f"fio --name=reads --size=8m --direct=1 --ioengine={engine} --lat_percentiles=1 --output-format=json"
        output = run(weft, {"host": "h1", "run": command})["programs"][0]["stdout"]
        return json.loads(output)["jobs"][0]["read"]["lat_ns"]["percentile"]["50.000000"]

    assert 0.5 < each("libaio") / each("psync") < 2


@pytest.mark.parametrize("how", ["yields", "polls"])
@pytest.mark.parametrize("cpu", ["measured", "free"])
def test_a_loop_meets_one_deadline_after_another(weft, cpu, how):
    assert alone(weft, f"in_vain {how} waits {100 * US}", cpu=cpu)["each"] == pytest.approx(100 * US, rel=0.2)


@pytest.mark.parametrize("how, work, price", [("yields", 3 * US, 250), ("reads", 3 * US, 250), ("reads", 6 * US, 250),
                                              ("polls", 800, 0)])
def test_work_between_empty_polls_takes_its_time(weft, how, work, price):
    assert alone(weft, f"in_vain {how} works {work}")["each"] == pytest.approx(work + price, rel=0.3)


def test_so_do_the_short_jobs_of_an_event_loop(weft):
    for polls, each in alone(weft, f"event_loop {3 * US}").items():
        assert each == pytest.approx(3 * US + (2 + int(polls)) * 250, rel=0.3), polls


@pytest.mark.parametrize("how, price", [("polls", 25), ("pauses", 25), ("yields", 275), ("reads", 275)])
@pytest.mark.parametrize("loop, count", [("counts", 100), ("counts", 1_200_000), ("tallies", 200_000)])
def test_a_counted_loop_of_empty_polls_takes_their_price(weft, how, price, loop, count):
    assert alone(weft, f"in_vain {how} {loop} {count}", cpu="free")["each"] == pytest.approx(count * price, rel=0.05)


@pytest.mark.parametrize("how, price", [("polls", 25), ("pauses", 25), ("yields", 275)])
def test_and_little_more_where_work_is_measured(weft, how, price):
    assert 0.95 * price < alone(weft, f"in_vain {how} counts 200000")["each"] / 200_000 < price + 250


def test_so_does_one_with_its_count_out_of_sight_whose_poll_has_found_something(weft):
    taken = alone(weft, "in_vain polls tallies 60000 answered", cpu="free")["each"]
    assert taken == pytest.approx(60_000 * 25, abs=100 * US)


def test_so_does_a_counted_loop_of_mpis_probes(weft):
    assert 25 <= alone(weft, "mpirun -n 2 barriers probe 70000")["own"] / 70_000 < US


@pytest.mark.parametrize("lab, date", [({"cpu": "free"}, "2026-01-01"), ({"date": "2031-02-28"}, "2031-02-28"),
                                       ({"cpu": "free", "date": "1999-12-31"}, "1999-12-31")])
def test_the_calendar_starts_on_the_labs_date(weft, lab, date):
    assert run(weft, {"host": "h1", "run": "date -u '+%F %T'"}, **lab)["programs"][0]["stdout"] == f"{date} 00:00:00\n"


@pytest.mark.parametrize("lab", [{}, {"cpu": "free", "date": "now"}])
def test_otherwise_it_starts_on_the_machines(weft, lab):
    before = time.time()
    shown = int(run(weft, {"host": "h1", "run": "date +%s"}, **lab)["programs"][0]["stdout"])
    assert before <= shown <= time.time() + 2


@pytest.mark.parametrize("date", ["2030-02-30", "31/01/2030", "30-01-31", "2030-01-31 12:00", "today"])
def test_a_date_that_makes_no_sense_is_refused(weft, date):
    assert "date: expected now, or a day" in weft("check", weft.write(date=date), code=2).err


def test_six_hosts_compute_at_once_however_few_the_cores(weft):
    programs = [{"name": f"h{n}", "host": f"h{n}", "run": "read_clocks work device"} for n in range(1, 7)]
    results = run(weft, *programs, topology={"star": {"hosts": 6}})
    for program in programs:
        assert_work_takes(1, said(results, program["name"]))


def count_cores():
    """Hyperthreads are not counted."""
    return len({Path(f"/sys/devices/system/cpu/cpu{number}/topology/thread_siblings_list").read_text()
                for number in os.sched_getaffinity(0)})


@pytest.mark.parametrize("hosts, lab, together", [(["h1", "h2"], {}, False), (["h1", "h1"], {}, True),
                                                  (["h1", "h2"], {"compute_together": True}, True)],
                         ids=["two hosts", "one host", "compute_together"])
def test_a_host_that_computes_has_the_machine_to_itself(weft, hosts, lab, together):
    together = together and count_cores() > 1
    command = f"side_by_side steps {60 if together else 1}"  # on a busy machine, they may take long to meet
    programs = [{"name": f"p{n}", "host": host, "run": f"{command} {n}"} for n, host in enumerate(hosts)]
    assert said(run(weft, *programs, **lab), "p0") == {"together": together}


@pytest.mark.parametrize("cpu", [0, -1, "fast"])
def test_a_speed_that_makes_no_sense_is_refused(weft, cpu):
    process = weft("run", weft.write(cpu=cpu, programs=[{"host": "h1", "run": "true"}]), code=2)
    assert "cpu" in process.err and "measured" in process.err


def test_a_run_jumps_over_an_hour_of_sleep(weft):
    results = run(weft, {"host": "h1", "run": "date +%s%N; sleep 3600; date +%s%N"}, cpu="free")
    before, after = map(int, results["programs"][0]["stdout"].split())
    assert after - before == pytest.approx(3600 * S, abs=MS)


def test_but_not_while_a_program_may_be_waiting_for_the_machines_hardware(weft):
    # Any device stands for a GPU, whose work would otherwise seem to take as long as the jumps.
    device = next((path for path in ("/dev/fuse", "/dev/net/tun") if os.access(path, os.R_OK)), None)
    if device is None:
        pytest.skip("this machine has neither /dev/fuse nor /dev/net/tun")
    start = time.monotonic()
    run(weft, {"host": "h1", "run": f"exec 3<{device}; sleep 3; true"})
    assert time.monotonic() - start >= 3


@pytest.mark.parametrize("cpu", ["measured", "free"])
def test_stamps_from_one_host_are_a_path_old_on_another(weft, cpu):
    results = both(weft, "round_trips sleep 0", cpu=cpu)
    for end in said(results, "server"), said(results, "client"):
        assert ONE_WAY <= end["least_one_way"] <= end["median_one_way"] < ONE_WAY + US


@pytest.mark.parametrize("cpu", ["measured", "free"])
def test_a_frame_wakes_a_thread_when_it_arrives(weft, cpu):
    output = run(weft, {"host": "h1", "run": "ping -c 21 -i 0.01 h3"}, cpu=cpu)["programs"][0]["stdout"]
    round_trips = sorted(float(taken) * MS for taken in re.findall(r"time=(\S+) ms", output))
    assert round_trips[18] == pytest.approx(2 * ONE_WAY, abs=2 * US)


def test_so_does_another_thread_in_any_way(weft):
    for way, delay in alone(weft, "wake").items():
        assert 0 < delay < 25 * US, way


@pytest.mark.parametrize("work_us", [200, 8000])
def test_a_servers_work_shows_in_the_round_trip(weft, work_us):
    results = both(weft, f"round_trips work {work_us}")
    work = said(results, "server")["cpu"]
    assert work > work_us * US / 4
    assert said(results)["round_trip"] == pytest.approx(2 * ONE_WAY + work, rel=0.1)


def test_free_work_leaves_only_the_path_in_the_round_trip(weft):
    assert said(both(weft, "round_trips work 1000", cpu="free"))["round_trip"] == pytest.approx(2 * ONE_WAY, abs=US)


@pytest.mark.parametrize("mode", ["sleep", "events"], ids=["polling", "blocking"])
@pytest.mark.parametrize("cpu, tolerance", [("measured", 0.1), ("free", 0.02)])
def test_a_servers_sleep_shows_in_the_round_trip(weft, mode, cpu, tolerance):
    results = both(weft, f"round_trips {mode} 100", cpu=cpu)
    assert said(results)["round_trip"] == pytest.approx(2 * ONE_WAY + 100 * US, rel=tolerance)


@pytest.mark.parametrize("cpu, tolerance", [("measured", 0.05), ("free", 0.01)])
def test_a_timerfd_and_a_ticker_thread_keep_time_beside_rdma(weft, cpu, tolerance):
    client = said(both(weft, "round_trips tick 500", cpu=cpu))
    assert client["taken"] == pytest.approx(ROUNDS * (2 * ONE_WAY + 500 * US), rel=tolerance)
    assert client["expiries"] == pytest.approx(client["taken"] // MS, abs=1)
    assert client["wakings"] == pytest.approx(client["taken"] // MS, rel=tolerance, abs=1)


@pytest.mark.parametrize("cpu", ["measured", "free"])
def test_spinning_on_rdma_cm_meets_an_event_or_its_deadline(weft, cpu):
    client = said(both(weft, "cm_deadline", cpu=cpu))
    assert 10 * MS < client["connecting"] < 12 * MS
    assert 50 * MS <= client["in_vain"] < 55 * MS


def between_barriers(weft, what):
    return alone(weft, f"mpirun -n 6 barriers {what}", topology={"star": {"hosts": 6}})


@pytest.mark.parametrize("work_us", [300, 7000])
def test_computing_between_barriers_takes_what_it_takes_alone(weft, work_us):
    assert between_barriers(weft, f"work {work_us}")["round"] == pytest.approx(work_us * US, rel=0.25)


def test_short_work_among_many_messages_shows_on_every_rank(weft):
    assert between_barriers(weft, "work 50 8")["own"] == pytest.approx(50 * US, rel=0.25)


@pytest.mark.parametrize("ranks", ["-n 2", "-n 2 --host h1:2"])
def test_a_few_microseconds_of_work_in_every_step_show(weft, ranks):
    # It is 6 us in all but the first few of 40 steps, and cold caches add to it.
    assert 4 * US < alone(weft, f"mpirun {ranks} barriers work 6")["own"] < 12 * US


def test_short_work_that_a_program_times_shows_every_time(weft):
    assert between_barriers(weft, "work 25")["least"] == pytest.approx(25 * US, rel=0.25)


@pytest.mark.parametrize("cpu", ["measured", "free"])
def test_ranks_on_one_host_meet_in_microseconds(weft, cpu):
    assert alone(weft, "mpirun -n 2 --host h1:2 barriers work 0 50", cpu=cpu)["round"] / 50 < 20 * US


def test_ranks_on_one_host_compute_side_by_side(weft):
    assert alone(weft, "mpirun -n 4 --host h1:4 barriers work 300")["round"] == pytest.approx(300 * US, rel=0.25)


@pytest.mark.parametrize("work_us", [15, 25])
def test_a_rank_that_passes_a_message_on_through_memory_does_so_before_it_works(weft, work_us):
    # An all-reduce of four is one exchange between the hosts, and then one within each.
    rounds = sorted(alone(weft, f"mpirun -n 4 --host h1:2,h3:2 --map-by node reduce_steps {work_us}")["step"]
                    for _ in range(3 * REPEATS))  # about one lab in five is slower throughout
    assert rounds[len(rounds) // 2] == pytest.approx(work_us * US + ONE_WAY, rel=0.3)


def test_a_sleep_between_barriers_takes_what_was_asked(weft):
    assert 700 * US <= between_barriers(weft, "sleep 700")["round"] <= 770 * US


@pytest.fixture
def two_busy_loops():
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    yield
    for loop in loops:
        loop.kill()
        loop.wait()


@pytest.fixture(params=["idle", "busy"])
def any_load(request):
    if request.param == "busy":
        request.getfixturevalue("two_busy_loops")


def test_threads_that_wait_on_memory_do_not_work_at_once(weft, any_load):
    turns = sorted(alone(weft, "take_turns pause 2 500")["turn"] for _ in range(REPEATS))
    assert turns[len(turns) // 2] > 450 * US
    assert turns[0] > 400 * US and turns[-1] < 625 * US


def test_nor_do_they_with_short_turns(weft):
    turns = sorted(alone(weft, "take_turns pause 2 20")["turn"] for _ in range(REPEATS))
    assert turns[-1] > 18 * US and turns[0] < 25 * US


@pytest.mark.parametrize("work_us", [100, 500])
def test_threads_that_read_the_clock_as_they_wait_see_a_write_in_time(weft, work_us):
    assert alone(weft, f"take_turns clock 2 {work_us}")["turn"] == pytest.approx(work_us * US, rel=0.25)


@pytest.mark.parametrize("way", ["call", "count"])
def test_threads_whose_spins_do_something_else_too_see_a_write_in_time(weft, way):
    assert alone(weft, f"take_turns {way} 4 200")["turn"] == pytest.approx(200 * US, rel=0.3)


@pytest.mark.parametrize("cpu", ["measured", "free"])
@pytest.mark.parametrize("lock", ["spin", "inline", "mutex", "semaphore"])
def test_a_thread_that_polls_under_a_lock_lets_others_have_it(weft, lock, cpu):
    assert 0 < alone(weft, f"share_lock {lock}", cpu=cpu)["waited"] < 5 * US


@pytest.mark.parametrize("cpu", ["measured", "free"])
def test_so_does_one_whose_lock_weft_does_not_know(weft, cpu):
    assert 0 < alone(weft, "share_lock bare", cpu=cpu)["waited"] < 100 * US


@pytest.mark.parametrize("between", ["clock", "pause", "lock"])
def test_threads_that_poll_their_own_queues_let_each_other_rest(weft, between):
    # Rests that grow by an eighth are about 70 in 10 ms, with 40 polls between. Starting up adds some.
    assert 0 < alone(weft, f"own_queues {between} 4", cpu="free")["polls"] < 10_000


def test_threads_that_yield_to_each_other_do_not_work_at_once(weft):
    assert alone(weft, "take_turns yield 4 100")["turn"] == pytest.approx(100 * US, rel=0.25)


@pytest.mark.parametrize("workers, jobs, work_us", [(2, 8, 200), (8, 16, 500), (8, 400, 20)])
def test_a_pool_shares_its_jobs_as_if_each_worker_had_a_core(weft, any_load, workers, jobs, work_us):
    taken = alone(weft, f"pool {workers} {jobs} {work_us}")["batch"]
    assert taken == pytest.approx(jobs / workers * work_us * US, rel=0.3)


@pytest.mark.parametrize("how", ["signal", "sleeper"])
def test_a_thread_that_computes_is_told_of_a_deadline_when_it_comes(weft, any_load, how):
    assert 500 * US <= alone(weft, f"work_until {how} 500")["taken"] < 700 * US


def figures(results):
    counters = {key: results[key] for key in ("totals", "ports", "hosts", "deadlocks", "fabric_time_us")}
    return {**counters, "rows": [program.get("rows") for program in results["programs"]]}


def test_with_free_work_an_incast_repeats_exactly(weft, two_busy_loops):
    pairs = [pair(f"ib_write_bw --report_gbits -n 1000 -p {18515 + n}", "h5", f"h{n}", f"client{n}")
             for n in range(1, 5)]
    servers, clients = zip(*pairs)
    first, *others = (figures(run(weft, *servers, *clients, topology={"star": {"hosts": 5}}, cpu="free",
                                  switch={"pfc": {"xoff": "100kB"}}, start_together=True)) for _ in range(REPEATS))
    assert first["totals"]["ecn_marks"] > 0 and first["totals"]["pauses"] > 0 and all(first["rows"])
    for other in others:
        assert other == first


def test_with_free_work_mpi_repeats_exactly(weft, two_busy_loops):
    program = {"name": "client", "host": "h1", "run": "mpirun -n 4 barriers work 0 50"}
    runs = [run(weft, program, cpu="free") for _ in range(REPEATS)]
    first, *others = ((said(results), figures(results)) for results in runs)
    for other in others:
        assert other == first


def test_with_free_work_every_thread_takes_as_long_to_begin(weft, two_busy_loops):
    delays = run(weft, {"host": "h1", "run": "start_threads"}, cpu="free")["programs"][0]["stdout"].split()
    assert len(delays) == 1 and int(delays[0]) < 10 * US


def test_with_free_work_threads_hand_over_alike_in_every_run(weft, two_busy_loops):
    turns = {alone(weft, "take_turns pause 2 0", cpu="free")["turn"] for _ in range(REPEATS)}
    assert len(turns) == 1 and 0 < turns.pop() < US


def test_with_free_work_a_deadlock_repeats_to_the_picosecond(weft, two_busy_loops):
    words = "run", weft.example("deadlock/real-programs.yaml"), "--set", "cpu=free", "--json", "--timeout", "240s"
    first, *others = (figures(json.loads(weft(*words).out)) for _ in range(REPEATS))
    assert len(first["deadlocks"]) == 1
    for other in others:
        assert other == first
