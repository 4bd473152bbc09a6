"""This measures what --heap costs whole scripts and a MEX file that allocates a million times a second.

On the MEX file, it is compared with heaptrack.
"""
import statistics
import tempfile

from benchmark import (FIXTURES, MEXTOP, OCTAVE, build_mex, describe_ratios, numbers_printed_by, seconds_for, verdict,
                       workloads)

ROUNDS = 15
PAIRS = 500000
GOAL_SLOWDOWN = 1.5
TOOLS: dict[str, list[str]] = {"nothing": [], "mextop --heap": [*MEXTOP, "--heap", "--"], "heaptrack": ["heaptrack"]}
INTERPRETED = "churns(1, 0, 0); s = 0; for i = 1:200000, s += numel(sprintf('%d', i)); end"


def time_churning(tool: list[str], work: int, folder: str) -> float:
    script = f"churns(1, 0, 0); tic; churns({PAIRS}, {work}, 0); t = toc; dlmwrite('seconds', t)"
    seconds_for([*tool, *OCTAVE, script], folder)
    return numbers_printed_by(["cat", "seconds"], folder)[0]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        build_mex(FIXTURES / "heap" / "churns.c", folder)
        work = round(1000 * PAIRS / 1e6 / min(time_churning([], 1000, folder) for _ in range(3)))
        rounds = [[time_churning(tool, work, folder) for tool in TOOLS.values()] for _ in range(ROUNDS)]
        print(f"{PAIRS / statistics.median(one[0] for one in rounds):,.0f} malloc and free pairs a second")
        ours, theirs = ([one[side] / one[0] for one in rounds] for side in (1, 2))
        print(f"  mextop --heap {describe_ratios(ours)}\n  heaptrack     {describe_ratios(theirs)}")
        met = statistics.median(ours) <= min(GOAL_SLOWDOWN, statistics.median(theirs))
        print(f"At most {GOAL_SLOWDOWN}x, and faster than heaptrack: {verdict(met)}")
        for name, command in {"a loop of interpreted code": [*OCTAVE, INTERPRETED], **workloads()}.items():
            ratios = [seconds_for([*TOOLS["mextop --heap"], *command], folder) / seconds_for(command, folder)
                      for _ in range(ROUNDS)]
            print(f"{name}, with start-up: {describe_ratios(ratios)}")


if __name__ == "__main__":
    main()
