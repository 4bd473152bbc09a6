"""The benchmarks share these helpers for running commands and showing results."""
import contextlib
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "fixtures"
BUILD = Path(os.environ.get("MEXTOP_BUILD", HERE.parents[1] / "build"))
MEXTOP = [str(BUILD / "mextop"), "--batch", "--quiet"]
OCTAVE = ["octave-cli", "--quiet", "--norc", "--no-history", "--eval"]


def build_mex(source: Path, folder: str, *flags: str) -> None:
    subprocess.run(["mkoctfile", "--mex", "-D_GNU_SOURCE", f"-I{FIXTURES}", str(source), *flags],
                   cwd=folder, check=True)


def numbers_printed_by(command: list[str], folder: str) -> list[float]:
    output = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [float(word) for word in output.split()]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def seconds_for(command: list[str], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def describe_ratios(ratios: list[float]) -> str:
    low, middle, high = statistics.quantiles(ratios, method="inclusive")
    return f"{middle:.3f}x (quartiles {low:.3f} and {high:.3f} of {len(ratios)})"


def workloads() -> dict[str, list[str]]:
    """Returns the commands for the Octave and R scripts in the folder that WORKLOADS names."""
    scripts = sorted(Path(os.environ["WORKLOADS"]).resolve().iterdir()) if "WORKLOADS" in os.environ else []
    hosts = {".m": OCTAVE[:-1], ".R": ["Rscript"]}
    return {script.name: [*hosts[script.suffix], str(script)] for script in scripts if script.suffix in hosts}


def build_crowd(folder: str) -> None:
    build_mex(HERE / "crowd.c", folder, "-fopenmp")
    subprocess.run(["g++", "-shared", "-fPIC", "-s", f"-I{FIXTURES}", FIXTURES / "programs" / "sums.cpp",
                    "-o", "filler"], cwd=folder, check=True)
    for number in range(800):
        shutil.copy(Path(folder, "filler"), Path(folder, f"libfiller{number}.so"))


def family_of(pid: int) -> list[int]:
    """Returns the ids of the process and of its living descendants."""
    family = [pid]
    for member in family:
        with contextlib.suppress(OSError):
            for thread in sorted(os.listdir(f"/proc/{member}/task"), key=int)[:2]:
                family += map(int, Path(f"/proc/{member}/task/{thread}/children").read_text().split())
    return family


def status_of(pid: int) -> dict[str, str]:
    with contextlib.suppress(OSError):
        return {name: value.strip() for name, _, value in
                (line.partition(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())}
    return {}


def megabytes(pid: int, field: str) -> float:
    return int(status_of(pid).get(field, "0").split()[0]) * 1024 / 1e6


def own_processes(pid: int) -> list[int]:
    return [member for member in family_of(pid) if status_of(member).get("Name", "").startswith("mextop")]
