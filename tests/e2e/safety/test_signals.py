"""A launched host gets each signal once, however it was sent, and mextop lives to write its outputs."""
import contextlib
import ctypes
import os
import re
import signal
import subprocess
import time

import pytest
from building import build_mex, build_program
from running import (
    MEXTOP,
    PATIENCE,
    Attached,
    Launched,
    Octave,
    children_of,
    family_of,
    is_gone,
    status_field,
    wait_until,
)
from terminal import Terminal

MARK = signal.SIGRTMIN + 9
OF_SCHEDULERS = [signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGINT, signal.SIGHUP, signal.SIGXCPU,
                 signal.SIGALRM, signal.SIGQUIT, signal.SIGRTMIN + 1]


def to_job(pids, number):
    """This is how Slurm and systemd do it: one process after another."""
    for pid in [pid for pid in pids if status_field(pid, "Name") not in ("mextop-tracer", "host-console")]:
        os.kill(pid, number)


SENDERS = {"mextop": os.kill,
           "group": os.killpg,
           "mextop and its children": lambda pid, number: to_job([pid, *children_of(pid)], number),
           "job": lambda pid, number: to_job(family_of(pid), number),
           "job, host first": lambda pid, number: to_job(family_of(pid)[::-1], number)}


@contextlib.contextmanager
def all_at_once(mextop):
    """A stopped mextop cannot act on a part of the signals, however slow the test is."""
    os.kill(mextop, signal.SIGSTOP)
    wait_until(lambda: status_field(mextop, "State")[0] == "T")
    yield
    os.kill(mextop, signal.SIGCONT)


class Logging(Launched):
    def __init__(self, folder, *arguments, **options):
        super().__init__(folder, [build_program(folder, "signal_log.c"), *arguments], "-q", **options)
        self.host = int(self.read_line().split()[1])
        assert self.signals() == []  # This takes the host past its first moments, when witnesses are not believed.

    def signals(self, ignored=signal.SIGCONT):
        """The mark passes through mextop after all that was sent before it."""
        os.kill(self.pid, MARK)
        seen = [tuple(map(int, line.split()[1:])) for line in iter(self.read_line, f"signal {MARK} 0")]
        return [(number, value) for number, value in seen if number != ignored]


@pytest.mark.parametrize("habits", ["", "wait", "wait leave"])
@pytest.mark.parametrize("sender", SENDERS)
def test_each_signal_arrives_once(folder, sender, habits):
    with Logging(folder, *habits.split()) as mextop:
        for number in [*OF_SCHEDULERS, signal.SIGABRT, signal.SIGPIPE, signal.SIGWINCH]:
            with all_at_once(mextop.pid):
                SENDERS[sender](mextop.pid, number)
            assert mextop.signals() == [(number, 0)]
        assert mextop.finish().status == 0


def test_a_running_mextop_passes_on_no_second_sigterm_of_the_group(folder):
    with Logging(folder, "wait") as mextop:
        for _ in range(10):
            os.killpg(mextop.pid, signal.SIGTERM)
            assert mextop.signals() == [(signal.SIGTERM, 0)]
            os.kill(mextop.pid, signal.SIGTERM)
            assert mextop.signals() == [(signal.SIGTERM, 0)]
        assert mextop.finish().status == 0


@pytest.mark.parametrize("arguments, thread", [([], "main"), (["block"], "worker")])
def test_a_signal_reaches_the_thread_that_it_would_without_a_tracer(folder, arguments, thread):
    """`timeout` sends SIGCONT too, which wakes every traced thread. R's handler jumps to the main thread's stack."""
    with Launched(folder, [build_program(folder, "signal_thread.c"), *arguments], "-q") as mextop:
        host = int(mextop.read_line())
        for order in [(signal.SIGINT, signal.SIGCONT), (signal.SIGCONT, signal.SIGINT)] * 200:
            for number in order:
                os.kill(host, number)
            assert mextop.read_line() == f"{thread} 0 {os.getpid()}"
        assert mextop.finish().status == 0


def test_real_time_signals_queue_and_keep_their_values(folder):
    with Logging(folder, "wait") as mextop:
        for value in (7, 8, 9):
            assert ctypes.CDLL(None).sigqueue(mextop.pid, signal.SIGRTMIN, value) == 0
        assert mextop.signals() == [(signal.SIGRTMIN, value) for value in (7, 8, 9)]
        for send in (os.killpg, os.kill, os.killpg):
            send(mextop.pid, signal.SIGRTMIN)
        assert mextop.signals() == [(signal.SIGRTMIN, 0)] * 3


@pytest.mark.parametrize("pattern", [["mextop"], ["-f", "mextop -o"], ["-f", "signal_log"], ["signal_log"]])
def test_pkill_reaches_the_host_once_by_any_name(folder, pattern):
    with Logging(folder) as mextop:
        matching = map(int, subprocess.check_output(["pgrep", *pattern]).split())
        targets = set(matching) & set(family_of(mextop.pid))
        with all_at_once(mextop.pid):
            for pid in targets:
                os.kill(pid, signal.SIGUSR1)
            if mextop.host in targets:
                assert mextop.read_line() == f"signal {signal.SIGUSR1.value} 0"
        assert mextop.signals() == [(signal.SIGUSR1, 0)] * (mextop.host not in targets)
        assert mextop.finish().status == 0


