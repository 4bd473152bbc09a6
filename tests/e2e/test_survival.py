"""Whatever happens to mextop, the host carries on; whatever the host does, mextop does."""
import contextlib
import os
import random
import re
import signal
import subprocess

import pytest
import soak
from building import build_mex, marked_line
from running import (MEXTOP, OCTAVE, Attached, Octave, is_gone, profile, profile_octave, status_field, tracer_of,
                     wait_until)
from terminal import Terminal


@pytest.mark.parametrize("host", soak.HOSTS)
def test_attaches_that_end_at_random_moments(folder, host):
    soak.attach_at_random(folder, host, rounds=30, seed=1)


def test_launches_killed_at_random_moments(folder):
    soak.kill_launches(folder, rounds=30, seed=1)


def test_clean_attaches_leave_no_growth(folder):
    soak.attach_cleanly(folder, rounds=30)


@pytest.mark.parametrize("afterwards", ["auto", "trap"])
def test_octave_outlives_a_killed_tracer_and_can_be_attached_to_again(folder, afterwards):
    build_mex(folder, "trivial.c")
    build_mex(folder, "fails.c")
    work = "clear fails; x = 0; for i = 1:100, x = trivial(x); try, fails(i > 90); catch, x++; end; end; answer = x;"
    with Octave(folder) as octave:
        with Attached(folder, octave.pid) as attached:
            assert octave.run(work) == "110"
            os.kill(tracer_of(octave.pid), signal.SIGKILL)
            report = attached.finish(None)
        assert report.status == 125 and "tracer process died" in report["warnings"][0] + report.text
        assert octave.run(work) == "110"
        with Attached(folder, octave.pid, "--probes", afterwards) as attached:
            assert octave.run(work) == "110"
            assert attached.finish().counts() == {"trivial": (100, 0, 0), "fails": (100, 10, 0)}


def test_a_stopped_view_holds_nobody_up(folder):
    build_mex(folder, "deep.c")
    with Octave(folder) as octave, Attached(folder, octave.pid, "-F", 10000) as attached:
        attached.process.send_signal(signal.SIGSTOP)
        # This makes enough stacks to fill every queue.
        assert octave.run("deep(2, 900); for i = 1:9, deep(0, 1); system('true'); clear deep; end; answer = i;") == "9"
        attached.process.send_signal(signal.SIGCONT)
        report = attached.finish()
    assert report.counts() == {"deep": (10, 0, 0)}, report.text
    assert report["samples"]["lost"] > 0 and "were lost" in report.text


def test_the_time_limit_frees_the_host_although_the_view_is_stopped(folder):
    with Octave(folder) as octave, Attached(folder, octave.pid, "-d", 1) as attached:
        attached.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: status_field(octave.pid, "TracerPid") == "0")
        assert octave.run("answer = 1;") == "1"


def test_a_full_disk_is_reported_and_the_host_is_unharmed(folder):
    build_mex(folder, "trivial.c")
    report = profile(folder, [*OCTAVE, "--eval", "disp(trivial(1))"], "-o", "/dev/full", "--format", "json")
    assert report.status == 125 and "cannot write /dev/full: No space left" in report.text
    assert report.numbers() == [2] and report.counts() == {"trivial": (1, 0, 0)}


@pytest.mark.parametrize("mishap", ["killed", "ctrl-z", "ctrl-s"])
def test_a_host_under_the_live_view_carries_on(folder, mishap):
    build_mex(folder, "trivial.c")
    script = """fprintf('pid %d.\\n', getpid()); while !exist('go', 'file'), trivial(1); end
        for i = 1:20000, fprintf('line %d\\n', trivial(i)); end; fclose(fopen('done', 'w'));"""
    (folder / "job.m").write_text(script)
    with Terminal(folder) as terminal:
        terminal.start_mextop("-q", "--", *OCTAVE, "job.m")
        host = int(terminal.wait_for(r"pid (\d+)\.")[1])
        tracer = tracer_of(host)
        if mishap == "killed":
            keeper = int(status_field(tracer, "PPid"))
            os.kill(int(status_field(keeper, "PPid")), signal.SIGKILL)
            # The process exits by itself once the view is gone.
            with contextlib.suppress(ProcessLookupError):
                os.kill(tracer, signal.SIGKILL)
        else:
            terminal.press("C-z" if mishap == "ctrl-z" else "C-s")
        (folder / "go").touch()
        wait_until((folder / "done").exists)
        wait_until(lambda: is_gone(host))
        if mishap != "killed":
            terminal.type("fg") if mishap == "ctrl-z" else terminal.press("C-q")
            terminal.wait_for("host exited with status 0")
            terminal.press("q")
        terminal.wait_for("line 20001")


