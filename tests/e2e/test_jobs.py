"""These test --job, and the merging of recordings. The schedulers' variables are set by hand here."""
import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess

import pytest
from building import FIXTURES, build_mex
from jobs import calls_by_rank, calls_so_far, imbalances, merged
from running import MEXTOP, OCTAVE, PATIENCE, Attached, Child, Octave, children_of, family_of, run_mextop, wait_until
from sql import query
from terminal import Terminal

STRACE = ["strace", "-qq", "-e", "signal=none", "-o", "calls.txt"]


def step(rank, size=2, job="12"):
    return {"SLURM_JOB_ID": job, "SLURM_STEP_ID": "0", "SLURM_PROCID": str(rank), "SLURM_STEP_NUM_TASKS": str(size),
            "SLURMD_NODENAME": f"node{rank}"}


def run_task(folder, script, variables, *options):
    done = run_mextop("--job", "prof", *options, "--", *OCTAVE, "--eval", script, cwd=folder,
                      env={**os.environ, **variables})
    assert done.stderr.replace("error: ignoring const execution_exception& while preparing to exit\n", "") == ""
    return done.returncode


def calls(count, seconds=0.001):
    return f"for i = 1:{count}, busy({seconds}); end"


class Task(Child):
    """This runs a task whose Octave takes its commands from the test."""

    def __init__(self, folder, variables):
        super().__init__([MEXTOP, "--job", "prof", "--", *OCTAVE], folder, env={**os.environ, **variables},
                         stderr=subprocess.DEVNULL)

    def run(self, code):
        assert self.ask(f"{code}; disp('done'); fflush(stdout);") == "done"

    def kill(self):
        for pid in family_of(self.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def __exit__(self, *_):
        self.kill()
        super().__exit__()


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    build_mex(folder, "busy.c")
    assert run_task(folder, calls(30), step(0)) == run_task(folder, calls(10, 0.1), step(1)) == 0
    return folder


@pytest.fixture
def job(two_ranks, folder):
    shutil.copytree(two_ranks, folder, dirs_exist_ok=True)
    return folder


def recording_of(folder, rank):
    (path,) = (folder / "prof").glob(f"*-rank{rank}-*")
    return path


@pytest.mark.parametrize("variables, name, rank", [
    (step(3, 4), "slurm-12.0-rank3-node3", 3),
    ({**step(0, 1), "SLURMD_NODENAME": "n"}, "slurm-12-n", None),
    ({"SLURM_JOB_ID": "12", "SLURM_PROCID": "0", "SLURM_NTASKS": "4", "SLURM_TASK_PID": "1"}, "slurm-12-HERE", None),
    ({"SLURM_JOB_ID": "14", "SLURM_ARRAY_JOB_ID": "12", "SLURM_ARRAY_TASK_ID": "7"}, "slurm-12-task7-HERE", 7),
    ({**step(1), "OMPI_COMM_WORLD_RANK": "5", "PMIX_NAMESPACE": "prterun-a/b@1"}, "mpi-prterun-a-b-1-rank5-node1", 5),
    ({**step(1), "PMIX_RANK": "1", "PMIX_NAMESPACE": "slurm.pmix.12.0"}, "slurm-12.0-rank1-node1", 1),
    ({"PMI_RANK": "2"}, "mpi-rank2-HERE", 2),
    ({"PMI_RANK": "two"}, "run-HERE", None)])
def test_a_task_knows_its_job_machine_and_rank(folder, variables, name, rank):
    done = run_mextop("--job", "new/prof", "--", "env", "-i", "/bin/sh", "-c", "exit 3", cwd=folder,
                      env={**os.environ, **variables})
    assert (done.returncode, done.stderr) == (3, "")
    (recording,) = (folder / "new/prof").iterdir()
    name = name.replace("HERE", socket.gethostname())
    assert re.fullmatch(name + r"-[0-9a-f]{10}\.mextop", recording.name)
    (process,) = merged(folder, "new/prof")["processes"]
    assert process["rank"] == rank and name.endswith(process["machine"])


def test_an_attached_process_gives_its_own_rank(folder):
    with Octave(folder, env={**os.environ, **step(1)}) as octave, Attached(folder, octave.pid) as mextop:
        assert calls_by_rank(mextop.finish()) == {1: 0}


def test_a_folder_that_cannot_be_made_stops_the_task_before_its_host(folder):
    (folder / "prof").touch()
    done = run_mextop("--job", "prof", "--", "touch", "ran", cwd=folder)
    assert done.returncode == 125 and "cannot write prof: Not a directory" in done.stderr
    assert not (folder / "ran").exists()


def test_a_folder_that_is_removed_during_the_job_is_made_again(folder):
    script = "until ls prof/*.mextop; do sleep 0.1; done; rm -r prof"
    assert run_mextop("--job", "prof", "--", "sh", "-c", script, cwd=folder).returncode == 0
    assert merged(folder, "prof")["exit"] == {"code": 0}


def test_a_merge_adds_counts_and_histograms_and_can_be_saved(job):
    report, parts = merged(job, "prof"), [merged(job, recording_of(job, rank)) for rank in range(2)]
    entry, (short, long) = report.entry("busy"), (part.entry("busy") for part in parts)
    assert entry["calls"] == 40 and entry["total_s"] == pytest.approx(short["total_s"] + long["total_s"])
    assert short["p50_s"] <= entry["p50_s"] <= short["max_s"] * 1.016
    assert entry["p99_s"] == max(short["max_s"], long["max_s"])
    assert entry["ranks"] == pytest.approx(
        {"min_s": short["total_s"], "mean_s": entry["total_s"] / 2, "max_s": long["total_s"]})
    assert short["ranks"] is None
    assert {(row["rank"], row["machine"]) for row in report["processes"]} == {(0, "node0"), (1, "node1")}
    assert "rank 1 (on node1) works" in imbalances(report)[0]["text"]

    assert run_mextop("report", "prof", "-o", "all.mextop", cwd=job).returncode == 0
    assert merged(job, "all.mextop") == report == merged(job, recording_of(job, 1), recording_of(job, 0))
    assert query(job / "all.mextop", "SELECT rank, machine, calls FROM rank_entry_times") == [
        (1, "node1", 10), (0, "node0", 30)]
    diff = json.loads(run_mextop("diff", "prof", "all.mextop", "--format=json", cwd=job).stdout)
    assert diff["entries"][0]["before_s"] == diff["entries"][0]["after_s"] == entry["total_s"]


@pytest.mark.parametrize("other_seconds, is_uneven", [(2.4, False), (0.3, True)])
def test_a_rank_that_runs_several_hosts_in_turn_has_the_work_of_all(folder, other_seconds, is_uneven):
    def hosts(count, seconds):
        return ["sh", "-c", "; ".join([shlex.join([*OCTAVE, "--eval", f"pause({seconds})"])] * count + ["true"])]
    for rank, command in enumerate([hosts(3, 0.75), hosts(1, other_seconds)]):
        run_mextop("--job", "prof", "--", *command, cwd=folder, env={**os.environ, **step(rank)})
    report = merged(folder, "prof")
    assert 2 < report["ranks"][0]["work_s"] <= report["tasks"][0]["wall_s"]
    assert any("rank 0 (on node0) works" in row["text"] for row in imbalances(report)) == is_uneven, report.text


def test_the_ranks_of_each_array_task_are_compared_with_each_other(folder):
    for task, rank, seconds in [(1, 0, 0.2), (1, 1, 0.2), (2, 0, 0.1), (2, 1, 1.5)]:
        array = {"SLURM_ARRAY_JOB_ID": "9", "SLURM_ARRAY_TASK_ID": str(task)}
        run_task(folder, f"pause({seconds})", {**step(rank), **array})
    assert "rank 1 of task 2 (on node1) works" in imbalances(merged(folder, "prof"))[0]["text"]


def test_two_machines_may_use_one_pid(job):
    for path in (job / "prof").iterdir():
        for table in "run", "tasks", "processes", "arguments", "threads", "entry_shares", "calls":
            query(path, f"UPDATE {table} SET pid = 77 WHERE pid = {merged(job, path)['processes'][0]['pid']}")
        query(path, "UPDATE processes SET real_pid = 77")
    report = merged(job, "prof")
    assert sorted((row["pid"], row["calls"]) for row in report["processes"]) == [(77, 10), (77, 30)]


def test_builds_are_matched_by_identity_and_not_by_path(job):
    (job / "copy").mkdir()
    shutil.copy(job / "busy.mex", job / "copy")
    run_task(job, "cd copy; " + calls(5), step(2))
    assert merged(job, "prof").entry("busy")["calls"] == 45
    for rank in range(3):
        query(recording_of(job, rank), "UPDATE modules SET built = built - 60")
    build_mex(job, "busy.c", "-DWORK=other")
    run_task(job, calls(7), step(3))
    report = merged(job, "prof")
    assert {row["build"]: row["calls"] for row in report["entries"]} == {1: 45, 2: 7}
    assert "different builds of busy.mex" in report.text


def test_each_tasks_copy_of_a_script_is_one_script_unless_its_text_differs(folder):
    for rank, text in enumerate(["pause(0.3);", "pause(0.3);", "pause(0.31);"]):
        (folder / str(rank % 2)).mkdir(exist_ok=True)
        (folder / f"{rank % 2}/work.m").write_text(text)
        run_task(folder, f"source {rank % 2}/work.m", step(rank, 3))
    lines = [row for row in merged(folder, "prof")["script"] if row["own"]]
    assert [row["file"] for row in lines] == ["work.m", "work.m #2"]
    assert lines[0]["total_s"] > 0.5 and lines[0]["ranks"]["min_s"] == 0


@pytest.mark.parametrize("damage", [
    lambda data: data[:5000], lambda data: b"", lambda data: data[:8192].ljust(len(data)),
    lambda data: data[:len(data) // 4].ljust(len(data))])
def test_a_damaged_recording_is_named_and_hides_no_other(job, damage):
    path = recording_of(job, 1)
    path.write_bytes(damage(path.read_bytes()))
    report = merged(job, "prof")
    assert report.entry("busy")["calls"] == 30
    assert all(path.name in text and "Missing: 1." in text for text in (report.text, report.stdout))
    recording_of(job, 0).unlink()
    done = run_mextop("report", "prof", cwd=job)
    assert done.returncode == 125 and path.name in done.stderr


def test_a_folder_shows_its_newest_job_and_named_files_are_added_with_a_note(job):
    run_task(job, calls(3), step(0, job="13"))
    report = merged(job, "prof")
    assert report.entry("busy")["calls"] == 3 and "as in prof/slurm-12.0-*" in report.text
    assert merged(job, *job.glob("prof/slurm-12.0-*")).entry("busy")["calls"] == 40
    report = merged(job, *job.glob("prof/*"))
    assert report.entry("busy")["calls"] == 43 and "come from 2 jobs" in report.text
    assert "an even share among 2 " in imbalances(report)[0]["text"]


@pytest.mark.parametrize("variables, note", [
    ({}, "at different times"), (step(0, 1), "at different times"), ({"PMI_RANK": "0"}, "recordings of rank 0")])
def test_runs_with_no_job_id_of_their_own_are_not_mixed_in_silence(folder, variables, note):
    build_mex(folder, "busy.c")
    run_task(folder, calls(1), variables)
    run_task(folder, calls(5, 0.1), variables)
    report = merged(folder, "prof")
    assert report.entry("busy")["calls"] == 6 and note in report.text and not imbalances(report)


def test_nothing_counts_twice_in_silence(job):
    run_mextop("report", "prof", "-o", "prof/all.mextop", cwd=job)
    report = merged(job, "prof", recording_of(job, 0))
    assert report.entry("busy")["calls"] == 40
    assert "all.mextop is left out" in report.text and "given twice" in report.text
    shutil.copy(recording_of(job, 1), job / "prof/copy.mextop")
    assert "copies of others" in merged(job, "prof").text


def test_recordings_of_every_format_merge(folder):
    samples = sorted((FIXTURES / "recordings").glob("*.mextop"))
    parts = [json.loads(sample.with_suffix(".json").read_text()) for sample in samples]
    report = merged(folder, *samples)
    for kind, field in ("entries", "calls"), ("functions", "self_s"):
        assert sum(row[field] for row in report[kind]) == pytest.approx(
            sum(row[field] for part in parts for row in part[kind]))
    assert report["wall_s"] <= sum(part["wall_s"] for part in parts) and not imbalances(report)


def test_what_is_a_trifle_in_each_task_is_no_finding_of_the_job(folder):
    build_mex(folder, "trivial.c")
    for rank in range(2):
        run_task(folder, "for i = 1:6000, trivial(1); end", step(rank))
    assert "tiny-calls" not in merged(folder, "prof").text
    run_task(folder, "for i = 1:30000, trivial(1); end", step(2))
    assert "tiny-calls" in merged(folder, "prof").text


def test_a_crash_and_memory_errors_keep_their_lines_and_the_crash_its_rank(folder):
    source = folder / "bad.c"
    source.write_text('#include "mex.h"\n#include <stdlib.h>\n'
                      "void mexFunction(int nlhs, mxArray **plhs, int nrhs, const mxArray **prhs) {\n"
                      "volatile char *volatile block = malloc(16); block[16] = 1;\n"
                      "if (nrhs) *(volatile int *)0 = 1;\n}\n")
    build_mex(folder, source)
    run_task(folder, "bad()", step(0), "--check")
    run_mextop("--job", "prof", "--check", "--", *OCTAVE, "--eval", "bad(1)", cwd=folder, env={**os.environ, **step(1)})
    report = merged(folder, "prof")
    assert [(row["kind"], row["line"], row["count"]) for row in report["problems"]] == [("overflow", 4, 2)]
    assert [report["crash"][field] for field in ("line", "rank", "machine")] == [5, 1, "node1"]
    assert report["exit"] == {"signal": 11} and "1 failed, 1 ended" in report.text


def test_neither_side_takes_a_lock_and_an_update_is_one_rename(folder):
    build_mex(folder, "busy.c")
    traced = [*STRACE, "-y", "-e", "trace=fcntl,flock,rename,pwrite64"]
    subprocess.run([*traced, MEXTOP, "--job", "prof", "--", *OCTAVE, "--eval", calls(3)], cwd=folder, check=True,
                   env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}, capture_output=True, timeout=PATIENCE)
    written = (folder / "calls.txt").read_text()
    assert "rename(" in written and not re.search(r"SETLK|flock|pwrite64\(\d+<[^>]*\.mextop>", written)
    subprocess.run([*traced, "-f", MEXTOP, "report", "prof"], cwd=folder, check=True, capture_output=True,
                   env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}, timeout=PATIENCE)
    assert not re.search("SETLK|flock", (folder / "calls.txt").read_text())


@pytest.mark.parametrize("size, seconds", [(2, 2), (1000, 10)])
def test_a_larger_job_updates_less_often(folder, size, seconds):
    with Task(folder, step(0, size)):
        (path,) = wait_until(lambda: list(folder.glob("prof/*.mextop")))
        assert query(path, "SELECT update_ns FROM tasks") >= [(seconds * 1e9,)]


def test_a_killed_task_keeps_its_last_update_and_is_named(job):
    with Task(job, step(2)) as task:
        task.run(calls(7))
        wait_until(lambda: calls_so_far(job, "prof").get(2) == 7)
        task.kill()
    report = merged(job, "prof")
    assert calls_by_rank(report) == {0: 30, 1: 10, 2: 7} and report["exit"] is None
    assert re.search(r"1 of the 3 recordings is unfinished.*" + recording_of(job, 2).name, report.text)
    query(recording_of(job, 2), "UPDATE tasks SET started_at = started_at - 600000000000")
    assert re.search(r"^  2 +node2 +stale +6\d\d s", merged(job, "prof").text, re.M)


def test_sigterm_updates_the_recording_without_waiting_for_the_host(folder):
    """A job of this size is updated once a minute. So the three updates are the first, SIGTERM's and the last."""
    script = "trap '' TERM; echo ready; read line"
    with Child([*STRACE, "-e", "trace=rename", MEXTOP, "--job", "prof", "--", "sh", "-c", script], folder, allow=False,
               env={**os.environ, **step(0, 10000), "ASAN_OPTIONS": "detect_leaks=0"}) as strace:
        assert strace.read_line() == "ready"
        (path,) = wait_until(lambda: list(folder.glob("prof/*.mextop")))
        os.kill(children_of(strace.pid)[0], signal.SIGTERM)
        wait_until(lambda: query(path, "SELECT finished FROM run") == [(1,)])
        strace.send("")
        strace.process.wait(PATIENCE)
    assert (folder / "calls.txt").read_text().count("rename(") == 3


def test_the_view_follows_a_job_and_opens_one_rank(folder):
    build_mex(folder, "busy.c")
    with Terminal(folder, 120, 40) as terminal:
        terminal.start_mextop("view", "prof")
        terminal.wait_for("waiting for the first recording in prof")
        with Task(folder, step(0)) as first, Task(folder, step(1)) as second:
            first.run(calls(3, 0.05))
            second.run(calls(4, 0.05))
            terminal.wait_for(r"^busy +7 ")
            terminal.wait_for(r"2 ranks: 2 running(.|\n)*STATE +AGE.*\n0 +node0 +running +[\d.]+ m?s")
            terminal.press("R", "Down", "Enter")
            terminal.wait_for(r"rank 1 on node1(.|\n)*^busy +4 ")
            assert "Missing" not in terminal.screen()
            second.run(calls(1))
            terminal.wait_for(r"^busy +5 ")
            terminal.press("Escape")
            terminal.wait_for_selection("^1 +node1")
            terminal.press("4")
            terminal.wait_for("line: work")
            first.send("exit(3)")
            terminal.wait_for("1 running, 1 failed(.|\n)*line: work")
            terminal.press("1")
            terminal.wait_for(r"node0 +exited 3(.|\n)*^busy +8 ")
        run_task(folder, calls(2), step(0, job="13"))
        terminal.wait_for(r"^busy +2 ")
        terminal.press("q")
        assert terminal.wait_for_status() == 0


def test_the_view_opens_one_rank_of_a_saved_merge(job):
    run_mextop("report", "prof", "-o", "all.mextop", cwd=job)
    with Terminal(job, 120, 40) as terminal:
        terminal.start_mextop("view", "all.mextop")
        terminal.wait_for(r"LEAST +MEAN +MOST.*\nbusy +40 ")
        terminal.click("node1 +exited")
        terminal.press("Enter")
        terminal.wait_for(r"rank 1 on node1(.|\n)*^busy +10 ")
        terminal.press("R", "1")
        terminal.wait_for(r"^busy +40 ")


@pytest.mark.parametrize("arguments, message", [
    (["report", "."], "holds no recording"), (["report", ".", "absent"], "cannot open absent"),
    (["report", "--job", "prof", "."], "does not apply"), (["--job", "", "--", "true"], "--job takes")])
def test_misuse(folder, arguments, message):
    done = run_mextop(*arguments, cwd=folder)
    assert done.returncode == 125 and message in done.stderr
