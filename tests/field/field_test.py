"""field_test.py [PART OF A NAME...]: runs real packages alone, under mextop and under --check, and compares.

A fourth run has the host's own profiler on beside mextop, so that both count the very same calls.
With --list, this only prints the Debian packages that it needs.
"""
import collections
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from expected import PART_OF_HOST, UNCOUNTED, UNSEEN_CALLS, reason_for
from packages import PACKAGES, Package

ROOT = Path(__file__).resolve().parents[2]
MEXTOP = os.environ.get("MEXTOP", str(ROOT / "build" / "mextop"))
FOLDER = ROOT / "build-field"
MOST_TRUNCATED = 0.01
PATIENCE_S = 900


class Run(NamedTuple):
    status: int
    results: list[str]
    seconds: float
    report: Any


def run(package: Package, name: str, options: list[str] | None, **variables: str) -> Run:
    """Runs the package in an empty folder, under mextop with these options, or alone when there are none."""
    folder = FOLDER / package.name / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    mextop = [] if options is None else [MEXTOP, "-b", "-o", "run.json", "-o", "run.mextop", *options, "--"]
    results = folder / "results"
    results.touch()
    environment = {**os.environ, "RESULTS": str(results), "PYTHONHASHSEED": "1", **variables}
    with open(folder / "log", "w") as log:
        start = time.perf_counter()
        status = subprocess.run([*mextop, *package.command], cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                                stdout=log, stderr=log, timeout=PATIENCE_S).returncode
        seconds = time.perf_counter() - start
    # Addresses and the names of temporary folders differ on each run.
    lines = re.sub(r"0x[0-9a-f]{6,}|Rtmp\w+(/\w+)?", "", results.read_text(errors="replace")).splitlines()
    return Run(status, lines, seconds, json.loads((folder / "run.json").read_text()) if mextop else None)


def changes(alone: Run, other: Run, how: str) -> list[str]:
    faults = [f"{how}, the exit status is {other.status}, not {alone.status}"] * (other.status != alone.status)
    if other.results != alone.results:
        before, after = next((pair for pair in zip(alone.results, other.results) if pair[0] != pair[1]),
                             (f"{len(alone.results)} lines", f"{len(other.results)} lines"))
        faults.append(f"{how}, a result is '{after}', not '{before}'")
    return faults


def compare_counts(package: Package, report: Any, path: Path) -> tuple[list[int], list[str]]:
    """Returns the counts that agree with those of the host's profiler, and a sentence for each that does not."""
    # Several names for one function share an entry. Python's hook gives a method's name without its class.
    shared_name: dict[tuple[str, str], str] = {}
    ours: collections.Counter[tuple[str, str]] = collections.Counter()
    for entry in report["entries"]:
        names = entry["name"].split("|")
        if package.name.startswith("python"):
            names = [name.rpartition(".")[2] for name in names]
        row = next((shared_name[entry["module"], name] for name in names if (entry["module"], name) in shared_name),
                   names[0])
        shared_name.update({(entry["module"], name): row for name in names})
        ours[entry["module"], row] += entry["calls"]
    theirs: collections.Counter[tuple[str, str]] = collections.Counter()
    for file, name, calls in (line.split("\t") for line in path.read_text().splitlines()):
        if not PART_OF_HOST.fullmatch(file) and not UNCOUNTED.fullmatch(name):
            module = os.path.basename(os.path.realpath(file))
            theirs[module, shared_name.get((module, name), name)] += int(calls)
    agreed = [calls for row, calls in theirs.items() if ours[row] == calls]
    return agreed, [f"{row[1]} of {row[0]} has {ours[row]} calls, not {calls}" for row, calls in theirs.items()
                    if ours[row] < calls or ours[row] > calls and row[1] not in UNSEEN_CALLS]


def try_package(package: Package) -> list[str]:
    """Prints the package's figures and findings, and returns its faults."""
    alone = run(package, "alone", None)
    profiled = run(package, "profiled", [])
    checked = run(package, "checked", ["--check"])
    counts = FOLDER / package.name / "counted" / "counts"
    counted = run(package, "counted", [], COUNTS=str(counts), R_DISABLE_BYTECODE="1", R_ENABLE_JIT="0")

    faults = changes(alone, profiled, "under mextop") + changes(alone, checked, "under --check")
    agreed, wrong = compare_counts(package, counted.report, counts) if counts.exists() else ([], [])
    faults += wrong
    if not alone.results or not agreed:
        faults.append("there were no results or no counts to compare")
    samples = [each.report["samples"] for each in (profiled, checked, counted)]
    truncated, in_scope = (sum(row[field] for row in samples) for field in ("truncated", "in_scope"))
    if truncated and truncated >= MOST_TRUNCATED * in_scope:
        faults.append(f"{truncated} of {in_scope} stacks are truncated")

    print(f"{package.name:20}{alone.seconds:8.1f}{profiled.seconds / alone.seconds:8.2f}"
          f"{checked.seconds / alone.seconds:9.2f}{len(alone.results):9}{len(agreed):9}{sum(agreed):10}"
          f"{in_scope:9}{truncated:11}")
    for finding in profiled.report["findings"] + checked.report["findings"]:
        reason = reason_for(package.name, finding)
        print(f"  [{finding['id']}] {finding['text']}" + (f"\n    True: {reason}" if reason else ""))
        if not reason:
            faults.append(f"the finding {finding['id']} is not in tests/field/expected.py")
    print("".join(f"  FAILED: {fault}\n" for fault in faults), end="", flush=True)
    return faults


def main() -> int:
    words = [word for word in sys.argv[1:] if word != "--list"]
    chosen = [package for package in PACKAGES if not words or any(word in package.name for word in words)]
    if not chosen:
        print(f"No package's name holds {' or '.join(words)}. They are listed in tests/field/packages.py.",
              file=sys.stderr)
        return 2
    if "--list" in sys.argv:
        print(*(package.name for package in chosen))
        return 0
    print(f"{'':28}{'slowdown':^17}{'lines of':>9}{'counts that agree':>19}{'stacks':>20}\n"
          f"{'package':20}{'alone s':>8}{'mextop':>8}{'--check':>9}{'results':>9}{'entries':>9}{'calls':>10}"
          f"{'in scope':>9}{'truncated':>11}")
    failed = [package.name for package in chosen if try_package(package)]
    print(f"{len(chosen) - len(failed)} of {len(chosen)} packages passed. The reports are in {FOLDER.name}/.")
    if failed:
        print("Failed:", *failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
