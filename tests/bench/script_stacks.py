"""This measures how exact the times of script lines are, and what reading the script stack costs the host."""
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmark import HERE, MEXTOP, OCTAVE

sys.path.append(str(HERE.parent / "support"))
from scripted import build_scripts, line_of  # noqa: E402

ROUNDS = 5
TIMED = {"Octave": ("timed.m", [*OCTAVE[:-1], "timed.m"]),
         "Rscript": ("timed.R", ["Rscript", "timed.R"]),
         "R with source references": ("timed.R", ["Rscript", "-e", "source('timed.R', keep.source = TRUE)"])}
BUSY = {"an Octave loop": [*OCTAVE, "s = 0; tic; while toc < 3, s += sin(s); end"],
        "Octave's fminsearch": [*OCTAVE, "tic; while toc < 3, fminsearch(@(p) sumsq(p - [1, 2]), [0, 0]); end"],
        "an R loop": ["Rscript", "-e", "s <- 0; for (i in 1:1e8) s <- s + i / 2"],
        "R's lm": ["Rscript", "-e", "for (i in 1:8000) lm(mpg ~ wt, mtcars)"],
        "dplyr's summarise": ["Rscript", "-e", "library(dplyr); for (i in 1:1000) "
                                               "summarise(group_by(mtcars, cyl), m = mean(mpg))"]}


def profile(command: list[str], folder: str) -> tuple[str, Any]:
    output = subprocess.check_output([*MEXTOP, "-o", "run.json", "--", *command], cwd=folder, text=True,
                                     stderr=subprocess.DEVNULL)
    return output, json.loads(Path(folder, "run.json").read_text())


def line_errors(script: str, command: list[str], folder: str) -> list[float]:
    """The script prints a mark and a time for each line that it has timed."""
    output, report = profile(command, folder)
    totals = {row["line"]: row["total_s"] for row in report["script"] if row["file"] == script}
    return [100 * abs(totals[line_of(script, mark)] / float(seconds) - 1)
            for mark, seconds in map(str.split, output.splitlines())]


def cost(command: list[str], folder: str) -> tuple[float, float]:
    report = profile(command, folder)[1]
    paused = max(thread["paused_s"] for thread in report["threads"])
    return report["samples"]["taken"] / report["wall_s"], 100 * paused / report["wall_s"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        build_scripts(Path(folder))
        print("Error of a line's time against the script's own clock, in percent")
        for name, (script, command) in TIMED.items():
            errors = [error for _ in range(ROUNDS) for error in line_errors(script, command, folder)]
            print(f"  {name:26} median {statistics.median(errors):.1f}, worst {max(errors):.1f} of {len(errors)}")
        print("Samples a second, and percentage of the time in which mextop worked on the stopped thread")
        for name, command in BUSY.items():
            rates, pauses = zip(*(cost(command, folder) for _ in range(ROUNDS)))
            print(f"  {name:26} {statistics.median(rates):4.0f} {statistics.median(pauses):4.1f} "
                  f"({min(pauses):.1f} to {max(pauses):.1f})", flush=True)


if __name__ == "__main__":
    main()
