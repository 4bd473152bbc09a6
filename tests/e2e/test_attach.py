"""mextop attaches to a running host and detaches again, or says why it was refused."""
import os
import signal
import subprocess

import pytest
from building import build_mex, build_program
from running import (IS_ROOT, MEXTOP, Attached, Child, Octave, as_ordinary_user, changed_code, is_gone, run_mextop,
                     tracer_of, wait_until)


def assert_left_as_found(octave):
    assert tracer_of(octave.pid) == 0
    assert changed_code(octave.pid) == []
    assert octave.run("clear trivial; try, fails(1); catch, answer = trivial(41); end") == "42"


@pytest.fixture
def octave(folder):
    build_mex(folder, "trivial.c")
    build_mex(folder, "fails.c")
    with Octave(folder) as host:
        host.run("trivial(1);")
        yield host


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_attach_counts_and_detaches(folder, octave, probes, stop_signal):
    with Attached(folder, octave.pid, probes) as attached:
        octave.run("for i = 1:50, trivial(i); try, fails(i > 40); catch, end; end")
        report = attached.finish(stop_signal)
    assert report.status == 0 and report["exit"] is None
    assert report["command"][0] == "octave-cli"
    assert report.counts() == {"trivial": (50, 0, 0), "fails": (50, 10, 0)}
    assert_left_as_found(octave)


def test_detaching_from_a_loop_of_calls_again_and_again(folder, octave, probes):
    octave.begin("x = 0; n = 0; while !exist('enough', 'file'), for i = 1:99, x = trivial(x); n++; end; end;"
                 "answer = x - n;")
    for _ in range(8):
        with Attached(folder, octave.pid, probes, "-d", 0.1) as attached:
            assert attached.finish(None).status == 0
    (folder / "enough").touch()
    assert octave.read_line() == "0"
    assert_left_as_found(octave)


def test_the_tracer_lets_go_when_the_view_is_killed(folder, octave, probes):
    with Attached(folder, octave.pid, probes) as attached:
        octave.run("trivial(1);")
        tracer = tracer_of(octave.pid)
        attached.process.kill()
        wait_until(lambda: is_gone(tracer))
    assert_left_as_found(octave)


def test_a_crash_of_the_tracer_takes_the_traps_out(folder, octave):
    with Attached(folder, octave.pid, "--probes=trap") as attached:
        octave.run("trivial(1);")
        os.kill(tracer_of(octave.pid), signal.SIGABRT)
        report = attached.finish(None)
    assert report.status == 125 and "tracer process died" in report.text
    assert octave.run("answer = trivial(1);") == "2"


def test_an_output_that_fails_loses_nothing_else(folder, octave):
    (folder / "gone").mkdir()
    with Attached(folder, octave.pid, "-o", "gone/x.json") as attached:
        (folder / "gone").rmdir()
        octave.run("trivial(1);")
        report = attached.finish()
    assert report.status == 125 and "cannot write gone/x.json" in report.text
    assert report.counts() == {"trivial": (1, 0, 0)}
    assert_left_as_found(octave)


@pytest.mark.parametrize("call, function, field", [("busy(600, 'in');", "work", "total_s"),
                                                   ("naps(600, 0, 'in');", "nap", "wait_s")])
def test_a_call_under_way_is_in_scope_at_once(folder, probes, call, function, field):
    name = call.split("(")[0]
    build_mex(folder, f"{name}.c")
    with Octave(folder) as octave:
        octave.begin(call)
        wait_until((folder / "in").exists)
        with Attached(folder, octave.pid, probes, "-d", 0.6) as attached:
            report = attached.finish(None)
    assert report.counts() == {name: (1, 0, 1)}
    assert report["samples"]["in_scope"] > 0.9 * report["samples"]["taken"]
    assert report.entry(name)["total_s"] >= report.function(function)[field] > 0
    assert report.entry(name)["max_s"] == 0


def test_a_call_under_way_ends_and_later_ones_count(folder, probes):
    build_mex(folder, "calls_back.c")
    build_mex(folder, "trivial.c")
    with Octave(folder) as octave:
        octave.begin("""calls_back('eval', "fclose(fopen('in', 'w')); while !exist('go', 'file'), pause(0.01); end;\
            trivial(1); pause(0.2);"); pause(0.2); calls_back('trivial', 1);""")
        wait_until((folder / "in").exists)
        with Attached(folder, octave.pid, probes) as attached:
            (folder / "go").touch()
            octave.read_line()
            report = attached.finish()
    assert report.counts() == {"calls_back": (2, 0, 0), "trivial": (2, 0, 0)}
    assert report.entry("calls_back")["joined"] == 1


def test_nested_calls_under_way_are_each_found(folder):
    build_mex(folder, "calls_back.c")
    build_mex(folder, "busy.c")
    with Octave(folder) as octave:
        octave.begin("calls_back('busy', 600, 'in');")
        wait_until((folder / "in").exists)
        with Attached(folder, octave.pid, "-d", 0.5) as attached:
            report = attached.finish(None)
    assert report.counts() == {"calls_back": (1, 0, 1), "busy": (1, 0, 1)}
    assert report.entry("busy")["self_s"] == pytest.approx(report.entry("calls_back")["total_s"])
    assert report.entry("calls_back")["self_s"] == 0


def test_attach_ends_with_the_host(folder, octave):
    with Attached(folder, octave.pid) as attached:
        octave.send("trivial(1); exit(3)")
        report = attached.finish(None)
    assert report.status == 0 and report["exit"] == {"code": 3}
    assert octave.process.wait() == 3


def test_an_idle_host_gives_a_reason(folder, octave):
    with Attached(folder, octave.pid) as attached:
        report = attached.finish()
    assert report["entries"] == []
    assert "not called" in report["warnings"][0] and "trivial.mex" in report["warnings"][0]


def assert_refused(done, *phrases):
    assert done.returncode == 125
    for phrase in phrases:
        assert phrase in done.stderr


def test_refusal_no_such_process():
    assert_refused(run_mextop("-p", 2**31 - 2), "no such process", "pgrep")


def test_refusal_zombie(folder):
    with Child(["true"], folder) as child:
        wait_until(lambda: is_gone(child.pid))
        assert_refused(run_mextop("-p", child.pid), "already exited")


def test_refusal_already_traced(folder, octave):
    with Attached(folder, octave.pid):
        assert_refused(run_mextop("-p", octave.pid), f"already traced by process {tracer_of(octave.pid)} (mextop")


@pytest.mark.skipif(not IS_ROOT, reason="starting a process as another user needs root")
def test_refusal_another_user(folder, octave):
    mextop, user = as_ordinary_user(folder)
    done = subprocess.run([mextop, "-b", "-p", str(octave.pid)], capture_output=True, text=True, **user)
    assert_refused(done, "another user (root)", "sudo")


def test_refusal_seccomp(folder, octave):
    wrapper = build_program(folder, "without_ptrace.c")
    # LeakSanitizer needs ptrace too, so it is turned off.
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
    for target in ["-p", str(octave.pid)], ["--", "touch", "ran"]:
        done = subprocess.run([wrapper, MEXTOP, "-b", *target], capture_output=True, text=True, cwd=folder,
                              env=environment)
        assert_refused(done, "seccomp", "SYS_PTRACE")
    assert not (folder / "ran").exists()