def test_sigtstp_and_sigcont_to_mextop_alone_suspend_and_resume_the_job(folder):
    with Terminal(folder, columns=200) as terminal:
        terminal.start_mextop("-b", "-q", "--", "sh", "-c", 'echo "pid $$."; exec sleep 600')
        host = int(terminal.wait_for(r"^pid (\d+)\.")[1])
        mextop = os.getpgid(host)
        os.kill(mextop, signal.SIGTSTP)
        wait_until(lambda: all(status_field(pid, "State")[0] in "Tt" for pid in (host, mextop)))
        terminal.wait_for("Stopped")
        os.kill(mextop, signal.SIGCONT)
        os.kill(mextop, signal.SIGTERM)
        wait_until(lambda: is_gone(host) and is_gone(mextop))


def test_signals_still_pass_when_the_witnesses_are_dead_and_none_outlives_mextop(folder):
    def witnesses():
        return [pid for pid in family_of(mextop.pid)[::-1] if status_field(pid, "Name") == "host-witness"]

    with Logging(folder) as mextop:
        for witness in witnesses():
            os.kill(witness, signal.SIGKILL)
        os.kill(mextop.pid, signal.SIGUSR1)
        assert mextop.signals() == [(signal.SIGUSR1, 0)]
        assert mextop.finish().status == 0
    with Logging(folder) as mextop:
        left = witnesses()
        mextop.process.kill()
        assert len(left) == 2
        wait_until(lambda: all(map(is_gone, left)))


@pytest.mark.parametrize("sender", SENDERS)
def test_each_signal_arrives_once_under_the_live_view(folder, sender):
    build_program(folder, "signal_log.c")
    log, resized = folder / "log", f"signal {signal.SIGWINCH} 0"
    log.touch()
    with Terminal(folder) as terminal:
        terminal.start_mextop("-o", "report.json", "--", "sh", "-c", "exec ./signal_log wait > log")
        host = int(wait_until(lambda: re.match(r"pid (\d+)\n", log.read_text()))[1])
        terminal.wait_for("Overview")
        mextop = host
        for _ in ("the tracer", "the keeper", "the view", "the guardian"):
            mextop = int(status_field(mextop, "PPid"))
        expected = [f"pid {host}"]
        try:
            for number in [signal.SIGVTALRM, *reversed(OF_SCHEDULERS)]:
                SENDERS[sender if expected[1:] else "mextop"](mextop, number)
                os.kill(mextop, MARK)
                expected += [f"signal {number} 0", f"signal {MARK} 0"]
                wait_until(lambda: log.read_text().count(f"signal {MARK} 0\n") == len(expected) // 2)
                assert [line for line in log.read_text().splitlines() if line != resized] == expected
            wait_until((folder / "report.json").exists)
        finally:
            os.kill(host, signal.SIGKILL)
        assert terminal.wait_for_status() == 128 + signal.SIGKILL


def test_a_signal_to_the_group_is_not_lost_while_mextop_starts(folder):
    for microseconds in range(0, 8000, 200):
        with subprocess.Popen([MEXTOP, "-q", "--", "cat"], stdin=subprocess.PIPE, start_new_session=True) as mextop:
            time.sleep(microseconds / 1e6)
            os.killpg(mextop.pid, signal.SIGTERM)
            assert mextop.wait(PATIENCE) in (-signal.SIGTERM, 128 + signal.SIGTERM)


def start_live(terminal, prefix=""):
    terminal.start_mextop("--", "sh", "-c", "echo pid $$.; exec cat", prefix=prefix)
    return int(terminal.wait_for(r"^pid (\d+)\.")[1])


def test_the_host_is_hung_up_on_although_the_shell_outlives_the_terminal(folder):
    with Terminal(folder) as terminal:
        host = start_live(terminal, prefix="""exec sh -c 'trap : HUP; "$@"' sh """)
    assert is_gone(host)


def test_killing_a_suspended_live_view_reaches_the_host(folder):
    with Terminal(folder) as terminal:
        host = start_live(terminal)
        terminal.press("C-z")
        terminal.wait_for("Stopped")
        terminal.type("kill %1")
        wait_until(lambda: is_gone(host))


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_host_that_dies_of_the_signal_leaves_its_profile(folder, send):
    with Launched(folder, ["sh", "-c", "echo ready; exec cat"], "-q") as mextop:
        assert mextop.read_line() == "ready"
        send(mextop.pid, signal.SIGUSR2)
        mextop.process.wait()
        report = mextop.finish()
    assert (report.status, report["exit"]) == (128 + signal.SIGUSR2, {"signal": signal.SIGUSR2})


def test_an_attached_mextop_outlives_a_warning_from_the_scheduler(folder):
    build_mex(folder, "trivial.c")
    with Octave(folder) as octave, Attached(folder, octave.pid) as attached:
        for number in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGXCPU):
            attached.process.send_signal(number)
        octave.run("trivial(1);")
        report = attached.finish()
    assert (report.status, report.counts()) == (0, {"trivial": (1, 0, 0)})
