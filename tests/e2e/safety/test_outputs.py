"""Outputs are written in awkward places, and none is lost in silence."""
import json
import os
import resource
import select
import signal
import subprocess

import pytest
from building import build_hazard, build_mex
from running import (MEXTOP, OCTAVE, PATIENCE, Child, Launched, profile_octave, run_mextop, wait_for_recording,
                     wait_until)

ENDINGS = ["json", "mextop", "html", "speedscope.json", "folded", "txt"]


def calls_in(path):
    text = run_mextop("report", path, "--format", "json").stdout if path.suffix == ".mextop" else path.read_text()
    return sum(entry["calls"] for entry in json.loads(text)["entries"])


def test_a_small_stack_limit_is_the_hosts_alone(folder):
    def limit_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (128 << 10, 128 << 10))

    host = build_hazard(folder, "plain_calls")
    outputs = [word for ending in ENDINGS for word in ("-o", f"run.{ending}")]
    done = run_mextop(*outputs, "--all", "--", "sh", "-c", 'ulimit -s; exec "$0"', host, cwd=folder,
                      preexec_fn=limit_stack)
    assert (done.returncode, done.stdout.split()[0]) == (0, "128"), done.stderr
    assert calls_in(folder / "run.json") == int(done.stdout.split()[-2]) > 0
    for command in (["report", "run.mextop", "-o", "again.html"], ["diff", "run.mextop", "run.mextop"]):
        assert run_mextop(*command, cwd=folder, preexec_fn=limit_stack).returncode == 0


@pytest.mark.parametrize("ending", ["json", "mextop"])
def test_a_dangling_link_is_written_through(folder, ending):
    build_mex(folder, "trivial.c")
    (folder / "results").mkdir()
    (folder / "results" / "middle").symlink_to(f"first.{ending}")
    link = folder / f"latest.{ending}"
    link.symlink_to("results/middle")
    profile_octave(folder, "trivial(1);", "-o", link.name)
    assert link.is_symlink() and calls_in(folder / "results" / f"first.{ending}") == 1


def test_a_loop_of_links_is_refused(folder):
    (folder / "loop.json").symlink_to("loop.json")
    done = run_mextop("-o", "loop.json", "--", "true", cwd=folder)
    assert done.returncode == 125 and "Too many levels of symbolic links" in done.stderr


def start_with_fifo(folder, name="pipe.json"):
    os.mkfifo(folder / name)
    return Launched(folder, ["true"], "-q", "-o", name)


def wait_for_complaint(mextop):
    assert select.select([mextop.process.stderr], [], [], PATIENCE)[0]
    assert b"waiting for a program to read pipe.json" in mextop.process.stderr.readline()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_fifo_with_no_reader_can_be_given_up(folder, number):
    with start_with_fifo(folder) as mextop:
        wait_for_complaint(mextop)
        assert mextop.output.exists()
        mextop.process.send_signal(number)
        report = mextop.finish()
    assert report.status == 125 and "gave up on pipe.json" in report.text


def test_a_late_reader_gets_everything(folder):
    with start_with_fifo(folder) as mextop:
        wait_for_complaint(mextop)
        assert json.loads((folder / "pipe.json").read_text()) == mextop.finish()


def test_a_reader_that_stalls_can_be_given_up(folder):
    with start_with_fifo(folder, "pipe.html") as mextop:
        reader = os.open(folder / "pipe.html", os.O_RDWR | os.O_NONBLOCK)
        with pytest.raises(BlockingIOError):
            while True:
                os.write(reader, bytes(4096))
        wait_until(mextop.output.exists)
        mextop.process.terminate()
        report = mextop.finish()
        os.close(reader)
    assert report.status == 125 and "gave up on pipe.html" in report.text


def rank(folder, name, calls):
    script = f"for i = 1:{calls}, trivial(i); end; disp('ready'); fflush(stdout); fgetl(stdin);"
    child = Child([MEXTOP, "-q", "-o", name, "--", *OCTAVE, "--eval", script], folder, stderr=subprocess.PIPE)
    assert child.read_line() == "ready"
    return child


def finish(child):
    stderr = child.process.communicate(b"\n", timeout=PATIENCE)[1].decode()
    assert child.process.returncode == 0, stderr
    return stderr


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("was_there", [False, True])
@pytest.mark.parametrize("ending", ["json", "mextop"])
def test_two_mextops_with_one_file_both_keep_their_profile(folder, ending, was_there, order):
    build_mex(folder, "trivial.c")
    path = folder / f"run.{ending}"
    if was_there:
        path.write_text("from last week")
    with rank(folder, path.name, 10) as first, rank(folder, path.name, 20) as second:
        said = "".join(map(finish, [first, second][::order]))
    (other,) = folder.glob(f"run.*.{ending}")
    assert sorted(map(calls_in, [path, other])) == [10, 20]
    assert said.count(f"so this output is in {other.name}") == 1
    assert not list(folder.glob(".mextop-*"))


def test_many_mextops_that_end_at_once_lose_nothing(folder):
    (folder / "run.speedscope.json").write_text("from last week")
    command = [MEXTOP, "-q", "-o", "run.speedscope.json", "-o", "run.json", "--", "sh", "-c", "echo ready; cat"]
    ranks = [Child([*command, number], folder) for number in range(8)]
    assert [child.read_line() for child in ranks] == ["ready"] * 8
    for child in ranks:
        child.process.stdin.close()
    assert [child.process.wait(PATIENCE) for child in ranks] == [0] * 8
    flames = set(folder.glob("run*.speedscope.json"))
    reports = set(folder.glob("run*.json")) - flames
    assert len(flames) == 8
    assert sorted(json.loads(path.read_text())["command"][-1] for path in reports) == list("01234567")


def test_a_recording_that_is_in_use_is_not_replaced_by_a_later_run(folder):
    build_mex(folder, "trivial.c")
    with rank(folder, "run.mextop", 10) as first:
        wait_for_recording(folder / "run.mextop", "SELECT sum(calls) = 10 FROM entries")
        assert "so this output is in" in profile_octave(folder, "trivial(1);", "-o", "run.mextop").text
        assert finish(first) == ""
    assert calls_in(folder / "run.mextop") == 10
    assert "so this output" not in profile_octave(folder, "trivial(1);", "-o", "run.mextop").text
    assert calls_in(folder / "run.mextop") == 1


def test_a_recording_goes_through_a_pipe(folder):
    build_mex(folder, "trivial.c")
    command = [MEXTOP, "-q", "--format", "mextop", "-o", "-", "--", *OCTAVE, "--eval", "trivial(1);"]
    (folder / "piped.mextop").write_bytes(subprocess.check_output(command, cwd=folder, timeout=PATIENCE))
    assert calls_in(folder / "piped.mextop") == 1
