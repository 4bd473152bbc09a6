"""This runs mextop and other profilers in turns. callgrind is so slow that it gets one round.

CASES may name a part of each case to run, such as "Python", and TOOLS the tools to run, such as "mextop perf".
Under `taskset -c 0`, the host and its profiler share one core.
"""
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmark import FIXTURES, MEXTOP, OCTAVE, build_crowd, family_of, megabytes, workloads

ROUNDS = 5
LONG = "for i = 1:30, crowd('work', 5e7); end"
CASES = {
    "long calls": LONG,
    "tiny calls": "for i = 1:1000000, crowd('work', 1); end",
    "OpenMP": "for i = 1:30, crowd('openmp', 5e7); end",
    "200 idle threads": f"crowd('idle', 200); {LONG}",
    "64 busy threads": "crowd('busy', 4.5e7)",
    "800 libraries": f"crowd('libraries', 800); {LONG}",
}


class Tool(NamedTuple):
    record: list[str]
    answer: str  # This shell command prints the hottest functions.


TOOLS = {
    "mextop": Tool([*MEXTOP, "-o", "out/run.mextop", "--"], f"'{MEXTOP[0]}' report out/run.mextop"),
    "perf": Tool(["perf", "record", "-q", "-N", "-F", "500", "--call-graph", "dwarf", "-o", "out/perf.data", "--"],
                 "perf report -i out/perf.data --stdio --no-inline"),
    # LD_PRELOAD would reach the host's children, where the timer outlives an exec and kills them.
    "gperftools": Tool(["env", "CPUPROFILE=out/cpu", "CPUPROFILE_FREQUENCY=500",
                        "/lib64/ld-linux-x86-64.so.2", "--preload", "libprofiler.so.0"],
                       'google-pprof --text "$HOST" "out/$(ls -S out | head -n 1)"'),
    "uftrace": Tool(["uftrace", "record", "--force", "--no-libcall", "-P", ".@crowd.mex", "-d", "out/trace"],
                    "uftrace report --no-pager -d out/trace"),
    "callgrind": Tool(["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=out/%p"],
                      'callgrind_annotate --auto=no "out/$(ls -S out | head -n 1)"'),
}
if "OTHER_MEXTOP" in os.environ:
    TOOLS["other"] = Tool([os.environ["OTHER_MEXTOP"], *TOOLS["mextop"].record[1:]], TOOLS["mextop"].answer)

# py-spy keeps its own rate of 100 Hz, since at 500 the host hardly runs. It often ends with an error of its own after
# it has written its file.
PY_SPY = 'py-spy record --native --format raw -o out/stacks -- "$@"; test -s out/stacks'
PYTHON_TOOLS = {"mextop": TOOLS["mextop"], "perf": TOOLS["perf"],
                "py-spy": Tool(["sh", "-c", PY_SPY, "sh"], "awk '{ print $NF, $0 }' out/stacks | sort -nr | head")}
PYTHON_CASES = {
    "Python, science.py": [str(FIXTURES / "python/science.py"), "12000"],
    "Python, long calls": ["-c", "import numpy\nx = numpy.arange(5e6)\nfor _ in range(40): numpy.sin(x)"],
    "Python, tiny calls": ["-c", "import numpy\nx = numpy.ones(9)\nfor _ in range(1500000): numpy.sin(x).sum()"],
    "Python, a loop": ["-c", "s = 0\nfor i in range(40000000): s += i % 7"],
}

# Rprof samples at 100 Hz, since the kernel's timer for CPU time does not reach 500.
RPROF = 'utils::Rprof("out/Rprof.out", interval = 0.01, gc.profiling = TRUE); .Last <- function() utils::Rprof(NULL)'
R_TOOLS = {"mextop": TOOLS["mextop"], "perf": TOOLS["perf"],
           "Rprof": Tool(["env", "R_PROFILE_USER=rprof.R"], "Rscript -e 'summaryRprof(\"out/Rprof.out\")$by.self'")}
R_CASES = {
    "R, a loop": "s <- 0; for (i in 1:1.2e8) s <- s + i / 2",
    "R, lm": "for (i in 1:7000) lm(mpg ~ wt, mtcars)",
    "R, dplyr": "library(dplyr); for (i in 1:800) summarise(group_by(mtcars, cyl), m = mean(mpg))",
    "R, Matrix": "library(Matrix); set.seed(1); a <- crossprod(rsparsematrix(1500, 1500, 0.005)) + Diagonal(1500)\n"
                 "for (i in 1:6) solve(a * i, runif(1500))",
}


