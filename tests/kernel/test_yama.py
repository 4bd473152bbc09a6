"""scripts/test-kernel runs these as an ordinary user, on a kernel with Yama at scope 1."""
import os

from building import build_mex
from running import NEEDS_ALLOW, Attached, Octave, changed_code, profile_octave, run_mextop


def test_the_guest_is_as_strict_as_ubuntu_and_has_no_network():
    assert NEEDS_ALLOW and os.listdir("/sys/class/net") == ["lo"]


def test_a_launch_needs_no_permission(folder):
    build_mex(folder, "busy.c")
    report = profile_octave(folder, "for i = 1:10, busy(0.1); end", "--heap", "--callers")
    assert report.counts() == {"busy": (10, 0, 0)} and report["samples"]["in_scope"] > 0


def test_an_attach_is_refused_with_the_way_out(folder):
    with Octave(folder, allow=False) as octave:
        for arguments in (["-p", octave.pid], ["doctor", "-p", octave.pid]):
            done = run_mextop(*arguments)
            said = " ".join((done.stdout + done.stderr).split())
            assert done.returncode == 125 and "ptrace_scope is 1" in said and "mextop allow -- COMMAND" in said
        assert octave.run("answer = 1;") == "1"


def test_the_doctor_says_that_only_attaching_is_limited():
    done = run_mextop("doctor")
    assert done.returncode == 0 and "ok    Counting calls." in done.stdout and "No attaching with -p" in done.stdout


def test_a_host_that_allows_it_is_attached_to_again_and_again(folder):
    build_mex(folder, "trivial.c")
    with Octave(folder, allow=True) as octave:
        for options in ([], ["--heap"], ["--callers"]):
            with Attached(folder, octave.pid, *options) as mextop:
                assert octave.run("for i = 1:50, answer = trivial(i); end") == "51"
                assert mextop.finish().counts() == {"trivial": (50, 0, 0)}
            assert changed_code(octave.pid) == []
