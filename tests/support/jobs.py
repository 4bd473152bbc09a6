"""These helpers build and read the profiles of parallel jobs."""
import json
import os
import subprocess

from building import compile_fixture, r_flags
from running import PATIENCE, Report, run_mextop

# The launchers keep to shared memory and the loopback, and run for root and on a machine with few cores.
MPI_SETTINGS = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_btl": "self,vader",
                "OMPI_MCA_pml": "ob1", "OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_rmaps_base_oversubscribe": "1",
                "UCX_TLS": "self,sm", "HYDRA_IFACE": "lo"}


def build_ranks(folder, mpi="openmpi"):
    compile_fixture("r/ranks.c", folder / "ranks.so", "-shared", "-fPIC", *r_flags(), compiler=f"mpicc.{mpi}")


def write_mpi_script(folder, step, steps=10):
    """Each rank runs the step, which may use `rank`, and writes the seconds that it gives to a file of its own."""
    (folder / "job.R").write_text(f"""dyn.load("./ranks.so")
rank <- .Call("join")
seconds <- rowSums(sapply(1:{steps}, function(i) c({step}, 0)))
invisible(.Call("leave"))
cat(seconds, file = paste0("seconds", rank))
""")


def seconds_of_rank(folder, rank):
    return [float(word) for word in (folder / f"seconds{rank}").read_text().split()]


def run_launcher(folder, *command, **variables):
    done = subprocess.run(list(map(str, command)), cwd=folder, env={**os.environ, **MPI_SETTINGS, **variables},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done


def merged(folder, *recordings):
    """The report's `text` is the text report, and its `stdout` what mextop said beside writing the files."""
    done = run_mextop("report", *recordings, "-o", "merged.json", "-o", "merged.txt", cwd=folder)
    assert done.returncode == 0, done.stderr
    return Report(folder / "merged.json", 0, done.stderr, (folder / "merged.txt").read_text())


def calls_by_rank(report):
    return {row["rank"]: row["calls"] for row in report["processes"]}


def imbalances(report):
    return [finding for finding in report["findings"] if finding["id"] == "imbalance"]


def calls_so_far(folder, job):
    done = run_mextop("report", job, "--format", "json", cwd=folder)
    return calls_by_rank(json.loads(done.stdout)) if done.returncode == 0 else {}