class Run(NamedTuple):
    wall_s: float
    cpu_s: float
    memory_mb: float
    output_mb: float
    works: bool


def measure(command: list[str], folder: str) -> Run:
    output = Path(folder, "out")
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    before, start, memory = os.times(), time.perf_counter(), 0.0
    process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL)
    for tick in range(10**9):
        if process.poll() is not None:
            break
        if tick % 40 == 20:
            memory = max(memory, sum(megabytes(pid, "VmRSS") for pid in family_of(process.pid)))
        time.sleep(0.005)
    wall, after = time.perf_counter() - start, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    size = sum(file.stat().st_size for file in output.rglob("*") if file.is_file())
    return Run(wall, cpu, memory, size / 1e6, process.returncode == 0)


def without_launcher(command: list[str]) -> tuple[list[str], list[str]]:
    """Returns a prefix that sets up the host's environment, and a command for its real binary, which the peers need."""
    if command[0] != "Rscript":
        return [], [shutil.which(command[0]) or command[0], *command[1:]]
    home = subprocess.run(["R", "RHOME"], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    return ["R", "CMD", "env"], [f"{home}/bin/exec/R", "--no-echo", "--no-restore", f"--file={command[1]}"]


def time_answer(tool: Tool, host: str, folder: str) -> str:
    start = time.perf_counter()
    done = subprocess.run(tool.answer, shell=True, cwd=folder, capture_output=True, env={**os.environ, "HOST": host})
    return f"{time.perf_counter() - start:.2f}" if done.returncode == 0 and done.stdout else "none"


def compare(case: str, command: list[str], tools: dict[str, Tool], folder: str) -> None:
    tools = {name: tool for name, tool in tools.items() if name in os.environ.get("TOOLS", name).split()}
    plain: list[Run] = []
    runs: dict[str, list[Run]] = {name: [] for name in tools}
    answers = {}
    setup, host = without_launcher(command)
    for number in range(ROUNDS):
        plain.append(measure([*setup, *host], folder))
        for name, tool in tools.items():
            if number == 0 or name != "callgrind":
                runs[name].append(measure([*setup, *tool.record, *host], folder))
            if number == 0:
                answers[name] = time_answer(tool, host[0], folder)
    print(f"{case}: {statistics.median(run.wall_s for run in plain):.2f} s alone")
    for name, rounds in runs.items():
        if not all(run.works for run in rounds):
            print(f"  {name:12}failed")
            continue
        ratios = [run.wall_s / base.wall_s for run, base in zip(rounds, plain)]
        cpu = statistics.median(run.cpu_s - base.cpu_s for run, base in zip(rounds, plain))
        memory = statistics.median(run.memory_mb - base.memory_mb for run, base in zip(rounds, plain))
        print(f"  {name:12}{statistics.median(ratios):9.2f}{min(ratios):7.2f} to{max(ratios):6.2f}{cpu:10.2f}"
              f"{memory:10.0f}{rounds[0].output_mb:11.2f}{answers[name]:>10}", flush=True)


def main() -> None:
    print(f"{len(os.sched_getaffinity(0))} CPUs{'':8}{'slowdown':>9}{'range':>16}{'+CPU s':>10}{'+RSS MB':>10}"
          f"{'output MB':>11}{'answer s':>10}")
    with tempfile.TemporaryDirectory() as folder:
        build_crowd(folder)
        Path(folder, "rprof.R").write_text(RPROF + "\n")
        cases = {case: ([*OCTAVE, script], TOOLS) for case, script in CASES.items()}
        # uftrace is told to trace only the benchmark's own MEX file.
        cases |= {case: (command, {name: tool for name, tool in TOOLS.items() if name != "uftrace"})
                  for case, command in workloads().items()}
        cases |= {case: (["/usr/bin/python3", *words], PYTHON_TOOLS) for case, words in PYTHON_CASES.items()}
        for number, (case, script) in enumerate(R_CASES.items()):
            Path(folder, f"{number}.R").write_text(script + "\n")
            cases[case] = ["Rscript", f"{number}.R"], R_TOOLS
        for case, (command, tools) in cases.items():
            if os.environ.get("CASES", "") in case:
                compare(case, command, tools, folder)


if __name__ == "__main__":
    main()
