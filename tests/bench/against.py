"""This compares the cost of a call and the pause of a sample in this build and in the one that OTHER_MEXTOP names."""
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial

from benchmark import HERE, MEXTOP, build_mex, describe_ratios, numbers_printed_by
from calls import build_call_loop, counted_by_mextop
from pause import pauses_under

# The pause varies by a sixth from one process to the next, so many short rounds tell more than a few long ones.
ROUNDS = 151
SECONDS = 0.5
CALLS = 2000000


def call_cost(folder: str, options: list[str], mextop: list[str]) -> float:
    loop = ["./call_loop", str(CALLS)]
    (plain,) = numbers_printed_by(loop, folder)
    (counted,) = numbers_printed_by([*mextop, *options, "-o", "report.json", "--", *loop], folder)
    assert counted_by_mextop(folder) == CALLS + 1
    return counted - plain


def pause(folder: str, mextop: list[str]) -> float:
    return statistics.median(pauses_under([*mextop, "--"], folder, SECONDS))


def compare(title: str, measure: Callable[[list[str]], float], builds: list[list[str]]) -> None:
    """The builds take turns at going first, so that a drifting machine favours neither."""
    results: list[list[float]] = [[], []]
    for number in range(ROUNDS):
        for side in (number % 2, 1 - number % 2):
            results[side].append(measure(builds[side]))
    this, other = results
    ratios = [ours / theirs for ours, theirs in zip(this, other)]
    print(f"{title:32}{statistics.median(this):8.1f}{statistics.median(other):8.1f}   {describe_ratios(ratios)}")


def main() -> None:
    if "OTHER_MEXTOP" not in os.environ:
        sys.exit("Set OTHER_MEXTOP to the mextop program that this build is to be compared with.")
    builds = [MEXTOP, [os.path.abspath(os.environ["OTHER_MEXTOP"]), *MEXTOP[1:]]]
    print(f"{'median':32}{'this':>8}{'other':>8}   this / other")
    with tempfile.TemporaryDirectory() as folder:
        build_call_loop(folder)
        build_mex(HERE / "gaps.c", folder)
        compare("added to a call, ns", partial(call_cost, folder, []), builds)
        compare("the same with --heap, ns", partial(call_cost, folder, ["--heap"]), builds)
        compare("pause of a sample, us", partial(pause, folder), builds)


if __name__ == "__main__":
    main()
