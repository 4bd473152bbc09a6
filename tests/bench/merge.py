"""This merges 100 and 1,000 recordings of a minute each, and measures the time and the memory.

Two ranks of each job really run, and are told that the job has 1,000. The other ranks are copies of them, each with its
own rank and machine.
"""
import contextlib
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmark import BUILD, HERE, OCTAVE, build_mex, verdict

SECONDS = 60
RANKS = 1000
GOAL_S = 20
GOAL_MB = 500
JOBS = {
    "denoise in Octave": [*OCTAVE, f"image = rand(60); tic; while toc < {SECONDS}, denoise(image, 3, 0.3); end"],
    "data.table, Matrix and dplyr": ["Rscript", str(HERE / "packages.R"), str(SECONDS)],
}


def record(command: list[str], folder: str) -> list[Path]:
    job = Path(tempfile.mkdtemp(dir=folder))
    ranks = [subprocess.Popen([BUILD / "mextop", "--job", job, "--", *command], cwd=folder,
                              env={**os.environ, "PMI_RANK": str(rank), "PMI_SIZE": str(RANKS)}) for rank in range(2)]
    assert [rank.wait() for rank in ranks] == [0, 0]
    return sorted(job.iterdir())


def copy_as_ranks(recordings: list[Path], count: int, job: Path) -> None:
    job.mkdir()
    for rank in range(count):
        copy = shutil.copy(recordings[rank % len(recordings)], job / f"rank{rank}.mextop")
        with contextlib.closing(sqlite3.connect(copy)) as database:
            database.executescript(f"""PRAGMA synchronous = OFF; UPDATE processes SET rank = {rank};
                UPDATE tasks SET rank = {rank}, job_size = {count}, machine = 'node{rank // 32}',
                                 started_at = started_at + {rank}""")


def measure(*arguments: str | Path) -> tuple[float, float]:
    """Returns the median time of three runs of `mextop report`, and their highest memory in MB."""
    times, peaks = [], []
    for _ in range(3):
        start = time.monotonic()
        pid = os.posix_spawn(BUILD / "mextop", ("mextop", "report", *arguments), os.environ)
        _, status, usage = os.wait4(pid, 0)
        assert status == 0
        times.append(time.monotonic() - start)
        peaks.append(usage.ru_maxrss * 1024 / 1e6)
    return statistics.median(times), max(peaks)


def calls_in(recording: Path) -> int:
    text = subprocess.check_output([BUILD / "mextop", "report", recording, "--format", "json"])
    return sum(int(entry["calls"]) for entry in json.loads(text)["entries"])


def main() -> None:
    for name, command in JOBS.items():
        with tempfile.TemporaryDirectory() as folder:
            build_mex(HERE.parents[1] / "examples" / "denoise.c", folder)
            recordings = record(command, folder)
            merged = Path(folder, "all.mextop")
            print(f"{name}: a recording has {recordings[0].stat().st_size / 1e6:.1f} MB")
            costs = {}
            for count in (RANKS // 10, RANKS):
                job = Path(folder, str(count))
                copy_as_ranks(recordings, count, job)
                costs[count] = seconds, megabytes = measure(job, "-o", merged, "-o", Path(folder, "all.txt"))
                assert calls_in(merged) == count // 2 * sum(map(calls_in, recordings))
                print(f"  {count:5} ranks: {seconds:5.2f} s, {megabytes:4.0f} MB, "
                      f"and the merge has {merged.stat().st_size / 1e6:.0f} MB")
            ratios = [more / fewer for more, fewer in zip(costs[RANKS], costs[RANKS // 10])]
            print(f"  Under {GOAL_S} s and {GOAL_MB} MB: {verdict(seconds < GOAL_S and megabytes < GOAL_MB)}")
            print(f"  Ten times the ranks take {ratios[0]:.1f}x the time and {ratios[1]:.1f}x the memory: "
                  f"{verdict(max(ratios) <= 10)}")


if __name__ == "__main__":
    main()