@pytest.mark.parametrize("how, number, name", [(0, 11, "SIGSEGV"), (1, 6, "SIGABRT"), (2, 11, "SIGSEGV")])
def test_a_crash_is_reported_with_its_stack(folder, probes, how, number, name):
    build_mex(folder, "../faulty/crashes.c")
    build_mex(folder, "busy.c")
    command = ["sh", "-c", 'ulimit -c 0; exec "$@"', "sh", *OCTAVE, "--eval", f"busy(0.1); crashes({how})"]
    report = profile(folder, command, probes, "-o", "report.txt")
    assert report.status == 128 + number and report["exit"] == {"signal": number}
    assert report.counts() == {"busy": (1, 0, 0), "crashes": (1, 0, 1)}
    stack = report["crash"]["stack"]
    assert [frame["function"] for frame in stack if frame["module"] == "crashes.mex"] == ["go_wrong", "mexFunction"]
    if how == 0:
        assert stack[0]["line"] == marked_line("../faulty/crashes.c", "fault")
    assert re.search(rf"Crash: {name}[\s\S]*go_wrong", (folder / "report.txt").read_text())


@pytest.mark.parametrize("seed", [1, 2])
def test_a_scribbled_channel_harms_nobody(folder, seed):
    build_mex(folder, "../faulty/scribbles.c")
    build_mex(folder, "trivial.c")
    script = f"trivial(1); pause(0.3); disp(scribbles({seed}) > 0); x = 0; for i = 1:99, x = trivial(x); end; disp(x)"
    report = profile_octave(folder, script)
    assert report.numbers() == [1, 99]
    assert any("wrote over" in warning for warning in report["warnings"])
    assert all(entry["calls"] <= 100 and entry["total_s"] <= report["wall_s"] for entry in report["entries"])


def spans_to_damage(path):
    """Returns the spans that the loader does not need: section headers, symbols, DWARF and unwind tables."""
    table = subprocess.check_output(["readelf", "-SW", path], text=True)
    spans = [(int(offset, 16), int(size, 16)) for offset, size in
             re.findall(r"\.(?:debug_\w+|symtab|strtab|shstrtab|eh_frame\w*) +\w+ +\w{16} (\w+) (\w+)", table)]
    start = int(re.search(r"starting at offset (\w+)", table)[1], 16)
    return [*spans, (start, path.stat().st_size - start)]


def test_damaged_files_neither_crash_nor_hang_mextop(folder):
    path = build_mex(folder, "inlines.c")
    intact, spans, chance = path.read_bytes(), spans_to_damage(path), random.Random(7)
    names = [f"damaged{i}" for i in range(60)]
    for i, name in enumerate(names):
        content = bytearray(intact)
        start, size = spans[i % len(spans)]
        for _ in range(chance.choice([2, 10, 60])):
            content[start + chance.randrange(size)] = chance.choice([0, 0xff, chance.randrange(256)])
        (folder / f"{name}.mex").write_bytes(content)
    report = profile_octave(folder, "".join(f"{name}(0.02);" for name in names))
    assert {entry["name"] for entry in report["entries"]} == set(names)


def test_an_unwind_rule_that_loops_is_given_up_on(folder):
    build_mex(folder, "../faulty/looping_table.c")
    assert profile_octave(folder, "looping_table(0.2);", "-F", 100).function("work")["total_s"] > 0


def test_a_library_truncated_after_use_does_no_harm(folder):
    build_mex(folder, "busy.c")
    script = "busy(0.2); clear busy; fclose(fopen('busy.mex', 'w'));"
    assert profile_octave(folder, script, "--all", "-m", "other")["samples"]["in_scope"] > 0


def test_the_hosts_exit_sends_no_hang_up_to_a_batch_job():
    """A job is an orphaned process group. The kernel hangs up on a newly orphaned group that has a stopped member."""
    script = """sleep 1000 & kill -STOP $!; until grep -q stopped /proc/$!/status; do :; done
        "$0" -q -b -- true; grep State /proc/$!/status; kill -KILL $!"""
    done = subprocess.run(["sh", "-c", script, MEXTOP], capture_output=True, text=True, start_new_session=True)
    assert done.returncode == 0 and "stopped" in done.stdout
