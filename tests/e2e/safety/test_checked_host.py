"""A correct host comes to no harm under --check, whatever becomes of mextop."""
import os
import signal
import subprocess

import pytest
from building import build_mex
from running import OCTAVE, Attached, Octave, changed_code, profile, tracer_of, wait_until


@pytest.fixture
def checksum(folder):
    build_mex(folder, "../check/correct.cpp", "-fopenmp", "-w")
    return subprocess.check_output([*OCTAVE, "--eval", "disp(num2str(correct()))"],
                                   cwd=folder, text=True).strip()


@pytest.mark.parametrize("before", ["", "LD_PRELOAD=libjemalloc.so.2", "LD_PRELOAD=libtcmalloc_minimal.so.4",
                                    "ulimit -v 4000000;", "ulimit -s unlimited;"])
def test_correct_code_has_no_problem(folder, checksum, before):
    script = "for i = 1:20, correct('keep'); s = correct('release'); end; disp(num2str(s))"
    report = profile(folder, ["sh", "-c", f'{before} exec "$@"', "sh", *OCTAVE, "--eval", script], "--check")
    assert (report.status, report.stdout.strip(), report["problems"]) == (0, checksum, []), report.text
    assert report["checked"]["guarded_blocks"] > 1000


def test_a_masked_store_that_takes_a_page_fault_is_no_overflow(folder):
    build_mex(folder, "../check/masked_store.c")
    report = profile(folder, [*OCTAVE, "--eval", "masked_store()"], "--check")
    assert (report.status, report["problems"]) == (0, []), report.text
    assert report["checked"]["guarded_blocks"] >= 20


def end(mextop, octave, how):
    if how == "detach":
        assert mextop.finish()["problems"] == []
    else:
        os.kill(tracer_of(octave.pid), signal.SIGKILL)
    wait_until(lambda: not tracer_of(octave.pid))


@pytest.mark.parametrize("how", ["detach", "kill"])
@pytest.mark.parametrize("later", [None, [], ["--heap"], ["--check"]])
def test_guarded_blocks_can_be_freed_afterwards(folder, checksum, how, later):
    release = "answer = num2str(correct('release'));"
    with Octave(folder) as octave:
        with Attached(folder, octave.pid, "--check") as mextop:
            octave.run("correct('keep'); kept = correct();")
            end(mextop, octave, how)
        if later is not None:
            with Attached(folder, octave.pid, *later) as mextop:
                assert octave.run(release + " correct('keep');") == checksum
                report = mextop.finish()
                assert report.counts()["correct"] == (2, 0, 0) and not report["problems"]
            assert [os.path.basename(path) for path in changed_code(octave.pid)] == ["libc.so.6"]
        assert octave.run(release + " clear kept;") == checksum


@pytest.mark.parametrize("how", ["detach", "kill"])
def test_a_call_that_is_open_still_returns_its_output(folder, checksum, how):
    with Octave(folder) as octave, Attached(folder, octave.pid, "--check") as mextop:
        assert octave.run("answer = num2str(correct('wait'));") == "waiting"
        end(mextop, octave, how)
        (folder / "go").touch()
        assert octave.read_line() == checksum


def test_a_kill_in_the_middle_of_work(folder, checksum):
    with Octave(folder) as octave:
        for calls in range(1, 9):
            with Attached(folder, octave.pid, "--check"):
                octave.run(f"for i = 1:{calls}, correct('keep'); end")
                octave.begin("for i = 1:10, correct('keep'); answer = num2str(correct('release')); end")
                os.kill(tracer_of(octave.pid), signal.SIGKILL)
                assert octave.read_line() == checksum
            wait_until(lambda: not tracer_of(octave.pid))
