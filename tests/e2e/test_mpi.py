"""These run real MPI ranks that exchange messages, and hold the profile against each rank's own clock."""
import os
import re

import pytest
from building import compile_fixture, r_flags
from jobs import build_ranks, calls_by_rank, imbalances, merged, run_launcher, seconds_of_rank, write_mpi_script
from running import MEXTOP, profile

RSCRIPT = ["Rscript", "--vanilla", "job.R"]
UNEVEN = '.Call("first_phase", 0.03 + 0.12 * rank), .Call("exchange")'


def run_job(folder, mpi="openmpi", ranks=2):
    done = run_launcher(folder, f"mpirun.{mpi}", "-n", ranks, MEXTOP, "--job", "prof", "--", *RSCRIPT)
    assert "mextop:" not in done.stdout + done.stderr
    return merged(folder, "prof")


def check_uneven_job(folder, report):
    assert report.counts() == {
        "join": (2, 0, 0), "first_phase": (20, 0, 0), "exchange": (20, 0, 0), "leave": (2, 0, 0)}
    (fast, waited, _), (slow, also_waited, _) = seconds_of_rank(folder, 0), seconds_of_rank(folder, 1)
    assert report.entry("first_phase")["ranks"] == pytest.approx(
        {"min_s": fast, "mean_s": (fast + slow) / 2, "max_s": slow}, rel=0.05)

    exchange = report.entry("exchange")
    assert exchange["total_s"] == pytest.approx(waited + also_waited, rel=0.05)
    assert exchange["mpi_wait_s"] == exchange["wait_s"] > 0.6 * exchange["total_s"]
    assert exchange["cpu_s"] < 0.1 * exchange["total_s"]
    receiving = report.only("hotspots", "MPI_Sendrecv")
    assert receiving["wait_s"] > 10 * receiving["self_s"] and receiving["ranks"]["min_s"] < receiving["wait_s"] / 4

    (finding,) = imbalances(report)
    assert finding["entry"] == "first_phase" and "rank 1 works for" in finding["text"] and "job.R:3" in finding["text"]
    assert finding["seconds"] == pytest.approx((slow - fast) / 2, rel=0.3)


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_a_slow_rank_is_named_and_the_other_waits(folder, mpi):
    build_ranks(folder, mpi)
    write_mpi_script(folder, UNEVEN)
    report = run_job(folder, mpi)
    assert calls_by_rank(report) == {0: 22, 1: 22}
    check_uneven_job(folder, report)


def test_ranks_that_share_a_cpu_wait_for_as_long_as_their_clocks_say(folder):
    build_ranks(folder)
    write_mpi_script(folder, '.Call("first_phase", 0.01 + 0.2 * (rank == 3)), .Call("exchange")')
    run_launcher(folder, "taskset", "-c", min(os.sched_getaffinity(0)), "mpirun.openmpi", "--bind-to", "none", "-n", 4,
                 MEXTOP, "--job", "prof", "--", *RSCRIPT, OMPI_MCA_mpi_yield_when_idle="1")
    report = merged(folder, "prof")
    waited = sum(seconds_of_rank(folder, rank)[1] for rank in range(4))
    assert report.entry("exchange")["mpi_wait_s"] == pytest.approx(waited, rel=0.25)
    assert "rank 3 works for" in imbalances(report)[0]["text"]


def test_one_mextop_above_mpirun_knows_the_ranks_too(folder):
    build_ranks(folder)
    write_mpi_script(folder, UNEVEN)
    run_launcher(folder, MEXTOP, "-o", "run.mextop", "--", "mpirun.openmpi", "-n", 2, *RSCRIPT)
    report = merged(folder, "run.mextop")
    assert calls_by_rank(report) == {None: 0, 0: 22, 1: 22}
    check_uneven_job(folder, report)


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_even_work_is_no_finding_and_a_second_job_is_told_from_the_first(folder, mpi):
    build_ranks(folder, mpi)
    write_mpi_script(folder, '.Call("exchange")', steps=3)
    assert run_job(folder, mpi, ranks=3).entry("exchange")["calls"] == 9
    write_mpi_script(folder, '.Call("first_phase", 0.1), .Call("exchange")')
    report = run_job(folder, mpi)
    assert report.entry("exchange")["calls"] == 20 and not imbalances(report)
    assert re.search(r"prof holds 2 jobs, and only the newest is shown.* Left out: mpi-\S+ \(3 tasks\)", report.text)


def test_ranks_that_are_slow_in_turn_are_found(folder):
    build_ranks(folder)
    write_mpi_script(folder, '.Call("first_phase", 0.01 + 0.12 * rank), .Call("exchange"), '
                             '.Call("second_phase", 0.11 - 0.1 * rank), .Call("exchange")')
    (finding,) = imbalances(run_job(folder))
    assert "in one phase" in finding["text"]
    assert (finding["entry"], finding["text"].split(" works")[0][-1]) in [("first_phase", "1"), ("second_phase", "0")]


