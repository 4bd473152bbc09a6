"""This measures what each finding's advice gains on its fixture, with no profiler running."""
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmark import HERE, describe_ratios

sys.path.append(str(HERE.parent / "support"))
from advice import CASES, Job, build_cases  # noqa: E402

ROUNDS = 7
CLOCK_STEP = 0.001


def seconds_of(job: Job, folder: str) -> float:
    output = subprocess.check_output(job.command, cwd=folder, env=job.environment(), text=True,
                                     stderr=subprocess.DEVNULL)
    return max(float(output.split()[-1]), CLOCK_STEP)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        build_cases(Path(folder))
        print("Time before the advice is followed, over the time after")
        for name, case in CASES.items():
            ratios = [seconds_of(case.sick, folder) / seconds_of(case.mended, folder) for _ in range(ROUNDS)]
            print(f"  {case.finding}, {name}: {describe_ratios(ratios)}", flush=True)


if __name__ == "__main__":
    main()
