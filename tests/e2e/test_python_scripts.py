"""These test Python's script lines, its GIL, its notebooks, and what mextop finds and advises there."""
import os

import pytest

import pythons
from pythons import PYTHON, copy_scripts, line_in, need
from running import Attached, Child, profile
from scripted import PARTS, script_function, script_line


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scrïpts ")
    pythons.build_plain(folder)
    copy_scripts(folder)
    return folder


@pytest.fixture(scope="module")
def timed(built):
    return profile(built, [PYTHON, "timed.py", "0.25"], "-o", "timed.mextop")


def line(report, script, mark):
    return script_line(report, script, line_in(script, mark))


def findings(report):
    return {row["id"]: row["text"] for row in report["findings"]}


def run(folder, script, *options):
    (folder / "job.py").write_text(script)
    return profile(folder, [PYTHON, "job.py"], *options)


@pytest.mark.parametrize("mark, part", [
    ("interpreter", "interpreter_s"), ("extension", "extension_s"), ("sleep", "wait_s"), ("callback", "interpreter_s"),
    ("collector", "gc_s"), ("class", "extension_s"), ("operator", "extension_s"), ("library", "library_s")])
def test_a_line_has_the_time_that_the_script_measured(timed, mark, part):
    row = line(timed, "timed.py", mark)
    assert row["total_s"] == pytest.approx(float(dict(map(str.split, timed.stdout.splitlines()))[mark]), rel=0.1)
    assert row[part] > 0.85 * row["total_s"] and sum(row[name] for name in PARTS) == pytest.approx(row["total_s"])


def test_inner_lines_and_functions_have_their_names(timed):
    assert line(timed, "timed.py", "generator")["function"] == "numbers"
    assert line(timed, "timed.py", "method")["function"] in ("Größe.__init__", "__init__")
    assert script_function(timed, "loop")["total_s"] == pytest.approx(
        line(timed, "timed.py", "interpreter")["total_s"] + line(timed, "timed.py", "generator")["total_s"], rel=0.01)
    assert f"the loop at timed.py:{line_in('timed.py', 'loop')}" in findings(timed)["interpreted-loop"]
    assert "numpy" in findings(timed)["interpreted-loop"] and timed["samples"]["truncated"] == 0


def test_script_and_native_frames_call_each_other_in_order(built):
    script = "import plain\ndef inner(): plain.spin(0.3)\ndef outer(): plain.call_back(inner)\nouter()"
    run(built, script, "--callers", "-o", "job.folded")
    stack = max((built / "job.folded").read_text().splitlines(), key=lambda text: int(text.split()[-1]))
    assert [name for name in stack.rpartition(" ")[0].split(";") if name in (
        "outer", "call_back", "inner", "spin", "burn")] == ["outer", "call_back", "inner", "spin", "burn"]


def test_an_operator_is_listed_as_sampled_and_not_counted(timed):
    entry = timed.entry("Counter.__getitem__")
    assert (entry["probe"], entry["calls"]) == ("none", 0) and "operators" in entry["reason"]
    assert entry["total_s"] == pytest.approx(line(timed, "timed.py", "operator")["total_s"], rel=0.05)
    assert any("Counter.__getitem__ are not counted" in text for text in timed["warnings"])


def test_with_no_probes_the_entries_are_sampled(built):
    entry = run(built, "import plain\nplain.spin(0.4)", "--probes", "off").entry("spin")
    assert entry["probe"] == "none" and entry["total_s"] == pytest.approx(0.4, rel=0.1)


def test_a_script_with_no_extension_is_profiled(folder):
    report = run(folder, "import time\nwhile time.process_time() < 0.6:\n    sorted(range(9999), key=str)\n")
    assert script_line(report, "job.py", 3)["interpreter_s"] > 0.4 and report["entries"] == []
    assert all(row["worker_s"] == 0 for row in report["script_functions"]) and "workers" not in report.text
    assert sum(row["self_s"] for row in report["functions"]) > 0.5
    assert "all of the time is the script's" in findings(report)["nothing-watched"]


def test_a_deep_stack_keeps_its_top_level_line(folder):
    report = run(folder, "import sys, time\nsys.setrecursionlimit(9000)\ndef down(n): return down(n - 1) if n else "
                         "time.sleep(0.5)\ndown(3000)")
    assert script_line(report, "job.py", 4)["total_s"] == pytest.approx(0.5, rel=0.2)


@pytest.mark.parametrize("work, advice", [("interpret", "Use processes"), ("keep_lock", "spin holds it. Release")])
def test_waiting_for_the_gil_is_shown_by_that_name(built, work, advice):
    if pythons.ask("sys", "getattr(sys, '_is_gil_enabled', lambda: True)()") == "False":
        pytest.skip("this Python has no GIL")
    report = profile(built, [PYTHON, "threads.py", work])
    assert line(report, "threads.py", "work")["gil_s"] == pytest.approx(float(report.stdout), rel=0.15)
    assert script_function(report, "waiting for the GIL")["total_s"] >= line(report, "threads.py", "work")["gil_s"]
    assert line(report, "threads.py", "join")["gil_s"] < 0.1 < line(report, "threads.py", "join")["wait_s"]
    assert advice in findings(report)["lock-contention"]
    assert all(row["worker_s"] < 0.05 for row in report["entries"])  # A thread that is starting has no script yet.


def test_a_pools_threads_and_their_openmp_threads_work_for_the_line_that_waits(built):
    report = profile(built, [PYTHON, "pools.py", "futures-threads"])
    entry, row = report.entry("spin_freely"), line(report, "pools.py", "map")
    assert entry["calls"] == 8 and entry["worker_s"] > 0.3 * entry["cpu_s"]
    assert row["worker_s"] > 0.7 * (entry["cpu_s"] + entry["worker_s"])
    assert "lock-contention" not in findings(report)


