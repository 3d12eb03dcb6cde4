"""Other languages' runtimes, a real benchmark, and another distribution's libraries."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, named, wire_gbps
from hosted import MS, PROGRAMS, US, alone, both, compiled, python_script, rdma_bytes_from, run, said


@pytest.fixture(scope="session", params=["cgo", "pure"])
def go(request, prefix):
    program = prefix / "bin" / f"go_{request.param}"
    settings = {"CGO_ENABLED": str(int(request.param == "cgo")), "GOCACHE": str(BUILD.resolve() / "go-cache")}
    subprocess.run(["go", "build", "-buildvcs=false", "-o", program], cwd=PROGRAMS / "go", check=True,
                   env={**os.environ, **settings})
    return program


def test_go_sleeps_and_works_on_the_fabrics_clock(weft, go):
    taken = alone(weft, f"{go} clock", cpu="free")
    assert 250 * MS <= taken["sleep"] < 255 * MS
    assert taken["work"] < 30 * MS  # of 300 ms that the processor spent


def test_go_runs_a_command_on_its_own_host(weft, go):
    command = alone(weft, f"{go} exec", cpu="free")
    assert command["output"] == "h1\n"
    assert 250 * MS <= command["taken"] < 275 * MS


def test_gos_collector_stops_goroutines_that_make_no_call(weft, go):
    assert alone(weft, f"{go} collect") == {"collections": 20}


@pytest.mark.parametrize("cpu", ["measured", "free"])
def test_gos_profiler_samples_the_work(weft, go, cpu):
    assert alone(weft, f"{go} profile", cpu=cpu) == {"sampled": True}


@pytest.mark.parametrize("cpu", ["measured", "free"])
def test_pythons_threads_and_tasks_write_and_sleep_side_by_side(weft, cpu):
    results = both(weft, python_script(weft, "threads_and_tasks.py"), cpu=cpu)
    assert json.loads(named(results["programs"], "server")["stdout"]) == ["abcd"] * 4
    client = said(results)
    # Four sleeps of 50 ms, each of which asyncio may round up by a millisecond. One after another would be 0.8 s.
    for taken in *client["each"], client["all"]:
        assert 0.2 <= taken < (0.21 if cpu == "free" else 0.3)


def test_two_labs_give_open_mpi_a_folder_each(weft):
    program = {"host": "h1", "run": "mpirun -n 1 printenv PMIX_SERVER_TMPDIR"}
    first, second = (run(weft, program, name=name)["programs"][0]["stdout"] for name in ("first", "second"))
    assert first != second


def test_open_mpis_one_sided_calls_cross_the_fabric(weft):
    results = run(weft, {"host": "h1", "run": "mpirun -n 4 one_sided"})
    assert sorted(results["programs"][0]["stdout"].splitlines()) == [f"rank {n}: 0 wrong" for n in range(4)]
    assert_crossed_by_rdma(results, ["h1", "h2", "h3", "h4"], 2 ** 20)


def test_mpich_and_open_mpi_agree_on_netpipes_ping_pong(weft):
    for command in ("mpirun -n 2 NPopenmpi", "mpiexec.mpich -n 2 NPmpich2"):
        results = run(weft, {"host": "h1", "run": f"{command} -l 1048576 -u 1048576 -p 0 -n 10 -o /dev/null"},
                      cpu="free")
        mbps = float(re.search(r"([\d.]+) Mbps", results["programs"][0]["stderr"])[1])
        # A megabit is 2 ** 20 bits there. A rendezvous crosses two cables of 1 us three times.
        assert mbps * 2 ** 20 / 1e9 == pytest.approx(2 ** 23 / (2 ** 23 / wire_gbps(100, 4096) + 6000), rel=0.04)
        assert_crossed_by_rdma(results, ["h1", "h2"], 10 * 2 ** 20)


def hpcc_input(weft, size, side):
    """HPL's input for a square grid of ranks. It sets the size of every other test too."""
    values = ["", "", "HPL.out", 8, 1, size, 1, 80, 0, 1, side, side, 16.0, 1, 2, 1, 4, 1, 2, 1, 1, 1, 1, 1, 1, 2, 64,
              0, 0, 1, 8, "", 0, 0, 0, 0]
    (weft.folder / "hpccinf.txt").write_text("".join(f"{value}\n" for value in values))


def hpcc_rates(weft):
    output = weft.folder / "hpccoutf.txt"
    summary = dict(re.findall(r"^(\w+)=(\S+)$", output.read_text(), re.MULTILINE))
    output.unlink()
    assert summary["Success"] == "1"
    return {name: float(summary[name]) for name in ("StarDGEMM_Gflops", "StarSTREAM_Triad")}


