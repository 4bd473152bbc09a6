"""This holds mextop's shares against a MEX file that enters the kernel often, and times itself."""
import itertools
import json
import os
import sys
import tempfile
from pathlib import Path

from benchmark import FIXTURES, MEXTOP, OCTAVE, build_mex, numbers_printed_by, verdict

SECONDS = 8
GOAL_POINTS = 3
FIRST, *_, LAST = (["taskset", "-c", str(cpu)] for cpu in sorted(os.sched_getaffinity(0)))
# Each has what goes before mextop, what goes before the host, and the number of busy threads.
PLACES: dict[str, tuple[list[str], list[str], int]] = {
    "other core": (LAST, FIRST, 1), "same core": (FIRST, [], 1), "unpinned": ([], [], 1), "two threads": ([], [], 2)}
KINDS = ["system call", "page fault"]


def shares_of_entering(kind: int, microseconds: int, place: str, folder: str) -> tuple[float, float]:
    """Returns the percentage by the MEX file's own clock, and by mextop's samples."""
    before_mextop, before_host, threads = PLACES[place]
    script = f"disp(kernel_exits({kind}, {microseconds}, {SECONDS}, {threads}))"
    computing, entering = numbers_printed_by(
        [*before_mextop, *MEXTOP, "-F", "500", "-o", "report.json", "--", *before_host, *OCTAVE, script], folder)
    sampled = {row["name"]: row["total_s"] for row in json.loads(Path(folder, "report.json").read_text())["functions"]}
    return (100 * entering / (computing + entering),
            100 * sampled.get("enter", 0) / (sampled["compute"] + sampled.get("enter", 0)))


def main() -> None:
    worst = 0.0
    print(f"{'truth and mextop, %':26}" + "".join(f"{place:>16}" for place in PLACES))
    with tempfile.TemporaryDirectory() as folder:
        build_mex(FIXTURES / "mex" / "kernel_exits.c", folder)
        for kind, microseconds in itertools.product(range(len(KINDS)), (1, 10, 100)):
            pairs = [shares_of_entering(kind, microseconds, place, folder) for place in PLACES]
            worst = max(worst, *(abs(truth - ours) for truth, ours in pairs))
            print(f"{f'{KINDS[kind]} every {microseconds} us':26}"
                  + "".join(f"{truth:10.1f}{ours:6.1f}" for truth, ours in pairs))
            sys.stdout.flush()
    print(f"Largest error: {worst:.1f} points. At most {GOAL_POINTS}: {verdict(worst <= GOAL_POINTS)}")


if __name__ == "__main__":
    main()