def test_a_notebook_shows_its_cells_and_not_its_rest(built):
    need("ipykernel")
    environment = {**os.environ, "JUPYTER_RUNTIME_DIR": str(built), "IPYTHONDIR": str(built)}
    with Child([PYTHON, "notebook.py"], built, env=environment) as notebook:
        kernel = int(notebook.read_line())
        try:
            assert notebook.ask("import plain\\ndef work():\\n    plain.spin(0.3)  # größe") == "ok"
            with Attached(built, kernel) as mextop:
                assert list(map(notebook.ask, ["work()", "plain.half(1)", "work(); 1"])) == ["ok", "error", "ok"]
                assert notebook.ask("import time; time.sleep(0.2)") == "ok"
                report = mextop.finish()
        finally:
            notebook.process.stdin.close()
            notebook.process.wait()
    assert report.counts() == {"spin": (2, 0, 0), "half": (1, 1, 0)}
    assert report["script"][0]["function"] == "work" and "plain.spin(0.3)  # gr" in report.text
    assert sum(row["wait_s"] for row in report["script"]) == pytest.approx(0.2, abs=0.1)
    assert "lock-contention" not in findings(report)


def test_the_run_belongs_to_the_host_that_does_the_work(folder):
    (folder / "job.R").write_text("s <- 0\nfor (i in 1:3e7) s <- s + i\n")
    report = run(folder, "import subprocess\nsubprocess.run(['Rscript', 'job.R'])")
    assert script_line(report, "job.R", 2)["interpreter_s"] > 0
    assert "Use --all to profile R's own code" in findings(report)["nothing-watched"]


def test_tiny_calls_are_the_users_fault_only_in_the_users_loop(folder):
    need("numpy")
    assert " times, above all from job.py:2" in findings(
        run(folder, "import numpy\nfor i in range(600000): numpy.sqrt(i)"))["tiny-calls"]
    assert "tiny-calls" not in findings(
        run(folder, "import numpy\nnumpy.apply_along_axis(numpy.sort, 1, numpy.ones((200000, 2)))"))


def test_an_array_in_the_wrong_order_is_an_argument_copy(folder):
    pythons.build_fortran(folder)
    script = "import fortran, numpy\nx = numpy.ones((1500, 1500), order='{}')\nfor _ in range(60): fortran.corner(x)"
    assert "asfortranarray" in findings(run(folder, script.format("C")))["argument-copy"]
    assert "argument-copy" not in findings(run(folder, script.format("F")))


def test_the_heap_tells_a_leak_from_what_the_script_holds(built):
    need("numpy")
    script = ("import numpy, os, plain\nkept = []\nfor _ in range(50):\n"
              "    plain.leak(), plain.leak_own(), kept.append((plain.make_bytes(), numpy.ones(5000)))\n")
    for ending in "", "os._exit(0)":
        report = run(built, script + ending, "--heap")
        leaks = {row["entry"]: row["text"] for row in report["findings"] if row["id"] == "leak"}
        assert set(leaks) == {"leak", "leak_own"}
        assert f"plain.c:{line_in('plain.c', 'leak')}" in leaks["leak"] and "with PyMem_Free" in leaks["leak_own"]


def test_arrays_that_a_daemon_thread_keeps_past_the_exit_are_no_leak(built):
    need("numpy")
    script = ("import numpy, threading, time\nkept = [numpy.ones(5000) for _ in range(300)]\n"
              "threading.Thread(target=lambda: time.sleep(999), daemon=True).start()")
    report = run(built, script, "--heap")
    assert "leak" not in findings(report) and sum(row["live_bytes"] for row in report["heap"]["sites"]) > 12e6


def test_check_finds_an_overflow_and_nothing_else(built):
    script = "import plain\nplain.overflow(9), plain.leak_own()\nplain.overflow(10)\nprint('done')"
    report = run(built, script, "--check")
    assert [(row["kind"], row["entry"], row["line"]) for row in report["problems"]] == [
        ("overflow", "overflow", line_in("plain.c", "overflow"))]
    assert report.stdout == "done\n" and "without the GIL" in report.text


@pytest.mark.parametrize("start", ["work()", "t = threading.Thread(target=work); t.start(); t.join()"])
def test_a_crash_names_the_entry_and_both_lines(built, start):
    script = "import faulthandler, plain, threading\ndef work():\n    plain.crash()\nfaulthandler.enable()\n"
    report = run(built, script + start)
    assert (report.status, report["crash"]["entry"]) == (139, "crash")
    assert f"plain.c:{line_in('plain.c', 'crash')}" in report.text and "job.py:3" in report.text


def test_lines_far_apart_and_a_file_with_crlf_and_latin_1(folder):
    gap, wide = "\r\n" * 300, " + ".join(["len('x')"] * 200)
    script = (f"# coding: latin-1\r\nimport time\r\ndef größe():\r\n    for _ in (1, 2):\r\n"
              f"        max(time.sleep(0.1) or 0,{gap}{wide},{gap}time.sleep(0.2) or 0)\r\ngröße()")
    (folder / "my jöb.py").write_bytes(script.encode("latin-1"))
    report = profile(folder, [PYTHON, "my jöb.py"])
    assert {row["line"]: row["function"] for row in report["script"] if row["wait_s"] > 0.1} == {
        5: "größe", 605: "größe", 606: "(top level)"}
    assert script_line(report, "my jöb.py", 605)["wait_s"] == pytest.approx(0.4, rel=0.15)