def test_hpc_challenge_passes_its_own_checks_over_the_fabric(weft):
    weft.env["OPENBLAS_NUM_THREADS"] = "1"
    hpcc_input(weft, 480, 2)
    results = run(weft, {"host": "h1", "run": "mpirun -n 4 hpcc"})
    assert hpcc_rates(weft)["StarDGEMM_Gflops"] > 0
    assert_crossed_by_rdma(results, ["h1", "h2", "h3", "h4"], 2 ** 20)


@pytest.mark.slow
@pytest.mark.parametrize("size", [1000, 6000], ids=["sample_input", "beyond_the_cache"])
def test_each_rank_of_hpc_challenge_is_as_fast_as_one_alone(weft, size):
    weft.env["OPENBLAS_NUM_THREADS"] = "1"
    timer = compiled(weft, "preload/processor_wtime.cpp", "processor_wtime.so", "-shared", "-fPIC")
    hpcc_input(weft, size // 2, 1)  # a quarter of the memory, so the same as for each of four ranks
    outside = weft.shell(f"LD_PRELOAD={timer} hpcc")
    assert outside.returncode == 0, outside.stderr
    expected = hpcc_rates(weft)
    # STREAM times a barrier with each pass. Its two steps cross two cables and four.
    each_pass = 8 * (size // 2) ** 2
    expected["StarSTREAM_Triad"] = each_pass / (each_pass / expected["StarSTREAM_Triad"] + 6 * US)
    hpcc_input(weft, size, 2)
    lab = weft.write(programs=[{"host": "h1", "run": "mpirun -n 4 hpcc"}])
    weft("run", lab, "--timeout", "1500s", seconds=1600)
    assert hpcc_rates(weft) == pytest.approx(expected, rel=0.25)


@pytest.fixture(scope="session")
def conda():
    """conda-forge's rdma-core, UCX and MPICH."""
    if given := os.environ.get("WEFT_CONDA_PREFIX"):
        return Path(given)
    folder = BUILD.resolve() / "conda"
    if not (folder / "bin/mpiexec").exists():
        if not shutil.which("micromamba"):
            pytest.skip("needs micromamba, or WEFT_CONDA_PREFIX with conda-forge's rdma-core, ucx and mpich")
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", folder, "--override-channels",
                        "--channel", "conda-forge", "rdma-core", "ucx", "mpich"], check=True)
    return folder


@pytest.fixture
def conda_user(request, weft, conda):
    """An ordinary user, unless the prefix is where only root can read it."""
    return weft if weft.shell(f"test -x {conda}/bin/mpiexec").returncode == 0 else request.getfixturevalue("root")


def assert_crossed_by_rdma(results, hosts, least):
    for host in hosts:
        assert rdma_bytes_from(results, host) > least, host
    assert not [note for note in results["program_notes"] if "by TCP" in note["text"]]


@pytest.mark.slow
def test_conda_forges_rdma_core_uses_the_fabric(conda_user, conda):
    results = both(conda_user, f"{conda}/bin/ibv_rc_pingpong -g 1 -s 4096 -n 500")
    assert_crossed_by_rdma(results, ["h1", "h3"], 500 * 4096)


@pytest.mark.slow
def test_conda_forges_ucx_chooses_the_fabric(conda_user, conda):
    results = both(conda_user, f"{conda}/bin/ucx_perftest -t tag_bw -s 65536 -n 500 -w 10")
    assert_crossed_by_rdma(results, ["h1"], 500 * 65536)


@pytest.mark.slow
def test_conda_forges_mpich_reduces_over_the_fabric(conda_user, conda):
    program = compiled(conda_user, "all_reduce.cpp", "mpich_all_reduce", "-DMPICH_SKIP_MPICXX", f"-I{conda}/include",
                       f"-L{conda}/lib", f"-Wl,-rpath,{conda}/lib", "-lmpi")
    results = run(conda_user, {"host": "h1", "run": f"{conda}/bin/mpiexec -n 4 {program}"})
    assert sorted(results["programs"][0]["stdout"].splitlines()) == [f"rank {n} on h{n + 1}: 0 wrong" for n in range(4)]
    # An all-reduce sends at least 2 (n - 1) / n of its mebibyte from each rank.
    assert_crossed_by_rdma(results, ["h1", "h2", "h3", "h4"], 2 * 3 / 4 * 2 ** 20)
