"""Each finding is made on a run that deserves it, and not on a similar healthy run.

The GPU's and the heap's findings are tested in test_gpu.py and test_heap.py.
"""
import os
import re
import shutil
import subprocess

import pytest
from building import ROOT, build_mex
from running import MEXTOP, OCTAVE, WITH_REFERENCE_BLAS, Attached, Octave, profile, profile_octave, run_mextop
from terminal import Terminal


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("findings")
    build_mex(folder, "../findings/habits.c", "-fopenmp", "-l:libblas.so.3")
    build_mex(folder, "trivial.c")
    build_mex(folder, "busy.c")
    return folder


def ids(report):
    return [finding["id"] for finding in report["findings"]]


@pytest.mark.parametrize("finding, sick, healthy, evidence", [
    ("tiny-calls", "for i = 1:30000, trivial(i); end", "for i = 1:10000, trivial(i); sort(rand(2000, 1)); end",
     "30000 times"),
    ("host-copies", "for i = 1:15, x = habits('returns', 5e6); end", "for i = 1:100, x = habits('returns', 10); end",
     "copying its results"),
    ("callbacks", "for i = 1:20, habits('calls back', 500); end", "for i = 1:100, habits('calls back', 1); end",
     "from habits.c:"),
    ("worker-spin", "for i = 1:6, habits('threads', 0); end", "for i = 1:6, habits('threads', 1); end", "OMP_NUM")])
def test_habits(built, finding, sick, healthy, evidence):
    environment = {**os.environ, "OMP_WAIT_POLICY": "active" if "'threads', 0" in sick else "passive"}
    report = profile(built, [*OCTAVE, "--eval", sick], "--fail-on", finding, env=environment)
    assert report.status == 124 and ids(report) == [finding], report.text
    assert evidence in report["findings"][0]["text"] and report["findings"][0]["seconds"] > 0.01
    assert f"[{finding}, " in report.text and report["findings"][0]["entry"]
    assert not ids(profile_octave(built, healthy, env={**os.environ, "OMP_WAIT_POLICY": "passive"}))


@pytest.mark.parametrize("script", [
    "for i = 1:1100, trivial(i); sort(rand(2000, 1)); end; for i = 1:200000, trivial(i); end",
    "for i = 1:30000, trivial(i); end; for i = 1:120000, busy(2e-5); end"])
def test_a_tight_loop_is_found_among_other_phases_and_in_the_recording(built, script):
    assert "tiny-calls" in ids(profile_octave(built, script, "-o", "a.mextop"))
    assert run_mextop("report", "a.mextop", "--fail-on", "tiny-calls", cwd=built).returncode == 124


def test_a_finding_that_needs_samples_is_refused_without():
    done = run_mextop("-F", "0", "--fail-on", "unoptimized", "--", "true")
    assert done.returncode == 125 and "without samples" in done.stderr


def test_conversion_is_shown_beside_its_entry(built):
    """Conversion is CPU time, so it is compared with the CPU time that the script spent outside the calls."""
    script = "t = cputime; for i = 1:20, x = habits('returns', 5e6); trivial(1); end; disp(cputime - t)"
    report = profile_octave(built, script)
    entry, in_calls = report.entry("habits"), report.function("mexFunction", module="habits.mex")["total_s"]
    assert entry["conversion_s"] > 0.5 * (report.numbers()[0] - in_calls) and "CONVERT" in report.text
    assert report.entry("trivial")["conversion_s"] < 0.1 * entry["conversion_s"]


def test_a_mex_file_that_is_left_out_is_not_taken_for_copying(built):
    report = profile_octave(built, "for i = 1:10, trivial(1); busy(0.02); end", "-m", "trivial.mex")
    assert report.entry("trivial")["conversion_s"] == 0 and not ids(report)


def test_reference_blas(built):
    for script, expected in [("for i = 1:5, habits('multiplies', 3); end", ["reference-blas"]),
                             ("habits('multiplies', 1); for i = 1:200, habits('multiplies', 0); end", [])]:
        report = profile(built, [*WITH_REFERENCE_BLAS, *OCTAVE, "--eval", script])
        assert report.status == 0 and ids(report) == expected, report.text


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_unoptimized(folder, compiler):
    for level, expected in [("-O0", ["unoptimized"]), ("-O1", [])]:
        build_mex(folder, "busy.c", level, compiler=compiler)
        assert ids(profile_octave(folder, "busy(0.2);")) == expected


@pytest.mark.parametrize("then, expected", [
    ("rename('new.mex', 'busy.mex'); busy(0.05);", ["stale-build"]),
    ("rename('new.mex', 'busy.mex'); clear busy; busy(0.05);", []),
    ("system('touch -d tomorrow busy.mex'); clear busy; busy(0.05);", [])])
def test_stale_build(folder, then, expected):
    build_mex(folder, "busy.c")
    build_mex(folder, "busy.c", "-O1", name="new")
    report = profile_octave(folder, f"busy(0.05); {then}")
    assert ids(report) == expected
    assert all("`clear busy`" in row["text"] and row["seconds"] > 0.04 for row in report["findings"])


def test_a_stale_build_on_attach_and_on_the_first_screen(folder):
    build_mex(folder, "trivial.c")
    with Octave(folder) as octave:
        octave.run("trivial(1);")
        build_mex(folder, "trivial.c", "-O1", name="new").rename(folder / "trivial.mex")
        with Attached(folder, octave.pid) as mextop:
            assert ids(mextop.finish()) == ["stale-build"]
        with Terminal(folder) as terminal:
            terminal.start_mextop("-p", octave.pid)
            terminal.wait_for(r"Finding 1 of 1 .*\[stale-build\] trivial.mex on disk is newer")
            octave.run("clear trivial")
            terminal.wait_until_gone("stale-build")


def test_the_tutorials_commands(folder):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    examples = shutil.copytree(ROOT / "examples", folder / "examples")
    demo = examples / "denoise_demo.m"
    demo.write_text(demo.read_text().replace("1:60", "55:60"))  # This keeps a tenth of the film.
    environment = {**os.environ, "PATH": f"{os.path.dirname(MEXTOP)}:{os.environ['PATH']}", "EXAMPLES": examples}
    first, second, third = (subprocess.run(["bash", "-ec", block], cwd=folder, env=environment, text=True, check=True,
                                           stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                           stderr=subprocess.STDOUT).stdout for block in blocks)
    assert "[unoptimized, " in first and "Findings" not in second
    assert re.search(r"Hot lines.*\n.*\n.*pow\(0.5, hypot", second)
    assert re.search(r"gone +\S*pow", third) and len({*re.findall(r"frame 60: .*", first + second + third)}) == 1
