"""scripts/test-slurm runs these on a real Slurm that has two nodes. Each prints its job's report."""
import shlex
import subprocess

from building import build_mex
from jobs import MPI_SETTINGS, build_ranks, calls_by_rank, imbalances, merged, write_mpi_script
from running import MEXTOP, OCTAVE


def submit(folder, script, *options):
    """Runs a batch script to its end, and returns the report on its folder of recordings."""
    (folder / "job.sh").write_text(f"#!/bin/sh\n{script}\n")
    subprocess.run(["sbatch", "--wait", "--output=job.log", *options, "job.sh"], cwd=folder, timeout=300)
    report = merged(folder, "prof")
    print(report.text)
    return report


def task(*command):
    return shlex.join([MEXTOP, "--job", "prof", "--", *command])


def octave(script):
    return task(*OCTAVE, "--eval", script)


def places(report):
    return {(row["rank"], row["machine"]) for row in report["processes"]}


def test_a_step(folder):
    build_mex(folder, "busy.c")
    script = "for i = 1:5 + 30 * str2num(getenv('SLURM_PROCID')), busy(0.05); end"
    report = submit(folder, "srun " + octave(script), "--nodes=2", "--ntasks=2")
    assert calls_by_rank(report) == {0: 5, 1: 35} and places(report) == {(0, "node1"), (1, "node2")}
    assert "rank 1 (on node2) works" in imbalances(report)[0]["text"]


def test_an_array(folder):
    build_mex(folder, "busy.c")
    script = "for i = 1:str2num(getenv('SLURM_ARRAY_TASK_ID')), busy(0.05); end"
    report = submit(folder, octave(script), "--array=2-8:3")
    assert calls_by_rank(report) == {2: 2, 5: 5, 8: 8} and report["exit"] == {"code": 0}
    assert len({row["job"] for row in report["tasks"]}) == 1 and report.stdout == ""


def test_mpirun_in_a_batch_script(folder):
    build_ranks(folder)
    write_mpi_script(folder, '.Call("first_phase", 0.01), .Call("exchange")')
    variables = ",".join(f"{name}={value}" for name, value in MPI_SETTINGS.items() if "," not in value)
    report = submit(folder, "mpirun.openmpi --mca btl self,vader " + task("Rscript", "job.R"),
                    "--nodes=1", "--ntasks=2", f"--export=ALL,{variables}")
    assert calls_by_rank(report) == {0: 22, 1: 22} and report.stdout == ""


def test_a_time_limit_after_a_warning(folder):
    """Both hosts note the warning and work on. Rank 1 ignores SIGTERM too, so it lasts until SIGKILL."""
    build_mex(folder, "outlast.c")
    report = submit(folder, "srun " + octave("while true, outlast(); end"), "--nodes=2", "--ntasks=2", "--time=1",
                    "--signal=USR1@20")
    assert "DUE TO TIME LIMIT" in (folder / "job.log").read_text()
    assert places(report) == {(0, "node1"), (1, "node2")}
    for rank, counted in calls_by_rank(report).items():
        begun, warnings = map(int, (folder / f"progress{rank}").read_text().split())
        print(f"Rank {rank} was warned {warnings} time and began {begun} calls of 0.1 s. The profile has {counted}.")
        # SIGKILL follows SIGTERM at once if srun sends it, and otherwise after five seconds.
        assert warnings == 1 and -1 <= begun - counted <= 55