def test_ranks_that_are_slow_in_turn_in_one_entry_get_a_note(folder):
    build_ranks(folder)
    write_mpi_script(folder, '.Call("first_phase", 0.01 + 0.15 * ((rank + i) %% 2)), .Call("exchange")')
    report = run_job(folder)
    assert "Every rank waits in MPI" in report.text and not imbalances(report)


def test_a_rank_that_only_coordinates_is_not_compared(folder):
    build_ranks(folder)
    write_mpi_script(folder, 'if (rank) .Call("first_phase", 0.15) else 0, .Call("exchange")')
    report = run_job(folder, ranks=3)
    assert not any(re.search("ranks 1, 2|among 3", finding["text"]) for finding in imbalances(report)), report.text


@pytest.mark.parametrize("workers", ["mclapply(1:2, work, mc.cores = 2)",
                                     "clusterApply(makeCluster(2, master = 'localhost'), 1:2, work)"])
def test_a_worker_that_is_blocked_in_the_users_function_is_not_idle(folder, workers):
    (folder / "job.R").write_text(f"""library(parallel)
work <- function(i) {{
    end <- Sys.time() + c(0.3, 1.5)[i]
    while (Sys.time() < end) sqrt(1:100)
    if (i == 1) system("sleep 1.2")
}}
x <- {workers}""")
    report = profile(folder, RSCRIPT)
    assert len(report["ranks"]) == 2 and not imbalances(report), report.text


def test_copying_a_message_is_work(folder):
    build_ranks(folder)
    write_mpi_script(folder, '.Call("copy_to_self")', steps=200)
    copying = run_job(folder, ranks=1).entry("copy_to_self")
    assert copying["mpi_wait_s"] < 0.1 * copying["cpu_s"] and copying["ranks"] is None


def test_one_output_for_two_ranks_loses_neither(folder):
    build_ranks(folder)
    write_mpi_script(folder, '.Call("exchange")')
    done = run_launcher(folder, "mpirun.openmpi", "-n", 2, MEXTOP, "-q", "-o", "run.mextop", "--", *RSCRIPT)
    assert "use --job FOLDER" in done.stderr
    assert calls_by_rank(merged(folder, ".")) == {0: 12, 1: 12}


@pytest.mark.parametrize("workers", ["mclapply(seconds, work, mc.cores = 2)",
                                     "clusterApply(makeCluster(2, master = 'localhost'), seconds, work)"])
@pytest.mark.parametrize("seconds", [(0.3, 1.5), (0.9, 0.9)])
def test_the_workers_of_one_machine_are_compared(folder, workers, seconds):
    compile_fixture("r/routines.c", folder / "routines.so", "-shared", "-fPIC", *r_flags())
    (folder / "job.R").write_text(f"""library(parallel); seconds <- c{seconds}
work <- function(s) {{
    dyn.load("./routines.so")
    .Call("works", 0) # A process's first call loads the agent, which the script's clock would count.
    system.time(.Call("works", s), gcFirst = FALSE)[[3]]
}}
cat(unlist({workers}), file = "seconds0")""")
    report = profile(folder, RSCRIPT)
    least, most = sorted(seconds_of_rank(folder, 0))
    assert report.entry("works")["ranks"] == pytest.approx(
        {"min_s": least, "mean_s": (least + most) / 2, "max_s": most}, rel=0.05)
    assert {row["rank"] for row in report["processes"]} == {None}
    slowest = max(report["ranks"], key=lambda row: row["work_s"])["pid"]
    found = [f"worker with pid {slowest} " in finding["text"] for finding in imbalances(report)]
    assert found == [True] * (seconds[0] != seconds[1]), report.text


def test_interpreters_that_run_one_after_another_as_tools_are_no_workers(folder):
    (folder / "job.R").write_text("""for (i in 1:2) system(paste("Rscript -e 'x <- sort(runif(", i, "* 3e6))'"))""")
    report = profile(folder, RSCRIPT)
    assert len(report["processes"]) == 3 and report["ranks"] == []


def test_workers_that_take_uneven_pieces_in_turn_are_balanced(folder):
    compile_fixture("r/routines.c", folder / "routines.so", "-shared", "-fPIC", *r_flags())
    (folder / "job.R").write_text("""dyn.load("./routines.so")
x <- parallel::mclapply(c(1, rep(0.125, 8)), function(s) .Call("works", s), mc.cores = 2, mc.preschedule = FALSE)""")
    report = profile(folder, RSCRIPT)
    assert report.entry("works")["calls"] == 9 and not imbalances(report), report.text
