"""These helpers build Python extensions for Debian's Python, or for the one that MEXTOP_TEST_PYTHON names."""
import functools
import os
import shutil
import subprocess

import pytest

from building import FIXTURES, compile_fixture, marked_line

PYTHON = os.environ.get("MEXTOP_TEST_PYTHON", "/usr/bin/python3")
SOURCES = FIXTURES / "python"


@functools.cache
def ask(module, expression):
    """Evaluates an expression in that Python, and skips the test if it lacks the module."""
    done = subprocess.run([PYTHON, "-c", f"import {module}; print({expression})"], capture_output=True, text=True)
    if "ModuleNotFoundError" in done.stderr:
        pytest.skip(f"{PYTHON} has no {module}")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def need(module):
    ask(module, "''")


def build_extension(folder, name, source, *flags):
    output = folder / (name + ask("sysconfig", "sysconfig.get_config_var('EXT_SUFFIX')"))
    include = ask("sysconfig", "sysconfig.get_path('include')")
    return compile_fixture(SOURCES / source, output, "-shared", "-fPIC", f"-I{include}", *flags)


def build_plain(folder, *flags):
    return build_extension(folder, "plain", "plain.c", "-fopenmp", *flags)


def build_compiled(folder, *flags):
    need("Cython")
    subprocess.run([PYTHON, "-W", "ignore", "-m", "cython", "-3", SOURCES / "compiled.pyx",
                    "-o", folder / "compiled.c"], check=True)
    return build_extension(folder, "compiled", folder / "compiled.c", "-O1", "-falign-functions=16", *flags)


def build_bound(folder, *flags):
    include = ask("pybind11", "pybind11.get_include()")
    return build_extension(folder, "bound", "bound.cpp", f"-I{include}", "-fvisibility=hidden", *flags)


def build_nano(folder, *flags):
    home = ask("nanobind", "nanobind.include_dir()") + "/.."
    return build_extension(folder, "nano", "bound.cpp", f"{home}/src/nb_combined.cpp", f"-I{home}/include",
                           f"-I{home}/ext/robin_map/include", "-DNANOBIND", "-DNB_COMPACT_ASSERTIONS", "-Os",
                           "-fvisibility=hidden", "-fno-strict-aliasing", *flags)


def build_fortran(folder, *flags):
    includes = [f"-I{ask('numpy.f2py', name)}" for name in ("numpy.get_include()", "numpy.f2py.get_include()")]
    subprocess.run([PYTHON, "-m", "numpy.f2py", SOURCES / "fortran.f90", "-m", "fortran"], cwd=folder, check=True,
                   capture_output=True)
    return build_extension(folder, "fortran", "fortran.f90", *folder.glob("fortran-f2pywrappers2.f90"),
                           folder / "fortranmodule.c", includes[1][2:] + "/fortranobject.c", *includes, "-w", *flags)


def build_foreign(folder, *flags):
    return compile_fixture(SOURCES / "foreign.c", folder / "libforeign.so", "-shared", "-fPIC", *flags)


def copy_scripts(folder):
    for script in SOURCES.glob("*.py"):
        shutil.copy(script, folder)


def line_in(name, mark):
    return marked_line(f"../python/{name}", mark)
