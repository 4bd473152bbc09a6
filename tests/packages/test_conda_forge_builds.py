"""scripts/test-packages runs these, on the conda package that it has installed and on the portable tarball."""
import os
import re
import shlex
import shutil
import subprocess

import pytest
from building import FIXTURES, ROOT, build_mex, compile_fixture, r_flags
from running import OCTAVE, profile, run_mextop
from terminal import Terminal

ENVIRONMENT = ROOT / "build-conda/environment"
OLD_GLIBC = ROOT / "build-portable/tools/x86_64-conda-linux-gnu/sysroot/lib64"
DEMO = [*OCTAVE, "denoise_demo.m"]
HYPOT = "import numpy\nfor _ in range(60): numpy.hypot(numpy.ones(100000), 2)"


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    (tarball,) = ROOT.glob("build-portable/*.tar.gz")
    folder = tmp_path_factory.mktemp("portable")
    subprocess.run(["tar", "xf", tarball], cwd=folder, check=True)
    return next(folder.iterdir()).rename(folder / "moved à côté")


@pytest.fixture(params=["conda", "portable"])
def prefix(request):
    return ENVIRONMENT if request.param == "conda" else request.getfixturevalue("unpacked")


@pytest.fixture(scope="module")
def activated():
    listing = subprocess.check_output(["micromamba", "run", "-p", ENVIRONMENT, "env", "-0"], text=True)
    return dict(item.split("=", 1) for item in listing.split("\0") if item)


def build_example(prefix, folder, env=None):
    shutil.copytree(prefix / "share/doc/mextop/examples", folder, dirs_exist_ok=True)
    subprocess.run(["mkoctfile", "--mex", "-g", "-O2", "denoise.c"], cwd=folder, env=env, check=True)


def expect_example(report):
    assert (report.status, report.counts()) == (0, {"denoise": (60, 0, 0)}), report.text
    assert re.search(r"denoise\.c:\d+ +double nearness = pow", report.text), report.text
    assert re.search(r"denoise_demo\.m:\d+ .* clean = denoise", report.text), report.text


def paths_of(report):
    return [module["path"] for module in report["modules"]]


@pytest.mark.parametrize("options", [[], ["--heap"], ["--check"]])
def test_the_example_in_condas_octave(folder, activated, options):
    # conda's mkoctfile otherwise looks for the compilers of the machine that built it.
    build_example(ENVIRONMENT, folder, {**activated, "CC": "gcc", "CXX": "g++"})
    report = profile(folder, DEMO, *options, mextop="mextop", env=activated)
    expect_example(report)
    assert f"{ENVIRONMENT}/lib/" in " ".join(paths_of(report))
    if options:
        assert 60 in [site["allocations"] for site in report["heap"]["sites"] if site["file"] == "denoise.c"]
    assert report["problems"] == ([] if options == ["--check"] else None)


def test_numpy_in_condas_python(folder, activated):
    report = profile(folder, ["python", "-c", HYPOT], mextop="mextop", env=activated)
    assert report.counts()["hypot"] == (60, 0, 0) and f"{ENVIRONMENT}/lib/" in " ".join(paths_of(report))


def test_the_example_in_the_systems_octave(prefix, folder):
    build_example(prefix, folder)
    expect_example(profile(folder, DEMO, mextop=prefix / "bin/mextop"))


def test_the_systems_r_and_python(prefix, folder):
    compile_fixture("r/routines.c", folder / "routines.so", FIXTURES / "r/routines.f90", "-shared", "-fPIC", *r_flags())
    script = 'dyn.load("./routines.so"); for (i in 1:300) .Call("by_call", 5L)'
    options = {"mextop": prefix / "bin/mextop"}
    assert profile(folder, ["Rscript", "-e", script], **options).counts() == {"by_call": (300, 0, 0)}
    assert profile(folder, ["/usr/bin/python3", "-c", HYPOT], **options).counts()["hypot"] == (60, 0, 0)


