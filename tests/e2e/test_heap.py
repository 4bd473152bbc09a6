"""These test --heap on real Octave and R, and compare it with memcheck."""
import collections
import json
import os
import re
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from building import FIXTURES, build_mex, marked_line
from running import OCTAVE, Attached, Octave, changed_code, profile, profile_octave, run_mextop, tracer_of, wait_until
from terminal import Terminal

SCRIPT = ("for i = 1:12, try, assert(leaks(mod(i, 4) == 0), 2.5);"
          "catch e, assert(e.message, 'leaks: as asked'); end; end")
LEAKED = {"plain": 12000, "calloc": 924, "strdup": 156, "aligned": 3840, "realloc": 60000, "array": 9600,
          "memory": 3996, "error": 6144}


def build(folder, source, *flags, **options):
    return build_mex(folder, f"../heap/{source}", *flags, **options)


def build_oct(folder, *flags):
    """Links as mkoctfile does, since otherwise liboctave's copies of the arrays' constructors would run."""
    build(folder, "returns_array.cpp", "-Wl,-Bsymbolic", *flags).rename(folder / "returns_array.oct")


def by_mark(report, source, field):
    marks = re.findall(r"line: (\w+)", (FIXTURES / "heap" / source).read_text())
    values = {}
    for mark in marks:
        found = [site[field] for site in report["heap"]["sites"]
                 if (site["file"], site["line"]) == (source, marked_line(f"../heap/{source}", mark))]
        if any(found):
            values[mark] = found[0] if isinstance(found[0], str) else sum(found)
    return values


def leak_findings(report):
    return [finding["text"] for finding in report["findings"] if finding["id"] == "leak"]


def lost_under_memcheck(folder, command, source):
    memcheck = ("valgrind --leak-check=full --show-leak-kinds=all --keep-debuginfo=yes --undef-value-errors=no "
                "--xml=yes --xml-file=memcheck.xml")
    command = ["R", "-d", memcheck, *command[1:]] if command[0] == "R" else [*memcheck.split(), *command]
    subprocess.run(command, cwd=folder, capture_output=True)
    return lost_in_file(folder, source)


def lost_in_file(folder, source):
    lost = collections.Counter()
    for error in ElementTree.parse(folder / "memcheck.xml").iter("error"):
        lines = [frame.findtext("line") for frame in error.iter("frame") if frame.findtext("file") == source]
        # Indirectly lost blocks are counted with their owners.
        if lines and error.findtext("kind") != "Leak_IndirectlyLost":
            lost[int(lines[0])] += int(error.findtext("xwhat/leakedbytes"))
    return lost


@pytest.mark.parametrize("flags", [[], ["-O0"]])
def test_each_kind_of_leak_has_its_line_and_bytes(folder, flags):
    build(folder, "leaks.c", *flags)
    report = profile(folder, [*OCTAVE, "--eval", SCRIPT], "--heap", "--fail-on", "leak")
    assert report.status == 124 and len(leak_findings(report)) == len(LEAKED), report.text
    assert by_mark(report, "leaks.c", "leaked_bytes") == LEAKED
    assert by_mark(report, "leaks.c", "live_bytes") == {**LEAKED, "cache": 4096, "replaced": 50, "ring": 240}
    assert by_mark(report, "leaks.c", "growth_bytes")["plain"] == 1000
    assert by_mark(report, "leaks.c", "bytes")["temporary"] == 1200
    verdicts, allocators = (by_mark(report, "leaks.c", field) for field in ["verdict", "allocator"])
    assert (verdicts["plain"], verdicts["error"], verdicts["destroyed"]) == ("grows", "lost-on-error", "freed")
    assert [allocators[mark] for mark in ["plain", "strdup", "array"]] == ["malloc", "strdup", "mxCreateDoubleMatrix"]


def test_c_and_cpp_agree_with_memcheck(folder):
    build(folder, "leaks.c")
    build(folder, "objects.cpp", "-fopenmp")
    script = f"{SCRIPT}; kept = {{}}; for i = 1:5, objects(1); end"
    report = profile_octave(folder, script, "--heap")
    assert by_mark(report, "objects.cpp", "leaked_bytes") == {
        "array": 400, "next": 800, "aligned": 1280, "string": 5 * (32 + 101), "worker": 240}
    lost = lost_under_memcheck(folder, [*OCTAVE, "--eval", script], "objects.cpp")
    for mark, size in by_mark(report, "objects.cpp", "leaked_bytes").items():
        assert lost[marked_line("../heap/objects.cpp", mark)] == size, mark
    lost = lost_in_file(folder, "leaks.c")
    for mark, size in LEAKED.items():
        headers = lost[marked_line("../heap/leaks.c", mark)] - size
        assert 0 < headers < 12 * 200 if mark == "array" else headers == 0, mark


