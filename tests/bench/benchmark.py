"""What the benchmarks share."""
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("MEXTOP_BUILD", HERE.parents[1] / "build"))
MEXTOP = [str(BUILD / "mextop"), "--batch", "--quiet"]
OCTAVE = ["octave-cli", "--quiet", "--norc", "--no-history", "--eval"]


def build_mex(source: Path, folder: str) -> None:
    subprocess.run(["mkoctfile", "--mex", "-D_GNU_SOURCE", f"-I{HERE.parent / 'fixtures'}", str(source)],
                   cwd=folder, check=True)


def numbers_printed_by(command: list[str], folder: str) -> list[float]:
    output = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [float(word) for word in output.split()]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
