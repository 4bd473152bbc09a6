"""These test the counts of Python's extension functions, in stripped files of each binding."""
import json
import os
import signal
import subprocess

import pytest

import pythons
from building import compile_fixture
from pythons import PYTHON, SOURCES, copy_scripts, need
from running import Attached, Child, changed_code, profile, run_mextop, tracer_of, wait_for_recording
from sql import query

BOUND = {"half": (307, 7), "Counter.step": (300, 0), "Counter.__init__": (1, 0), "describe": (20, 5), "twice": (11, 0),
         "inner.half": (13, 0), "nothing": (17, 0), "scale": (19, 0),
         "inner.Counter.__init__": (1, 0), "inner.Counter.step": (23, 0)}
# Each binding has its builder, the start of its module's name, and the calls and errors of one round of calls.py.
BINDINGS = {
    "plain": (pythons.build_plain, "plain.", {
        "half": (307, 7), "quarter": (329, 0), "jumps_to_half": (11, 0), "call_back": (31, 2), "use_lookalike": (5, 0),
        "Counter.__init__": (4, 3), "Counter.__call__": (13, 0), "Counter.step": (300, 0), "Counter.origin": (17, 0),
        "OnHeap.step": (19, 0), "Late.step": (23, 0)}),
    "compiled": (pythons.build_compiled, "compiled.", {
        "half": (307, 7), "twice": (17, 0), "four_times": (17, 0), "first": (24, 0), "Counter.__init__": (10, 3),
        "Counter.step": (300, 0), "Counter.first": (4, 0), "Ordinary.step": (19, 0)}),
    "bound": (pythons.build_bound, "bound.", BOUND),
    "nano": (pythons.build_nano, "nano.", BOUND),
    "fortran": (pythons.build_fortran, "fortran.", {"twice": (300, 0), "corner": (18, 7)}),
    "ufuncs": (lambda *_: need("numpy"), "_multiarray_umath.", {
        "hypot": (307, 7), "add": (300, 0), "arctan2": (11, 0), "fmax.reduce": (13, 0), "fmin.reduce": (17, 0),
        "ndarray.argmax": (19, 0), "frompyfunc": (40, 0), "abs (vectorized)": (20, 0), "round (vectorized)": (20, 0)}),
    "ctypes": (pythons.build_foreign, "lib", {"twice": (307, 7), "sum_of_eight": (11, 0), "toascii": (13, 0),
                                              "strlen": (17, 0)}),
    "cffi": (lambda *flags: (need("cffi"), pythons.build_foreign(*flags)), "lib", {"twice": (307, 7)}),
}


