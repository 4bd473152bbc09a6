"""A host behaves as it would unprofiled. Each small host checks one hazard from the inside."""
import itertools
import os
import resource
import signal

import pytest
from building import build_hazard, build_mex, build_program
from running import (IS_ROOT, OCTAVE, OFTEN, Attached, Child, Octave, Report, as_ordinary_user, changed_code, profile,
                     profile_octave, status_field, tracer_of, wait_until)
from terminal import Terminal

HAZARDS = ["handled_faults", "profiling_timer", "realtime_queue", "quiet_signals", "interruptible_waits",
           "trickle_of_signals", "big_transfers", "thread_churn", "leader_exits_first", "exec_from_thread", "children",
           "longjmps", "registers"]


def assert_counts_agree(report, last_line):
    assert last_line.replace(" ", "").isdigit(), last_line
    calls, errors = map(int, last_line.split())
    assert list(report.counts().values()) == [(calls, errors, 0)]
    assert [warning for warning in report["warnings"] if "timed" in warning or "wrote over" in warning] == []
    assert report["crash"] is None


@pytest.mark.parametrize("hazard", HAZARDS)
def test_launched(folder, probes, hazard):
    build_mex(folder, "adapter.c")
    report = profile(folder, [build_hazard(folder, hazard)], probes, *OFTEN)
    assert_counts_agree(report, report.stdout.splitlines()[-1])
    assert report.status == 0


@pytest.mark.parametrize("hazard", HAZARDS)
def test_attached(folder, probes, hazard):
    build_mex(folder, "adapter.c")
    with Child([build_hazard(folder, hazard)], folder) as host:
        assert host.read_line() == "ready"
        with Attached(folder, host.pid, probes, *OFTEN) as attached:
            last_line = host.ask("")
            assert_counts_agree(attached.finish(None), last_line)
        assert host.process.wait() == 0


@pytest.mark.parametrize("flags", ["-D_FORTIFY_SOURCE=0", "-D_FORTIFY_SOURCE=2"])
def test_longjmp_closes_calls_with_no_samples_to_notice(folder, probes, flags):
    report = profile(folder, [build_hazard(folder, "longjmps", host_flags=[flags])], probes, "-F", 0)
    assert report.counts() == {"callback": (150, 100, 0)}


@pytest.mark.parametrize("options", [[], ["--heap"]])
def test_a_child_forked_while_the_agent_loads_is_unharmed_and_counted(folder, options):
    """Without root, mextop reads the agent from the host's memory, where it may be half mapped."""
    mextop, user = as_ordinary_user(folder)
    program = build_hazard(folder, "forks_during_load")
    for step in itertools.count():
        report = profile(folder, [program, step], *options, mextop=mextop, **user)
        if report.status == 77:
            pytest.skip("this kernel cannot hold a thread at a system call and let it go on (Linux 5.5)")
        assert_counts_agree(report, report.stdout.splitlines()[-1])
        assert report.status == 0
        if report.counts()["callback"][0] == 1:  # The load had fewer steps, so nothing was forked.
            break
    assert step > 5


def context_switches(pid):
    return {tid: status_field(tid, "voluntary_ctxt_switches") for tid in os.listdir(f"/proc/{pid}/task")}


def test_idle_threads_are_woken_only_to_attach_and_to_detach(folder):
    build_mex(folder, "busy.c")
    build_mex(folder, "trivial.c")
    with Octave(folder) as octave:
        octave.run("busy(0);")
        with Attached(folder, octave.pid) as attached:
            octave.run("busy(0);")
            wait_until(lambda: all(status_field(tid, "State")[0] == "S" for tid in context_switches(octave.pid)))
            before = context_switches(octave.pid)
            octave.run("busy(0.3); trivial(1);")
            after = context_switches(octave.pid)
            assert attached.finish().counts() == {"busy": (2, 0, 0), "trivial": (1, 0, 0)}
    assert len(before) > 1
    assert [tid for tid in before if before[tid] != after[tid]] == [str(octave.pid)]


def is_stopped(pid):
    return all(status_field(tid, "State")[0] in "Tt" for tid in os.listdir(f"/proc/{pid}/task"))


