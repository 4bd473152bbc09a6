"""This measures what mextop adds to Python's imports, and to a call of each binding, and how exact its lines are."""
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmark import HERE, MEXTOP, describe_ratios, numbers_printed_by, verdict

sys.path.append(str(HERE.parent / "support"))
import pythons  # noqa: E402

ROUNDS = 61
GOAL_IMPORT = 1.3
GOAL_NS = 80
SLICES, CALLS = 40, 25000
LAUNCH = [*MEXTOP, "-o", "run.json", "--"]
IMPORT = "import time; start = time.perf_counter(); import scipy, sklearn, pandas; print(time.perf_counter() - start)"
# Each binding has the statement that sets `f` and `x`, and the name of the entry that `f(x)` calls.
BINDINGS = {
    "C API": ("from plain import half as f; x = 2", "half"),
    "Cython": ("from compiled import half as f; x = 2", "half"),
    "pybind11": ("from bound import half as f; x = 2", "half"),
    "nanobind": ("from nano import half as f; x = 2", "half"),
    "f2py": ("import fortran; f = fortran.tools.twice; x = 2", "twice"),
    "ufunc": ("import numpy; f = numpy.cbrt; x = numpy.ones(1)", "cbrt"),
    "ctypes": ("import ctypes; f = ctypes.CDLL('./libforeign.so').twice; x = 2", "twice"),
}
LOOP = """import sys, time
{}
def loop(f, x):
    start = time.perf_counter()
    for _ in range({}): f(x)
    return time.perf_counter() - start
for _ in sys.stdin: print(loop(f, x), flush=True)
"""


def has(module: str) -> bool:
    return subprocess.run([pythons.PYTHON, "-c", f"import {module}"], capture_output=True).returncode == 0


def time_imports(tool: list[str], folder: str) -> tuple[float, float]:
    start = time.perf_counter()
    (statement,) = numbers_printed_by([*tool, pythons.PYTHON, "-c", IMPORT], folder)
    return statement, time.perf_counter() - start


def cost_of_imports(folder: str) -> None:
    pairs = [(time_imports([], folder), time_imports([*MEXTOP, "--"], folder)) for _ in range(ROUNDS)]
    for index, what in enumerate(["import scipy, sklearn, pandas", "the same with both programs' start and exit"]):
        ratios = [ours[index] / plain[index] for plain, ours in pairs]
        print(f"{what}: {statistics.median(plain[index] for plain, _ in pairs):.2f} s alone, and "
              f"{describe_ratios(ratios)}. At most {GOAL_IMPORT}x: {verdict(statistics.median(ratios) <= GOAL_IMPORT)}")


def time_calls(setup: str, entry: str, folder: str) -> tuple[float, float]:
    """Two interpreters take turns on one CPU, so that a drifting machine slows both alike. Sampling is off, since
    it takes a share of all time, in calls or not. Returns the ns of a call alone, and the ns that counting adds."""
    command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), pythons.PYTHON, "-c", LOOP.format(setup, CALLS)]
    hosts = [subprocess.Popen(start, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
             for start in (command, [*MEXTOP, "-F", "0", "-o", "run.json", "--", *command])]
    times: list[list[float]] = [[], []]
    for _ in range(SLICES):
        for side, host in zip(times, hosts):
            assert host.stdin and host.stdout
            host.stdin.write(b"\n")
            side.append(1e9 * float(host.stdout.readline()) / CALLS)
    for host in hosts:
        host.communicate()
    entries = json.loads(Path(folder, "run.json").read_text())["entries"]
    assert [row["calls"] for row in entries if row["name"] == entry] == [SLICES * CALLS]
    return statistics.median(times[0]), statistics.median(ours - plain for plain, ours in zip(*times))


def cost_of_calls(folder: str) -> None:
    print(f"{'ns for a call':16}{'alone':>6}{'added':>7}   range of 7 rounds")
    for name, (setup, entry) in BINDINGS.items():
        if name == "nanobind" and not has(name):
            print(f"{name:16}skipped, since {pythons.PYTHON} lacks it")
            continue
        alone, added = zip(*(time_calls(setup, entry, folder) for _ in range(7)))
        print(f"{name:16}{statistics.median(alone):6.0f}{statistics.median(added):7.0f}   {min(added):.0f} to "
              f"{max(added):.0f}. At most {GOAL_NS}: {verdict(statistics.median(added) <= GOAL_NS)}", flush=True)


def line_errors(folder: str) -> list[float]:
    output = subprocess.check_output([*LAUNCH, pythons.PYTHON, "timed.py", "0.2"], cwd=folder, text=True)
    rows = json.loads(Path(folder, "run.json").read_text())["script"]
    totals = {row["line"]: row["total_s"] for row in rows if row["file"] == "timed.py"}
    return [100 * abs(totals[pythons.line_in("timed.py", mark)] / float(seconds) - 1)
            for mark, seconds in map(str.split, output.splitlines())]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        builders = [pythons.build_plain, pythons.build_compiled, pythons.build_bound, pythons.build_fortran,
                    pythons.build_foreign, pythons.copy_scripts, *[pythons.build_nano] * has("nanobind")]
        for build in builders:
            build(Path(folder))
        if has("sklearn, pandas"):
            cost_of_imports(folder)
        else:
            print(f"The imports are skipped, since {pythons.PYTHON} lacks sklearn or pandas.")
        cost_of_calls(folder)
        errors = [error for _ in range(5) for error in line_errors(folder)]
        print(f"Error of a line's time, in percent: median {statistics.median(errors):.1f}, "
              f"worst {max(errors):.1f} of {len(errors)}")


if __name__ == "__main__":
    main()