@pytest.mark.parametrize("allocator", ["", "libtcmalloc_minimal.so.4", "libjemalloc.so.2"])
def test_clean_code_has_no_leak_with_any_allocator(folder, allocator):
    build(folder, "objects.cpp", "-fopenmp")
    build(folder, "leaks.c")
    report = profile(folder, ["env", f"LD_PRELOAD={allocator}", *OCTAVE, "--eval",
                              f"kept = {{}}; for i = 1:20, assert(objects(0), 1); end; {SCRIPT}"], "--heap")
    assert report.status == 0 and "cannot be preloaded" not in report.text and not report["heap"]["dropped"]
    sites = [site for site in report["heap"]["sites"] if site["entry"] == "objects"]
    assert sum(site["allocations"] for site in sites) > 4000 and not any(site["leaked_bytes"] for site in sites)
    assert by_mark(report, "leaks.c", "leaked_bytes") == LEAKED


def test_other_ways_to_make_memory_persistent_and_a_leak_that_stops(folder):
    build(folder, "keeps.c")
    build(folder, "churns.c")
    report = profile_octave(folder, "for i = 1:5, keeps('four'); end; for i = 1:500, churns(1, 0, i < 200); end",
                            "--heap")
    assert by_mark(report, "keeps.c", "growth_bytes") == {"string": 5, "cell": 808}
    leaked = {site["allocator"]: site["leaked_bytes"] for site in report["heap"]["sites"]}
    assert (leaked["mexMakeArrayPersistent"], leaked["malloc"]) == (5 * 48, 199 * 16)


def test_fortran(folder):
    build(folder, "allocates.f90")
    report = profile_octave(folder, "for i = 1:5, allocates(); end", "--heap")
    assert by_mark(report, "allocates.f90", "bytes") == {"lost": 2000, "freed": 2800}
    assert by_mark(report, "allocates.f90", "leaked_bytes") == {"lost": 2000}


@pytest.mark.parametrize("script, mark, verdict", [
    ("for i = 1:20, handles('open'); handles('close'); end; for i = 1:9, try, handles('open, fail'); end; end",
     "handle", "lost-on-error"),
    ("for i = 1:20, handles('open'); handles('close'); end; for i = 1:9, handles('open'); end", "handle", "grows"),
    ("for i = 1:20, handles('open'); handles('close'); end; handles('open');", "handle", "live-at-unload"),
    ("for i = 1:20, handles('ring'); end; for i = 1:50, handles(''); end; handles('ring');", "ring", "live-at-unload"),
    ("try, handles(); end; try, handles('fail'); end; for i = 1:9, handles(''); end", "table", "live-at-unload")])
def test_a_verdict_does_not_depend_on_what_came_first(folder, script, mark, verdict):
    build(folder, "handles.c")
    assert by_mark(profile_octave(folder, script, "--heap"), "handles.c", "verdict")[mark] == verdict


def test_a_thread_that_leaks_between_calls(folder):
    build(folder, "handles.c")
    os.mkfifo(folder / "orders")
    os.mkfifo(folder / "answers")
    report = profile_octave(folder, "handles('thread'); orders = fopen('orders', 'w'); for i = 1:6, handles('');"
                            "fputs(orders, 'x'); fflush(orders); system('cat answers'); end; fclose(orders);",
                            "--heap")
    assert by_mark(report, "handles.c", "leaked_bytes") == {"between": 1800}
    assert "between calls" in leak_findings(report)[0]


def test_too_few_calls_to_judge_are_said_to_be(folder):
    build(folder, "handles.c")
    report = profile_octave(folder, "handles('open'); handles('open');", "--heap")
    assert not leak_findings(report) and any("three calls" in warning for warning in report["warnings"])


def test_a_replaced_element_leaks_unless_it_is_destroyed_or_moved(folder):
    build(folder, "elements.c")
    report = profile_octave(folder, "for i = 1:6, s = elements(); end; disp(numel(s.a))", "--heap")
    assert report.numbers() == [2] and len(leak_findings(report)) == 4
    assert by_mark(report, "elements.c", "growth_bytes") == {"overwritten": 800, "nested": 408, "filled": 240}


@pytest.mark.parametrize("flags", [[], ["-s"]])
def test_a_lost_array_counts_with_its_data(folder, flags):
    build_oct(folder, *flags)
    report = profile_octave(folder, "for i = 1:9, kept{i} = returns_array(1); end", "--heap")
    assert 9 * 7200 < sum(site["leaked_bytes"] for site in report["heap"]["sites"]) < 9 * 7400


@pytest.mark.parametrize("flags", [[], ["-s"]])
def test_arrays_that_the_script_keeps_are_no_leak(folder, flags):
    build_oct(folder, *flags)
    with Octave(folder) as octave, Attached(folder, octave.pid, "--heap") as mextop:
        octave.run("for i = 1:9, kept{i} = returns_array(); end")
        report = mextop.finish()
    assert not leak_findings(report) and report["heap"]["sites"][0]["live_bytes"] >= 9 * 12800


