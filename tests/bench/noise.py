"""This counts how often `diff` takes noise for a change, and how often it misses a real change."""
import json
import subprocess
import tempfile

from benchmark import HERE, MEXTOP, OCTAVE, build_mex, seconds_for, verdict, workloads

PAIRS = 10
MOST_FALSE = 0.05


def changes_between(before: list[str], after: list[str], folder: str) -> list[bool]:
    """Says for each entry whether it is called changed."""
    for name, command in ("before.mextop", before), ("after.mextop", after):
        seconds_for([*MEXTOP, "-o", name, "--", *command], folder)
    diff = subprocess.check_output([MEXTOP[0], "diff", "before.mextop", "after.mextop", "--format=json"], cwd=folder)
    return [not entry["within_noise"] for entry in json.loads(diff)["entries"]]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        build_mex(HERE / "crowd.c", folder, "-fopenmp")
        turns = int(2e9 / seconds_for([*OCTAVE, "crowd('work', 2e9)"], folder) / 10)
        usual, more = ([*OCTAVE, f"for i = 1:10, crowd('work', {amount}); end"] for amount in (turns, turns * 1.2))
        verdicts = []
        for name, command in {"an entry of a second": usual, **workloads()}.items():
            changed = [entry for _ in range(PAIRS) for entry in changes_between(command, command, folder)]
            print(f"{name}, {PAIRS} pairs of identical runs: {sum(changed)} of {len(changed)} entries called changed",
                  flush=True)
            verdicts += changed
        print(f"Under {MOST_FALSE:.0%} in all: {verdict(sum(verdicts) < MOST_FALSE * len(verdicts))}")
        found = sum(changes_between(usual, more, folder)[0] for _ in range(PAIRS))
        print(f"20% more work in an entry of a second: found in {found} of {PAIRS} pairs: {verdict(found == PAIRS)}")


if __name__ == "__main__":
    main()
