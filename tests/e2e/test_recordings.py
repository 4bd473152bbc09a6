"""These test recordings, and the commands `view`, `report` and `diff` that read them."""
import contextlib
import json
import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys

import pytest
import sql
from building import FIXTURES, build_mex, compile_fixture, marked_line, octave_flags
from running import (MEXTOP, OCTAVE, Attached, Octave, as_ordinary_user, profile_octave, run_mextop, tracer_of,
                     wait_until)
from terminal import Terminal

SAMPLES = sorted((FIXTURES / "recordings").glob("*.mextop"))
CALLS = "for i = 1:8, two_stages(); end"
CHANGED = marked_line("two_stages.c", "changed")


def query(path, statement):
    """A run that is still recording may hold the lock."""
    return sql.query(path, statement, timeout=60)


def report_of(path):
    done = run_mextop("report", path, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Records a slow and a fast build, then deletes their sources and modules."""
    folder = tmp_path_factory.mktemp("runs")
    for name, flags in [("before", []), ("after", ["-DFASTER"])]:
        source = shutil.copy(FIXTURES / "mex" / "two_stages.c", folder)
        module = compile_fixture(source, folder / "two_stages.mex", "-shared", "-fPIC", *octave_flags(), *flags)
        # The shell spells the secret out, so that the host's own command line does not have it.
        script = CALLS + "; system('env true a-secret\\-of-a-child');"
        profile_octave(folder, script, "-o", f"{name}.mextop", "-o", f"{name}.txt", "-o", f"{name}.json",
                       env={**os.environ, "TOKEN": "a-secret-of-the-environment"})
        os.unlink(source)
        module.unlink()
    return folder


def test_a_report_equals_the_live_one(runs):
    assert report_of(runs / "before.mextop") == json.loads((runs / "before.json").read_text())
    text = run_mextop("report", runs / "before.mextop").stdout
    assert text == (runs / "before.txt").read_text() and "x = x * 0.5 + i;" in text


def test_it_can_be_queried_and_holds_no_secret(runs):
    path = runs / "before.mextop"
    assert query(path, "SELECT name, calls FROM entry_times") == [("two_stages", 8)]
    hottest = report_of(path)["functions"][0]
    assert query(path, "SELECT name, self_s FROM function_times")[0] == ("changed", pytest.approx(hottest["self_s"]))
    assert query(path, "SELECT count(*) FROM calls") == [(8,)]
    assert not re.search(b"a-secret-of-(the-environment|a-child)", path.read_bytes())


def test_the_view_shows_source_and_assembly_that_are_gone(runs, folder):
    with Terminal(folder) as terminal:
        terminal.start_mextop("view", runs / "before.mextop")
        terminal.wait_for(r"host exited with status 0[\s\S]*^two_stages +8 ")
        terminal.press("Enter")
        terminal.wait_for_selection(rf" {CHANGED - 1} +for | {CHANGED} +x = ")
        terminal.press("a")
        terminal.wait_for("mulsd")
        terminal.press("q")
        assert terminal.wait_for_status() == 0
        terminal.expect_restored()


def test_it_survives_sigkill_and_a_reader(folder):
    build_mex(folder, "two_stages.c")
    path = folder / "run.mextop"
    with Octave(folder) as octave, Attached(folder, octave.pid, "-o", path) as mextop:
        wait_until(lambda: path.exists() and query(path, "SELECT * FROM run"))
        with contextlib.closing(sqlite3.connect(path, isolation_level=None, timeout=60)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM run").fetchall()
            octave.run(CALLS + "; pause(1);")
        wait_until(lambda: query(path, "SELECT calls FROM entry_times") == [(8,)])
        os.kill(tracer_of(octave.pid), signal.SIGKILL)
        mextop.process.kill()
    report = report_of(path)
    assert report["entries"][0]["calls"] == 8 and report["functions"][0]["name"] == "changed"
    assert report["exit"] is None and "unfinished" in report["warnings"][0]


def kill_a_writer(path, sql):
    script = ("import os, sqlite3, sys; database = sqlite3.connect(sys.argv[1], isolation_level=None);"
              "database.executescript(sys.argv[2]); os.kill(os.getpid(), 9)")
    assert subprocess.run([sys.executable, "-c", script, path, sql]).returncode == -signal.SIGKILL


def leave_a_journal(path):
    """The small cache makes SQLite write to the file itself before the commit, which never comes."""
    before = path.read_bytes()
    kill_a_writer(path, "PRAGMA cache_size = 1; BEGIN; DELETE FROM samples; UPDATE entries SET calls = 99;"
                        "UPDATE code SET bytes = randomblob(500000)")
    assert path.read_bytes()[:len(before)] != before


def leave_a_log(path):
    """Leaves a write-ahead log, which alone has the true count of calls."""
    query(path, "UPDATE entries SET calls = calls + 1")
    kill_a_writer(path, "PRAGMA journal_mode = WAL; UPDATE entries SET calls = calls - 1")


def state_of(folder):
    return {path.name: (path.is_file() and path.read_bytes(), path.stat().st_mtime_ns)
            for path in [folder, *folder.iterdir()]}


@pytest.mark.parametrize("read_only", [False, True], ids=["writable", "read-only"])
@pytest.mark.parametrize("prepare, beside", [
    (lambda path: None, []), (leave_a_journal, ["-journal"]), (leave_a_log, ["-shm", "-wal"]),
    (lambda path: query(path, "PRAGMA journal_mode = WAL"), [])], ids=["whole", "journal", "log", "empty log"])
def test_reading_changes_neither_the_file_nor_its_folder(runs, folder, prepare, beside, read_only):
    kept, temporary = folder / "kept", folder / "temporary"
    kept.mkdir()
    temporary.mkdir()
    temporary.chmod(0o777)
    path = shutil.copy(runs / "before.mextop", kept / "run.mextop")
    prepare(path)
    assert sorted(os.listdir(kept)) == [f"run.mextop{suffix}" for suffix in ["", *beside]]
    (folder / "link.mextop").symlink_to(path)
    mextop, user = as_ordinary_user(folder)
    for each in [*kept.iterdir(), kept]:
        each.chmod(0o555 if read_only else 0o777)
    before = state_of(kept)
    for name in path, folder / "link.mextop":
        done = run_mextop("report", name, "--format=json", mextop=mextop, env={**os.environ, "TMPDIR": temporary},
                          **user)
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout) == report_of(runs / "before.mextop")
    assert state_of(kept) == before and not os.listdir(temporary)
    kept.chmod(0o777)


def test_a_journal_is_recovered_without_tmpdir_and_a_lack_of_room_is_explained(runs, folder):
    path = shutil.copy(runs / "before.mextop", folder / "run.mextop")
    leave_a_journal(path)
    before = state_of(folder)
    done = run_mextop("report", path, env={**os.environ, "TMPDIR": folder / "absent"})
    assert done.stdout == (runs / "before.txt").read_text()
    done = run_mextop("report", path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert done.returncode == 125 and re.search("temporary copy.*File too large. Set TMPDIR", done.stderr)
    assert state_of(folder) == before


def test_a_failed_start_or_output_loses_nothing_else(runs, folder):
    old = shutil.copy(runs / "before.mextop", folder / "old.mextop")
    assert run_mextop("-o", old, "--", "no-such-host").returncode == 127
    assert old.read_bytes() == (runs / "before.mextop").read_bytes()

    (folder / "page.html").write_text("older")
    done = run_mextop("report", old, "-o", "page.html", "-o", "run.folded", cwd=folder,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert done.returncode == 125 and "cannot write page.html: File too large" in done.stderr
    assert (folder / "page.html").read_text() == "older" and "changed" in (folder / "run.folded").read_text()
    assert sorted(path.name for path in folder.iterdir()) == ["old.mextop", "page.html", "run.folded"]


def overwrite(path, content):
    path.write_bytes(content)


@pytest.mark.parametrize("spoil, message", [
    (lambda path: path.unlink(), "No such file"),
    (lambda path: overwrite(path, b""), "it is empty"),
    (lambda path: overwrite(path, b'{"format": 1}'), "it is JSON"),
    (lambda path: overwrite(path, path.read_bytes()[:50]), "cut short"),
    (lambda path: overwrite(path, path.read_bytes()[:-5000]), "cut short"),
    (lambda path: overwrite(path, path.read_bytes()[:9000].ljust(path.stat().st_size, b"x")), "is damaged"),
    (lambda path: query(path, "PRAGMA application_id = 7"), "another program's"),
    (lambda path: query(path, "PRAGMA user_version = 99"), "newer mextop"),
    (lambda path: query(path, "DROP TABLE samples"), "no such table"),
    (lambda path: query(path, "UPDATE stacks SET caller = id"), "'stacks' refers to"),
])
def test_a_bad_file_gets_a_clear_message(runs, folder, spoil, message):
    path = shutil.copy(runs / "before.mextop", folder / "bad.mextop")
    spoil(path)
    for command in ["report", path], ["view", path], ["diff", runs / "after.mextop", path]:
        done = run_mextop(*command)
        assert (done.returncode, done.stdout) == (125, "") and message in done.stderr and str(path) in done.stderr


def test_no_value_in_a_recording_crashes_mextop(runs, folder):
    chance = random.Random(6)
    columns = query(runs / "before.mextop", "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c "
                                            "WHERE m.type = 'table'")
    outputs = [f"--output=x.{kind}"
               for kind in "txt json html callgrind pb.gz folded speedscope.json trace.json".split()]
    for table, column in columns:
        path = shutil.copy(runs / "before.mextop", folder / "odd.mextop")
        value = chance.choice(["NULL", "-1", "0", "1", "4000000000", "9223372036854775807", "'text'", f"{column} + 1"])
        query(path, f"UPDATE OR IGNORE {table} SET {column} = {value}" if column not in ("id", "pid") else
              f"DELETE FROM {table} WHERE {column} % 2 = {chance.randrange(2)}")
        done = run_mextop("report", path, *outputs, cwd=folder)
        assert done.returncode == 0 or "is damaged" in done.stderr, (table, column, value, done.stderr)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_every_released_format_opens_whole(sample):
    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], old[key]) for key in old.keys() - {"warnings", "findings", "gpu"})
        if isinstance(old, list):
            return len(new) == len(old) and all(map(holds, new, old))
        return new == old
    assert holds(report_of(sample), json.loads(sample.with_suffix(".json").read_text()))
    assert "x = x * 0.5 + i;" in run_mextop("report", sample).stdout


def test_there_is_a_sample_of_todays_format(runs):
    assert query(runs / "before.mextop", "PRAGMA user_version") == [(len(SAMPLES),)]


def test_diff_tells_a_change_from_noise(runs):
    done = run_mextop("diff", "before.mextop", "after.mextop", "-o", "-", "-o", "diff.json", cwd=runs)
    assert re.search(r"two_stages +8 ", done.stdout) and re.search(r"x faster +changed", done.stdout)
    diff = json.loads((runs / "diff.json").read_text())
    entry, changed = diff["entries"][0], diff["functions"][0]
    assert (diff["format"], changed["name"], changed["within_noise"]) == ("mextop-diff", "changed", False)
    assert entry["before_s"] == report_of(runs / "before.mextop")["entries"][0]["total_s"]
    assert entry["after_per_call_s"] == pytest.approx(entry["after_s"] / 8)
    assert [row["within_noise"] for row in diff["functions"] if row["name"] == "same"] == [True]


def test_diff_words_the_change_of_an_entry(runs, folder):
    """The times are made up, since a call's real time grows when the machine is busy."""
    slower = shutil.copy(runs / "before.mextop", folder / "slower.mextop")
    query(slower, "UPDATE entries SET total_ns = 4 * total_ns")
    assert re.search(r"two_stages +8 .* 4.0x faster", run_mextop("diff", slower, runs / "before.mextop").stdout)
    assert re.search(r"two_stages +8 .* 4.0x slower", run_mextop("diff", runs / "before.mextop", slower).stdout)


def test_diff_follows_a_renamed_module(runs, folder):
    renamed = shutil.copy(runs / "before.mextop", folder / "renamed.mextop")
    query(renamed, "UPDATE modules SET name = 'other_' || name")
    diff = json.loads(run_mextop("diff", runs / "before.mextop", renamed, "--format=json").stdout)
    rows = diff["entries"] + diff["functions"]
    assert rows and all(row["before_s"] == row["after_s"] and row["within_noise"] for row in rows)


def test_the_view_compares_two_builds_and_saves(folder):
    build_mex(folder, "two_stages.c", "-DFASTER", name="faster")
    build_mex(folder, "two_stages.c")
    script = f"{CALLS}; clear two_stages; rename('faster.mex', 'two_stages.mex'); {CALLS}; {CALLS}"
    with Terminal(folder, 120, 30) as terminal:
        terminal.start_mextop("-q", "--", *OCTAVE, "--eval", script)
        terminal.wait_for(r"host exited[\s\S]*d diff")
        terminal.press("d")
        terminal.wait_for(r"two_stages #1 -> #2 +8 -> 16 [\s\S]*x faster +changed[\s\S]*~ .* same")
        terminal.press("Enter", "Enter")
        terminal.wait_for("changed in two_stages.c #2")
        terminal.press("w", "kept", "Enter")
        terminal.wait_for("Saved kept.mextop")
        terminal.press("w", "kept", "Enter")
        terminal.wait_for("It exists")
    assert [(row["build"], row["calls"]) for row in report_of(folder / "kept.mextop")["entries"]] in (
        [(1, 8), (2, 16)], [(2, 16), (1, 8)])


@pytest.mark.parametrize("arguments, message", [
    (["report"], "one recording"), (["diff", "a"], "two recordings"), (["view", "a", "-o", "x.txt"], "does not apply"),
    (["diff", "a", "b", "-o", "x.html"], "text or JSON"), (["a.mextop"], "mextop view a.mextop"),
    (["view", SAMPLES[0]], "needs a terminal")])
def test_misuse(folder, arguments, message):
    done = run_mextop(*arguments, cwd=folder, mextop=MEXTOP)
    assert done.returncode == 125 and message in done.stderr


def test_files_of_one_name_in_two_folders_are_said_to_be(folder):
    for package in "+a", "+b":
        (folder / package).mkdir()
        build_mex(folder / package, "busy.c", f"-Wl,--build-id=0x{ord(package[1]):08x}")
    report = profile_octave(folder, "a.busy(0.02); b.busy(0.02);", "-o", "a.mextop")
    assert any(re.search(r"#1 is .*\+a/busy.mex, #2 is .*\+b/busy.mex", warning) for warning in report["warnings"])
    assert "busy (several, summed)" in run_mextop("diff", "a.mextop", "a.mextop", cwd=folder).stdout