def test_r_agrees_with_memcheck_and_workers_add_up(folder):
    shutil.copy(FIXTURES / "heap/r_leaks.c", folder)
    subprocess.run(["R", "CMD", "SHLIB", "r_leaks.c"], cwd=folder, check=True, capture_output=True)
    run = 'dyn.load("r_leaks.so"); run <- function(...) for (i in 1:8) try(.Call("leaks", i %% 4 == 0), TRUE); run()'
    leaked = {"plain": 8000, "calloc": 1600, "error": 4096}
    report = profile(folder, ["Rscript", "-e", run + "; x <- parallel::mclapply(1:2, run, mc.cores = 2)"], "--heap")
    assert by_mark(report, "r_leaks.c", "leaked_bytes") == {mark: 3 * size for mark, size in leaked.items()}
    assert by_mark(report, "r_leaks.c", "verdict")["error"] == "lost-on-error"
    lost = lost_under_memcheck(folder, ["R", "--no-echo", "-e", run], "r_leaks.c")
    assert {mark: lost[marked_line("../heap/r_leaks.c", mark)] for mark in leaked} == leaked


def test_attach_tells_a_cache_from_what_outlives_its_module(folder):
    build(folder, "leaks.c")
    with Octave(folder) as octave:
        with Attached(folder, octave.pid) as mextop:
            octave.run("leaks(0); clear leaks")
            assert not any("liboct" in path for path in changed_code(octave.pid))
            assert mextop.finish()["heap"] is None
        for after, verdict in [("clear leaks", "live-at-unload"), ("", "cache")]:
            with Attached(folder, octave.pid, "--heap") as mextop:
                octave.run(f"{SCRIPT}; {after}")
                report = mextop.finish()
            assert by_mark(report, "leaks.c", "leaked_bytes") == LEAKED
            assert by_mark(report, "leaks.c", "verdict")["cache"] == verdict
        assert not changed_code(octave.pid)


def test_the_host_survives_a_killed_tracer_and_reloads(folder):
    build(folder, "objects.cpp", "-fopenmp")
    build(folder, "leaks.c")
    work = "kept = {}; for i = 1:10, objects(0); clear objects; leaks(0); clear leaks; end; answer = 'done';"
    with Octave(folder) as octave:
        for _ in range(3):
            with Attached(folder, octave.pid, "--heap"):
                octave.run("leaks(0);")
                octave.begin(work)
                os.kill(tracer_of(octave.pid), signal.SIGKILL)
                assert octave.read_line() == octave.run(work) == "done"
            wait_until(lambda: not tracer_of(octave.pid))


def test_no_leak_is_claimed_once_events_are_dropped(folder):
    build(folder, "churns.c")
    report = profile_octave(folder, "for i = 1:5, churns(9e5, 0, 9e5); end", "--heap", "--fail-on", "leak")
    assert report["heap"]["dropped"] and any("dropped" in warning for warning in report["warnings"])


def test_bad_combinations_are_refused():
    for options in [["--heap", "--probes", "trap"], ["--fail-on", "leak"]]:
        done = run_mextop(*options, "--", "true")
        assert done.returncode == 125 and "--heap" in done.stderr


def test_the_recording_the_diff_pprof_and_the_view(folder):
    build(folder, "leaks.c")
    live = profile_octave(folder, SCRIPT, "--heap", "-o", "a.mextop")
    profile_octave(folder, "leaks(0);", "--heap", "-o", "b.mextop")
    done = run_mextop("report", "a.mextop", "-o", "a.json", "-o", "a.pb.gz", "--fail-on", "leak", cwd=folder)
    assert done.returncode == 124
    assert json.loads((folder / "a.json").read_text())["heap"] == live["heap"]
    run_mextop("diff", "a.mextop", "b.mextop", "-o", "d.json", cwd=folder)
    change = json.loads((folder / "d.json").read_text())["heap"][0]
    assert (change["name"], change["before_live_bytes"], change["after_live_bytes"]) == ("leak_plainly", 76920, 6410)
    for index, size in [("inuse_space", 76920), ("alloc_space", 77016)]:
        top = subprocess.check_output(["go", "tool", "pprof", "-top", "-unit=B", f"-sample_index={index}", "a.pb.gz"],
                                      cwd=folder, text=True)
        assert re.search(rf" {size}B .* leak_plainly", top)
    with Terminal(folder, 120, 30) as terminal:
        terminal.start_mextop("view", "a.mextop")
        terminal.wait_for("leaks leaks 5.0 kB a call")
        terminal.press("m")
        terminal.wait_for_selection(r"60.0 kB +5.0 kB .* GROWS +leaks.c:\d+ +realloc")
        terminal.press("Enter")
        terminal.wait_for_selection(r"60.0 kB .*realloc\(sink, 5000\)")
