"""This records a busy thread for ten minutes at the default rate.

It measures mextop's memory, the recording's size, and the time to open it.
"""
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmark import BUILD, HERE, MEXTOP, OCTAVE, build_mex, megabytes, own_processes, verdict

SECONDS = 600
GOAL_MB = 10
GOAL_S = 1


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        build_mex(HERE.parents[1] / "examples" / "denoise.c", folder)
        recording = Path(folder) / "long.mextop"
        script = f"image = rand(60); tic; while toc < {SECONDS}, denoise(image, 3, 0.3); end"
        run = subprocess.Popen([*MEXTOP, "-o", str(recording), "--", *OCTAVE, script], cwd=folder)
        memory = []
        for _ in range(10):
            time.sleep(SECONDS / 10 - 0.2)
            memory.append(f"{sum(megabytes(pid, 'VmRSS') for pid in own_processes(run.pid)):.1f}")
        assert run.wait() == 0
        times = []
        for _ in range(5):
            start = time.monotonic()
            report = subprocess.check_output([BUILD / "mextop", "report", recording], text=True)
            times.append(time.monotonic() - start)
        size, opening = recording.stat().st_size / 1e6, statistics.median(times)
    print("\n".join(report.splitlines()[1:8]))
    print("mextop's memory after each minute, in MB:", *memory)
    print(f"{size:.1f} MB. Under {GOAL_MB}: {verdict(size < GOAL_MB)}")
    print(f"Opened and reported in {opening:.3f} s. Under {GOAL_S}: {verdict(opening < GOAL_S)}")


if __name__ == "__main__":
    main()
