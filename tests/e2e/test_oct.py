"""These test profiling of Octave's .oct files."""
import shutil

import pytest

from building import compile_fixture, octave_flags
from running import Attached, Octave, profile_octave

SCRIPT = """autoload('second', fullfile(pwd, 'pair.oct')); for i = 1:5, pair(0.02); end
for i = 1:3, second(); end; try, pair(1, 2); end"""
COUNTS = {"pair": (9, 1, 0), "second": (3, 0, 0)}


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oct")
    code = compile_fixture("oct/pair.cpp", folder / "pair.o", "-c", "-fPIC", *octave_flags())
    (folder / "hide.map").write_text("{ global: G*; local: *; };")
    linker = {"exported": [], "hidden": ["-s", "-Wl,--version-script=hide.map"]}
    return {kind: compile_fixture(code, folder / kind, "-shared", *flags, compiler="g++")
            for kind, flags in linker.items()}


@pytest.mark.parametrize("kind", ["exported", "hidden"])
def test_each_function_is_an_entry(folder, builds, probes, kind):
    shutil.copy(builds[kind], folder / "pair.oct")
    assert profile_octave(folder, SCRIPT, probes).counts() == COUNTS
    with Octave(folder) as octave:
        octave.run(SCRIPT)
        with Attached(folder, octave.pid, probes) as mextop:
            octave.run(SCRIPT)
            assert mextop.finish().counts() == COUNTS


def test_a_file_that_comes_with_octave(folder):
    report = profile_octave(folder, "for i = 1:4, convhulln(rand(50, 3)); end")
    assert report.counts() == {"convhulln": (4, 0, 0)}
