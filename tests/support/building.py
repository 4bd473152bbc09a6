"""These helpers compile the fixtures."""
import functools
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran", ".S": "gcc"}


@functools.cache
def octave_flags():
    return subprocess.check_output(["mkoctfile", "-p", "INCFLAGS"], text=True).split()


@functools.cache
def octave_release():
    return int(re.search(r"octave-(\d+)\.\d", octave_flags()[0])[1])


@functools.cache
def r_flags():
    return subprocess.check_output(["R", "CMD", "config", "--cppflags"], text=True).split()


def compile_fixture(source, output, *flags, compiler=None):
    source = FIXTURES / source
    command = [compiler or COMPILERS[source.suffix], "-g", "-O2", "-D_GNU_SOURCE", f"-I{FIXTURES}"]
    subprocess.run([*command, source, "-o", output, *flags], check=True, cwd=Path(output).parent)
    return output


def build_mex(folder, source, *flags, name=None, compiler=None):
    output = folder / f"{name or Path(source).stem}.mex"
    source = Path("mex") / source
    flags += (FIXTURES / "mex/api_version.c",) * (octave_release() >= 10)
    return compile_fixture(source, output, "-shared", "-fPIC", *octave_flags(), *flags, compiler=compiler)


def build_program(folder, source, *flags):
    return compile_fixture(Path("programs") / source, folder / Path(source).stem, "-pthread", *flags)


def marked_line(source, mark):
    """Returns the number of the line whose comment says `line: MARK`."""
    lines = (FIXTURES / "mex" / source).resolve().read_text().splitlines()
    (number,) = [i for i, text in enumerate(lines, 1) if f"line: {mark}" in text]
    return number


def build_hazard(folder, name, module="callback.c", *module_flags, host_flags=()):
    """Builds a host from fixtures/hazards, and the module that it loads."""
    build_mex(folder, module, *module_flags, name="callback")
    return compile_fixture(Path("hazards") / f"{name}.c", folder / name, "-pthread", "-ldl", "-lm", *host_flags)