@pytest.mark.parametrize("options", [[], ["--check"]])
def test_a_host_gets_the_agents_and_no_other_library(prefix, folder, options):
    """The host loads the GPU agent as a driver would."""
    script = (f"import ctypes, os\n{HYPOT}\nctypes.CDLL(os.environ.get('CUDA_INJECTION64_PATH'))\n"
              "print(*{line.split(None, 5)[5] for line in open('/proc/self/maps') if '/' in line}, sep='')")
    command = ["/usr/bin/python3", "-c", script]
    alone = set(subprocess.check_output(command, text=True).splitlines())
    report = profile(folder, command, *options, mextop=prefix / "bin/mextop")
    added = set(report.stdout.splitlines()) - alone
    assert str(prefix / "lib/mextop/mextop-gpu.so") in added
    assert not [path for path in added if not re.match(r"/memfd:|.*/(mextop-gpu\.so|lib(dl|pthread)\.so\.\d)$", path)]


def test_no_agent_has_a_search_path(prefix, folder):
    """mextop embeds its three agents, each as a whole ELF file."""
    program = (prefix / "bin/mextop").read_bytes()
    starts = [found.start() for found in re.finditer(b"\x7fELF\2\1\1\0{9}\3\0>", program) if found.start()]
    assert len(starts) == 3 and (prefix / "lib/mextop/mextop-gpu.so").read_bytes() in program
    for start in starts:
        (folder / "agent.so").write_bytes(program[start:])
        tags = subprocess.check_output(["readelf", "--dynamic", folder / "agent.so"], text=True)
        assert "(SYMTAB)" in tags and "PATH)" not in tags
        assert set(re.findall(r"NEEDED.*\[(\w+)", tags)) <= {"libc", "libdl", "libpthread"}


def test_the_doctor_and_the_live_view(prefix, folder):
    assert run_mextop("doctor", mextop=prefix / "bin/mextop").returncode == 0
    build_mex(folder, "busy.c")
    with Terminal(folder) as terminal:
        terminal.type(f"'{prefix}/bin/mextop' -- octave-cli --eval 'for i = 1:5, busy(0.1); end'; echo status=$?")
        terminal.wait_for(r"host exited[\s\S]*^busy +5 ")
        terminal.press("q")
        assert terminal.wait_for_status() == 0


def test_the_portable_tarball_reads_the_systems_terminfo(unpacked, folder):
    """Here ncurses could fall back on the folder that it was built with, which no other machine has."""
    with Terminal(folder) as terminal:
        terminal.type(f"TERM=xterm strace -z -e openat -o opened '{unpacked}/bin/mextop' doctor; echo status=$?")
        assert terminal.wait_for_status() == 0
    (path,) = set(re.findall(r'"(.*/xterm)"', (folder / "opened").read_text()))
    assert re.match("/(etc|lib|usr/share)/terminfo/", path)


def test_the_portable_tarball_needs_only_an_old_glibc(unpacked, folder):
    assert int(re.search(r"glibc 2\.(\d+) or later", (unpacked / "INSTALL.txt").read_text())[1]) <= 28
    loader = [OLD_GLIBC / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", OLD_GLIBC]
    listing = subprocess.check_output([*loader, "--list", unpacked / "bin/mextop"], text=True)
    homes = {os.path.dirname(os.path.realpath(path)) for path in re.findall(r"=> (.*) \(", listing)}
    assert homes == {str(OLD_GLIBC.resolve()), str(unpacked / "lib/mextop")}
    assert list(unpacked.glob("share/doc/mextop/licences/elfutils-*"))
    build_example(unpacked, folder)
    (folder / "old").write_text(f"#!/bin/sh\nexec {shlex.join(map(str, [*loader, unpacked / 'bin/mextop']))} \"$@\"\n")
    (folder / "old").chmod(0o755)
    expect_example(profile(folder, DEMO, mextop=folder / "old"))