@pytest.fixture(scope="module", params=BINDINGS)
def binding(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bïnding ")
    BINDINGS[request.param][0](folder, "-g0", "-s")
    copy_scripts(folder)
    return request.param, folder


def check_counts(report, name, rounds=1):
    _, module, expected = BINDINGS[name]
    counts = {row["name"]: (row["calls"], row["errors"]) for row in report["entries"]
              if row["module"].startswith(module) and row["probe"] != "none"}
    if name == "ufuncs":  # numpy calls others as it starts.
        counts = {key: counts.get(key) for key in expected}
    assert counts == {key: (calls * rounds, errors * rounds) for key, (calls, errors) in expected.items()}
    assert not any(row["open"] for row in report["entries"])


def test_a_launch_counts_every_call_and_changes_no_result(binding, probes):
    name, folder = binding
    report = profile(folder, [PYTHON, "calls.py", name], probes)
    assert report.stdout == subprocess.check_output([PYTHON, "calls.py", name], cwd=folder, text=True)
    assert report["processes"][0]["host"] == "python"
    check_counts(report, name)


def test_each_attach_counts_its_own_calls_and_leaves_no_patch(binding):
    name, folder = binding
    with Child([PYTHON, "calls.py", name, "wait"], folder) as host:
        result = host.read_line()
        for rounds in 2, 1:
            with Attached(folder, host.pid) as mextop:
                assert [host.ask("") for _ in range(rounds)] == [result] * rounds
                check_counts(mextop.finish(), name, rounds)
            assert changed_code(host.pid) == [] and host.ask("") == result


def test_a_killed_mextop_leaves_a_dispatcher_that_asks_nobody(folder):
    need("numpy")
    script = "import numpy, sys\nfor line in sys.stdin: print(getattr(numpy, line.strip())(8.0), flush=True)"
    with Child([PYTHON, "-c", script], folder) as host:
        assert host.ask("sqrt").startswith("2.8")
        with Attached(folder, host.pid) as mextop:
            assert host.ask("cbrt") == "2.0"
            os.kill(tracer_of(host.pid), signal.SIGKILL)
            mextop.finish(None)
            assert [host.ask(name) for name in ("log2", "negative", "cbrt")] == ["3.0", "-8.0", "2.0"]


@pytest.mark.parametrize("flags", [["-O0"], ["-fcf-protection"], ["-Wl,-z,pack-relative-relocs"], ["-fuse-ld=lld"]])
def test_the_tables_are_found_however_the_file_was_built(folder, flags):
    pythons.build_plain(folder, "-s", *flags)
    counts = profile(folder, [PYTHON, SOURCES / "calls.py", "plain"], env={**os.environ, "PYTHONPATH": "."}).counts()
    assert counts == {key: (*value, 0) for key, value in BINDINGS["plain"][2].items()}


def test_a_shared_interpreter_and_a_virtual_environment(folder):
    pythons.build_plain(folder)
    copy_scripts(folder)
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", "venv"], cwd=folder, check=True)
    check_counts(profile(folder, ["venv/bin/python", "calls.py", "plain"]), "plain")
    if PYTHON == "/usr/bin/python3":
        flags = subprocess.check_output([PYTHON + "-config", "--includes", "--ldflags", "--embed"], text=True).split()
        compile_fixture(SOURCES / "embeds.c", folder / "embeds", *flags)
        report = profile(folder, ["./embeds", "calls.py", "plain"], env={**os.environ, "PYTHONHOME": "/usr"})
        check_counts(report, "plain")
        assert any(row["file"] == "timed.py" for row in profile(
            folder, ["./embeds", "timed.py", "0.02"], env={**os.environ, "PYTHONHOME": "/usr"})["script"])


def test_the_standard_library_is_the_hosts_unless_it_is_named(folder):
    command = [PYTHON, "-c", "import _lzma\nfor _ in range(9): _lzma.is_check_supported(0)"]
    assert profile(folder, command).counts() == {}
    for pattern in "_lzma", "_lzma.*.so":
        assert profile(folder, command, "-m", pattern).counts() == {"is_check_supported": (9, 0, 0)}


def test_module_and_entry_choose_as_before(folder):
    pythons.build_plain(folder)
    pythons.build_foreign(folder)
    script = ("import ctypes, plain\nlibrary = ctypes.CDLL('./libforeign.so')\n"
              "for _ in range(5): plain.half(2), plain.quarter(4), library.twice(1), ctypes.CDLL(None).toascii(65)")
    command = [PYTHON, "-c", script]
    assert profile(folder, command, "-m", "libforeign*").counts() == {"twice": (5, 0, 0)}
    assert profile(folder, command, "-m", "plain*").counts() == {"half": (5, 0, 0), "quarter": (5, 0, 0)}
    assert profile(folder, command, "-e", "plain_half", "-e", "twice").counts() == {
        "plain_half": (15, 0, 0), "quarter": (5, 0, 0), "twice": (5, 0, 0), "toascii": (5, 0, 0)}


def test_a_call_that_is_under_way_at_the_attach_is_shown(folder):
    pythons.build_plain(folder)
    with Child([PYTHON, "-c", "import plain; plain.call_back(lambda: print(flush=True) or plain.spin(1000))"],
               folder) as host:
        host.process.stdout.readline()
        with Attached(folder, host.pid, "-o", "run.mextop") as mextop:
            wait_for_recording(folder / "run.mextop", "SELECT sum(samples) > 20 FROM samples WHERE in_scope")
            report = mextop.finish()
    assert report.counts() == {"call_back": (1, 0, 1), "spin": (1, 0, 1)}


@pytest.mark.parametrize("pool", ["multiprocessing-fork", "multiprocessing-spawn", "multiprocessing-forkserver",
                                  "joblib-loky", "joblib-threading"])
def test_workers_make_one_profile(folder, pool):
    need(pool.split("-")[0])
    pythons.build_plain(folder)
    copy_scripts(folder)
    report = profile(folder, [PYTHON, "pools.py", pool])
    assert report.status == 0, report.text
    assert (report.counts()["spin_freely"], report.counts()["half"]) == ((8, 0, 0), (1, 0, 0))
    assert {row["file"] for row in report["script"] if row["own"]} == {"pools.py"}
    assert pythons.line_in("pools.py", "task") in [row["line"] for row in report["script"]]


def test_real_packages_give_the_same_results_and_pythons_own_counts(folder):
    need("sklearn")
    command = [PYTHON, SOURCES / "science.py", "1000", "trace"]
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    report = profile(folder, command, env=environment)
    results, seen = report.stdout.splitlines()
    assert results == subprocess.check_output(command, text=True, env=environment).splitlines()[0]
    # The hook misses the imports, and the calls that extensions make. Only scipy's own scripts call these.
    counts, seen = report.counts(), json.loads(seen)
    scipys = {row["name"] for row in report["entries"] if row["module"].startswith(("_sparsetools", "_superlu"))}
    assert scipys and {name: counts[name][0] for name in scipys} == {name: seen[name] for name in scipys}
    assert all(counts[name][0] >= calls for name, calls in seen.items() if name.startswith("ndarray."))
    assert counts["DepthFirstTreeBuilder.build"] == (15, 0, 0)
    assert not report.entry("erfinv")["module"].startswith("_multiarray_umath")


def test_a_recording_has_the_whole_report_and_only_the_users_scripts(folder):
    need("numpy")
    (folder / "job.py").write_text("import numpy\nfor _ in range(9): numpy.sort(numpy.sin(numpy.arange(1e6)))")
    report = profile(folder, [PYTHON, "job.py"], "-o", "run.mextop")
    (folder / "job.py").unlink()
    again = run_mextop("report", "run.mextop", "--format", "json", cwd=folder)
    assert json.loads(again.stdout) == report and report.counts()["sin"] == (9, 0, 0)
    assert "in range(9)" in run_mextop("report", "run.mextop", cwd=folder).stdout
    kept = query(folder / "run.mextop", "SELECT path FROM sources JOIN files ON files.id = file WHERE path LIKE '%.py'")
    assert kept == [(str(folder / "job.py"),)]


def test_the_doctor_lists_only_the_users_extensions(folder):
    need("numpy")
    pythons.build_plain(folder)
    with Child([PYTHON, "-c", "import numpy, plain; print(1, flush=True); input()"], folder) as host:
        host.read_line()
        advice = run_mextop("doctor", "-p", host.pid).stdout
    assert "It is Python." in advice and "from installed packages" in advice and advice.count("source lines") == 1


def test_a_call_that_greenlets_switch_away_from_is_no_error(folder, probes):
    need("greenlet")
    pythons.build_plain(folder)
    script = ("import greenlet, plain\nmain = greenlet.getcurrent()\n"
              "def work():\n    for _ in range(50): plain.call_back(lambda: main.switch() or plain.half(2))\n"
              "other = greenlet.greenlet(work)\nwhile not other.dead: other.switch(), plain.quarter(4)")
    report = profile(folder, [PYTHON, "-c", script], probes)
    assert report.counts() == {"call_back": (50, 0, 0), "half": (50, 0, 0), "quarter": (51, 0, 0)}
    assert report.entry("call_back")["p50_s"] == 0 and "greenlets" in report.text


def test_past_the_limit_on_entries_a_note_says_so(folder):
    (folder / "many.c").write_text("".join(f"int f{i}(void) {{ return {i}; }}\n" for i in range(1100)))
    compile_fixture(folder / "many.c", folder / "libmany.so", "-shared", "-fPIC", "-O0")
    script = "import ctypes; many = ctypes.CDLL('./libmany.so'); print(sum(many[f'f{i}']() for i in range(1100)))"
    report = profile(folder, [PYTHON, "-c", script])
    assert report.numbers() == [sum(range(1100))] and sum(row["calls"] for row in report["entries"]) == 1024
    assert sum("more than 1024 different entries" in text for text in report["warnings"]) == 1
