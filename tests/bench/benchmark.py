"""What the benchmarks share."""
import os
import statistics
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "fixtures"
BUILD = Path(os.environ.get("MEXTOP_BUILD", HERE.parents[1] / "build"))
MEXTOP = [str(BUILD / "mextop"), "--batch", "--quiet"]
OCTAVE = ["octave-cli", "--quiet", "--norc", "--no-history", "--eval"]


def build_mex(source: Path, folder: str) -> None:
    subprocess.run(["mkoctfile", "--mex", "-D_GNU_SOURCE", f"-I{FIXTURES}", str(source)],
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
    """The Octave and R scripts in the folder that WORKLOADS names."""
    scripts = sorted(Path(os.environ["WORKLOADS"]).resolve().iterdir()) if "WORKLOADS" in os.environ else []
    hosts = {".m": OCTAVE[:-1], ".R": ["Rscript"]}
    return {script.name: [*hosts[script.suffix], str(script)] for script in scripts if script.suffix in hosts}