def test_a_stopped_host_stays_stopped(folder, probes):
    build_mex(folder, "trivial.c")
    with Octave(folder) as octave:
        octave.run("trivial(1);")
        os.kill(octave.pid, signal.SIGSTOP)
        wait_until(lambda: is_stopped(octave.pid))
        octave.begin("fclose(fopen('moved', 'w')); answer = trivial(1);")
        with Attached(folder, octave.pid, probes, "-d", 0.2) as attached:
            assert attached.finish(None).status == 0
        wait_until(lambda: status_field(octave.pid, "State")[0] == "T")

        with Attached(folder, octave.pid, probes) as attached:
            assert not (folder / "moved").exists()
            os.kill(octave.pid, signal.SIGCONT)
            assert octave.read_line() == "2"
            os.kill(octave.pid, signal.SIGSTOP)
            wait_until(lambda: is_stopped(octave.pid))
            assert attached.finish().counts() == {"trivial": (1, 0, 0)}
        wait_until(lambda: status_field(octave.pid, "State")[0] == "T")
        assert changed_code(octave.pid) == []
        os.kill(octave.pid, signal.SIGCONT)
        assert octave.run("answer = trivial(2);") == "3"


def test_ctrl_z_and_fg_on_a_launched_host(folder):
    build_mex(folder, "trivial.c")
    script = "printf('pid %d.', getpid()); fflush(stdout); n = 0; while !exist('enough', 'file'), n = trivial(n); end;"\
             "printf('made %d.', n)"
    with Terminal(folder, columns=200) as terminal:
        terminal.start_mextop("-b", "-o", "report.json", "--", *OCTAVE, "--eval", script)
        host = int(terminal.wait_for(r"pid (\d+)\.")[1])
        terminal.press("C-z")
        terminal.wait_for("Stopped")
        wait_until(lambda: is_stopped(host))
        (folder / "enough").touch()
        terminal.type("fg")
        made = int(terminal.wait_for(r"made (\d+)\.")[1])
        terminal.wait_for("host exited with status 0")
    assert Report(folder / "report.json", 0, "", "").counts().get("trivial", (0, 0, 0)) == (made, 0, 0)


def test_detaching_in_the_middle_of_a_call(folder, probes):
    build_mex(folder, "calls_back.c")
    waits = "fclose(fopen('in', 'w')); while !exist('go', 'file'), pause(0.01); end"
    with Octave(folder) as octave:
        for ending, expected in [("1;", "returned"), ("error('no')", "threw")]:
            with Attached(folder, octave.pid, probes) as attached:
                octave.begin(f"""try, calls_back('eval', "{waits}; {ending}"); answer = 'returned';
                    catch, answer = 'threw'; end""")
                wait_until((folder / "in").exists)
                assert attached.finish().counts() == {"calls_back": (1, 0, 1)}
            assert tracer_of(octave.pid) == 0 and changed_code(octave.pid) == []
            (folder / "go").touch()
            assert octave.read_line() == expected
            (folder / "go").unlink()
            (folder / "in").unlink()


def test_children_that_need_ptrace_themselves_are_left_alone(folder):
    build_program(folder, "effective_user.c", "-fsanitize=address")
    script = "disp(system('./effective_user > /dev/null')); disp(system('strace -o /dev/null true'))"
    assert profile_octave(folder, script).numbers() == [0, 0]


def test_many_idle_threads_do_not_use_up_the_descriptors(folder):
    report = profile(folder, [build_hazard(folder, "idle_threads")],
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
    assert_counts_agree(report, report.stdout.splitlines()[-1])


@pytest.mark.skipif(not IS_ROOT, reason="making another user's setuid program needs root")
@pytest.mark.parametrize("mode", [0o4755, 0o4711])
def test_setuid_programs_keep_their_privileges(folder, probes, mode):
    if os.statvfs(folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder does not honour setuid")
    program = build_program(folder, "effective_user.c")
    os.chown(program, 1, 1)
    program.chmod(mode)
    build_mex(folder, "trivial.c")
    mextop, user = as_ordinary_user(folder)
    script = "trivial(1); system('./effective_user'); system('exec ./effective_user'); trivial(1);"

    report = profile(folder, [*OCTAVE, "--eval", script], probes, mextop=mextop, **user)
    assert report.numbers() == [1, 1] and report.counts() == {"trivial": (2, 0, 0)}
    for command in [program], ["sh", "-c", "exec ./effective_user"]:
        report = profile(folder, command, probes, mextop=mextop, **user)
        assert (report.status, report.numbers()) == (0, [1])
        assert "setuid" in report["warnings"][-1]
