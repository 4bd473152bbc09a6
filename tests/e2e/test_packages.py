"""These test a build from a clone of HEAD, the .deb and the tarball, outside the checkout and as an ordinary user."""
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from building import ROOT, build_mex
from running import IS_ROOT, NOBODY, OCTAVE, profile, run_mextop

USER = NOBODY if IS_ROOT else {}


def run(command, folder):
    done = subprocess.run(command, cwd=folder, env={**os.environ, "HOME": str(folder)}, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **USER)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def home():
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    path = Path(tempfile.mkdtemp(prefix="mextop-home-"))
    subprocess.run(["git", "clone", "-q", "--no-hardlinks", ROOT, path / "clone"], check=True)
    if IS_ROOT:
        subprocess.run(["chown", "-R", "65534:65534", path], check=True)
    run(["scripts/package"], path / "clone")
    yield path
    shutil.rmtree(path)


def expect_main_job(prefix, folder):
    folder.chmod(0o777)
    build_mex(folder, "busy.c")
    options = {"mextop": prefix / "bin/mextop", "env": {"PATH": os.environ["PATH"], "HOME": str(folder)}, **USER}
    report = profile(folder, [*OCTAVE, "--eval", "for i = 1:3, busy(0.1); end"], "--callers", **options)
    assert report.counts() == {"busy": (3, 0, 0)} and report.function("work")["lines"]
    assert run_mextop("doctor", **options).returncode == 0
    for file in ["lib/mextop/mextop-gpu.so", "share/man/man1/mextop.1", "share/bash-completion/completions/mextop"]:
        assert (prefix / file).exists()


def test_a_build_from_a_clone(home, folder):
    run(["cmake", "-S", ".", "-B", "build-package", "-DMEXTOP_BUNDLE=OFF"], home / "clone")
    run(["cmake", "--build", "build-package"], home / "clone")
    run(["cmake", "--install", "build-package", "--prefix", home / ".local"], home / "clone")
    expect_main_job(home / ".local", folder)


def test_the_deb(home, folder):
    (deb,) = home.glob("clone/build-package/*.deb")
    needs = run(["dpkg-deb", "-f", deb, "Depends"], home)
    assert "libdw1" in needs and "libunwind8" in needs and "libvterm0" in needs
    assert "Inst mextop" in run(["apt-get", "install", "--simulate", deb], home)
    run(["dpkg-deb", "-x", deb, "from deb"], home)
    expect_main_job(home / "from deb/usr", folder)


def test_the_tarball_needs_only_glibc(home, folder):
    (tarball,) = home.glob("clone/build-package/*.tar.gz")
    run(["tar", "xf", tarball], home)
    prefix = next(home.glob("mextop-*")).rename(home / "moved à côté")
    foreign = [line.split()[0] for line in run(["ldd", prefix / "bin/mextop"], home).splitlines()
               if "=>" in line and "moved" not in line]
    assert set(foreign) <= {"libc.so.6", "libm.so.6"}
    assert re.search(r"glibc 2\.\d+ or later", (prefix / "INSTALL.txt").read_text())
    assert (prefix / "share/doc/mextop/licences/libdw1").exists()
    expect_main_job(prefix, folder)
