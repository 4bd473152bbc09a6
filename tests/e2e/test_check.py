"""These test --check on planted errors in real Octave and R, and compare it with memcheck."""
import json
import re
import subprocess
from xml.etree import ElementTree

import pytest
from building import FIXTURES, build_mex, compile_fixture, marked_line, r_flags
from running import MEXTOP, OCTAVE, profile, profile_octave, run_mextop
from sql import query
from terminal import Terminal

OVER, UNDER, STALE, TWICE, WRONG = "overflow", "underflow", "use-after-free", "double-free", "wrong-free"
SEEN_BY_MEMCHECK = {
    "in_c.c": {
        "write_past_end": OVER, "write_within_alignment": OVER, "read_within_alignment": OVER, "read_past_end": OVER,
        "write_before_start": UNDER, "read_before_start": UNDER, "copy_too_much": OVER, "no_room_for_nul": OVER,
        "read_after_free": STALE, "write_after_free": STALE, "use_after_realloc": STALE, "free_twice": TWICE,
        "free_inside": WRONG, "free_a_variable": WRONG, "overflow_host_memory": OVER, "overflow_array": OVER,
        "third_dimension": OVER, "read_past_input": OVER, "use_destroyed_data": STALE, "keep_past_the_call": STALE,
        "output_not_asked_for": OVER, "input_not_given": OVER, "overflow_on_worker": OVER,
        "fread_too_much": OVER, "send_freed": STALE},
    "in_cpp.cpp": {
        # Only a watchpoint sees this one, and after an entry's first call they are shared out by chance.
        "read_past_matrix": OVER,
        "index_past_vector": OVER, "stale_iterator": STALE, "use_deleted": STALE, "delete_twice": TWICE,
        "delete_array_as_one": WRONG, "delete_objects_as_one": WRONG, "free_from_new": WRONG,
        "delete_from_malloc": WRONG, "overflow_matrix": OVER},
    "in_r.c": {
        "overflow_vector": OVER, "read_past_matrix": OVER, "overflow_r_alloc": OVER, "use_after_r_free": STALE,
        "forget_to_protect": STALE, "read_past_argument": OVER},
    "in_fortran.f90": {"loop_too_long": OVER, "index_zero": UNDER, "use_deallocated": STALE, "past_argument": OVER},
}
UNSEEN_BY_MEMCHECK = {
    "in_c.c": {
        "change_input": "input-modified", "change_middle_of_input": "input-modified", "free_host_memory": WRONG,
        "host_frees_malloc": WRONG, "host_frees_twice": TWICE, "destroy_twice": TWICE, "destroy_input": WRONG,
        "destroy_output": STALE, "hand_over_malloc": WRONG, "create_on_worker": "api-off-thread",
        "overflow_one_of_many": OVER},
    "in_cpp.cpp": {"change_matrix": "input-modified", "warn_on_worker": "api-off-thread"},
    "in_r.c": {
        "overflow_small_vector": OVER, "underflow_vector": UNDER, "change_argument": "input-modified",
        "allocate_on_worker": "api-off-thread"},
}


def line(source, mark):
    lines = (FIXTURES / "check" / source).read_text().splitlines()
    (number,) = [i for i, text in enumerate(lines, 1) if re.search(rf"line: {mark}\b", text)]
    return number


def expected(table, *sources):
    return sorted((source, line(source, mark), kind) for source in sources for mark, kind in table[source].items())


def found(report):
    return sorted((problem["file"], problem["line"], problem["kind"]) for problem in report["problems"])


def check(folder, command, *options, **run_options):
    report = profile(folder, command, "--check", *options, **run_options)
    if not report["checked"]["watchpoints"]:
        pytest.skip("this system refuses perf events, so there are no watchpoints")
    return report


def build_for_octave(folder, *flags):
    build_mex(folder, "../check/in_c.c", "-fopenmp", *flags)
    build_mex(folder, "../check/in_cpp.cpp", "-Wl,-Bsymbolic", "-fopenmp", "-w", *flags).rename(folder / "in_cpp.oct")


def octave_command(table, times=1):
    calls = [f"{source.split('.')[0]}('{mark}', rand(5, 4));" for source in ["in_c.c", "in_cpp.cpp"]
             for mark in table.get(source, []) for _ in range(times + (mark == "keep_past_the_call"))]
    return [*OCTAVE, "--eval", " ".join(calls) + " disp('done')"]


def r_command(folder, table):
    compile_fixture("check/in_r.c", folder / "in_r.so", "-shared", "-fPIC", "-fopenmp", *r_flags())
    compile_fixture("check/in_fortran.f90", folder / "in_fortran.so", "-shared", "-fPIC", "-O0")
    calls = [f'x <- runif(100); r <- .Call("in_r", "{mark}", x)' for mark in table["in_r.c"]]
    calls += ['r <- .Fortran("in_fortran", 21L, runif(21), 0)'] * ("in_fortran.f90" in table)
    lines = ['dyn.load("in_r.so")', 'dyn.load("in_fortran.so")', *calls, 'cat("done")']
    (folder / "job.R").write_text("\n".join(lines))
    return ["R", "--no-echo", "-f", "job.R"]


def under_memcheck(folder, command, sources):
    memcheck = "valgrind --keep-debuginfo=yes --undef-value-errors=no --xml=yes --xml-file=memcheck.xml"
    command = ["R", "-d", memcheck, *command[1:]] if command[0] == "R" else [*memcheck.split(), *command]
    subprocess.run(command, cwd=folder, capture_output=True)
    errors = set()
    for error in ElementTree.parse(folder / "memcheck.xml").iter("error"):
        frames = [frame for frame in error.find("stack") if frame.findtext("file") in sources]
        kind, about = error.findtext("kind"), error.findtext("auxwhat") or ""
        if kind in ("InvalidRead", "InvalidWrite", "SyscallParam"):
            kind = STALE if "free'd" in about else UNDER if "bytes before" in about else OVER
        else:
            kind = TWICE if kind == "InvalidFree" and "free'd" in about else WRONG
        if frames and not error.findtext("kind").startswith("Leak"):
            errors.add((frames[0].findtext("file"), int(frames[0].findtext("line")), kind))
    return sorted(errors)


def test_c_and_cpp_agree_with_memcheck(folder):
    build_for_octave(folder)
    command, sources = octave_command(SEEN_BY_MEMCHECK), ["in_c.c", "in_cpp.cpp"]
    report = check(folder, command, "--fail-on", "memory-error")
    assert (report.status, report.stdout, report["crash"]) == (124, "done\n", None)
    assert found(report) == expected(SEEN_BY_MEMCHECK, *sources) == under_memcheck(folder, command, sources)

    by_line = {problem["line"]: problem for problem in report["problems"] if problem["file"] == "in_c.c"}
    for mark, access, allocated, freed in [
            ("write_past_end", "write", "allocates_100", None), ("overflow_array", "write", "creates", None),
            ("write_within_alignment", "write", "allocates_10", None),
            ("read_after_free", "read", "allocates_to_free", "frees"),
            ("write_after_free", "write", "allocates_to_free", "frees")]:
        problem = by_line[line("in_c.c", mark)]
        assert (problem["access"], problem["entry"]) == (access, "in_c")
        assert problem["allocated"]["line"] == line("in_c.c", allocated)
        assert (problem["freed"] and problem["freed"]["line"]) == (freed and line("in_c.c", freed))
    assert by_line[line("in_c.c", "free_twice")]["freed"]["line"] == line("in_c.c", "frees_first")
    assert "plhs[1], but the call had room for 1 output" in by_line[line("in_c.c", "output_not_asked_for")]["text"]
    assert "mexMakeMemoryPersistent" in by_line[line("in_c.c", "keep_past_the_call")]["text"]


def test_r_and_fortran_agree_with_memcheck(folder):
    command, sources = r_command(folder, SEEN_BY_MEMCHECK), ["in_r.c", "in_fortran.f90"]
    report = check(folder, command)
    assert (report.status, report.stdout) == (0, "done")
    assert found(report) == expected(SEEN_BY_MEMCHECK, *sources) == under_memcheck(folder, command, sources)
    (collected,) = [problem for problem in report["problems"] if problem["line"] == line("in_r.c", "forget_to_protect")
                    and problem["file"] == "in_r.c"]
    assert "garbage collector" in collected["text"] and "PROTECT" in collected["text"]


@pytest.mark.parametrize("compiler, flags", [(None, ["-O0"]), ("clang", ["-fno-openmp"])])
def test_each_problem_is_listed_once_with_its_count(folder, compiler, flags):
    build_mex(folder, "../check/in_c.c", "-fopenmp", *flags, compiler=compiler)
    table = {"in_c.c": SEEN_BY_MEMCHECK["in_c.c"]}
    report = check(folder, octave_command(table, times=2))
    assert found(report) == expected(table, "in_c.c")
    assert {problem["count"] for problem in report["problems"]} == {2}


def test_a_read_that_brings_less_than_it_asks_for_is_no_problem(folder):
    build_mex(folder, "../check/in_c.c", "-fopenmp")
    assert not profile_octave(folder, "in_c('ask_for_too_much', 1)", "--check")["problems"]


def test_what_memcheck_cannot_see_in_octave(folder):
    build_for_octave(folder)
    report = check(folder, octave_command(UNSEEN_BY_MEMCHECK))
    assert (report.status, report.stdout) == (0, "done\n")
    assert found(report) == expected(UNSEEN_BY_MEMCHECK, "in_c.c", "in_cpp.cpp")
    assert {"memory-error", "input-modified", "api-off-thread"} <= {finding["id"] for finding in report["findings"]}
    unseen = {problem["line"] for problem in report["problems"] if not problem["caught_in_the_act"]}
    assert unseen == {line("in_c.c", "change_middle_of_input"), line("in_c.c", "overflow_one_of_many")}
    assert report["checked"]["canary_blocks"] > 10000
    assert any("had only a canary" in warning for warning in report["warnings"])


def test_what_memcheck_cannot_see_in_r(folder):
    report = check(folder, r_command(folder, UNSEEN_BY_MEMCHECK))
    assert (report.status, report.stdout) == (0, "done")
    assert found(report) == expected(UNSEEN_BY_MEMCHECK, "in_r.c")


def test_forked_workers_add_up(folder):
    r_command(folder, UNSEEN_BY_MEMCHECK)
    run = 'function(i) .Call("in_r", "use_after_r_free", 0)'
    report = check(folder, ["Rscript", "-e", f'dyn.load("in_r.so"); run <- {run}; run();'
                            'x <- parallel::mclapply(1:4, run, mc.cores = 2)'])
    assert [(problem["line"], problem["count"]) for problem in report["problems"]] == [
        (line("in_r.c", "use_after_r_free"), 5)]


def test_without_watchpoints_the_damage_shows_and_the_report_says_so(folder):
    build_for_octave(folder)
    refuser = compile_fixture("check/refuses_perf.c", folder / "refuses_perf")
    marks = ["write_within_alignment", "read_within_alignment", "write_past_end"]
    subprocess.run([refuser, MEXTOP, "-q", "--check", "-o", "r.json", "--", *octave_command({"in_c.c": marks})],
                   cwd=folder, check=True, capture_output=True)
    report = json.loads((folder / "r.json").read_text())
    assert found(report) == [("in_c.c", line("in_c.c", mark), OVER) for mark in ["write_past_end", "allocates_10"]]
    assert not report["checked"]["watchpoints"] and any("perf_event_paranoid" in text for text in report["warnings"])


def test_an_overflow_that_never_ends_is_reported_before_it_crashes(folder):
    build_mex(folder, "overflows.c")
    report = profile(folder, ["sh", "-c", 'ulimit -c 0; exec "$@"', "sh", *OCTAVE, "--eval",
                              "crash_dumps_octave_core(false); overflows()"], "--check")
    assert [problem["kind"] for problem in report["problems"]] == [OVER]
    assert (report.status, report["crash"]["cause"]) == (139, "past-guard")


def test_a_mistake_in_an_entrys_last_statement_has_its_line(folder):
    build_mex(folder, "../check/ends_in_jump.c")
    report = profile_octave(folder, "ends_in_jump()", "--check")
    assert found(report) == [("ends_in_jump.c", marked_line("../check/ends_in_jump.c", "jump"), TWICE)]


def test_vlfeat_sets_an_output_that_was_not_asked_for(folder):
    script = ("X = rand(2, 100); tree = vl_kdtreebuild(X); "
              "for i = 1:5, n = vl_kdtreequery(tree, X, X(:, 7)); end; disp(n)")
    report = profile_octave(folder, script, "--check")
    first = report["problems"][0]
    assert (report.numbers(), first["kind"], first["entry"], first["count"]) == ([7], OVER, "vl_kdtreequery", 5)
    assert "plhs[1]" in first["text"] and first["text"].endswith("installed package, so tell its authors.")


def test_a_changed_argument_belongs_to_its_own_call_and_an_installed_package_gets_no_remedy(folder):
    compile_fixture("check/nested_change.c", folder / "nested.so", "-shared", "-fPIC", *r_flags())
    command = ["Rscript", "-e", 'dyn.load("nested.so"); x <- runif(9); .Call("outer", x, quote(.Call("inner", NULL)))']
    (problem,) = check(folder, command, "-o", "a.mextop")["problems"]
    assert (problem["entry"], problem["function"]) == ("outer", "inner")
    assert problem["line"] == line("nested_change.c", "change")
    assert "changes argument 1 in place" in problem["text"] and "Work on a copy" in problem["text"]
    text = " ".join(run_mextop("report", "a.mextop", "--library", "nested.so", cwd=folder).stdout.split())
    assert "installed package, which may do so on purpose" in text and "Work on a copy" not in text


@pytest.mark.parametrize("script", ["data_table.R", "matrix.R"])
def test_packages_give_their_usual_results_and_no_problem(folder, script):
    command = ["Rscript", FIXTURES / "check" / script]
    alone = subprocess.check_output(command, cwd=folder, text=True)
    report = profile(folder, command, "--check", "--fail-on", "leak")
    assert (report.status, report.stdout, report["problems"]) == (0, alone, [])
    assert report["checked"]["guarded_blocks"] > 1000


def test_the_reports_the_recording_and_the_view(folder):
    build_for_octave(folder)
    live = profile(folder, octave_command({"in_c.c": ["read_after_free"]}), "--check", "-o", "a.mextop")
    place = f"in_c.c:{line('in_c.c', 'read_after_free')}"
    assert re.search(rf"Problems\n[\s\S]*at +{place} +sink = stale\[2\].*\n +allocated .*\n +freed .*free\(values\)",
                     live.text)
    assert any("Not checked: local and static arrays" in warning for warning in live["warnings"])
    done = run_mextop("report", "a.mextop", "-o", "a.json", "-o", "a.html", "--fail-on", "memory-error", cwd=folder)
    again = json.loads((folder / "a.json").read_text())
    assert done.returncode == 124 and (again["problems"], again["checked"]) == (live["problems"], live["checked"])
    assert f'"place":"{place}"' in (folder / "a.html").read_text()
    assert sorted(query(folder / "a.mextop", "SELECT line, kind, entry, count FROM problem_lines")) == [
        (line("in_c.c", mark), STALE, "in_c", 1) for mark in ["read_after_free", "write_after_free"]]
    with Terminal(folder, 120, 30) as terminal:
        terminal.start_mextop("view", "a.mextop")
        terminal.wait_for("memory-error")
        terminal.press("p")
        terminal.wait_for_selection(r"use-after-free +1 +in_c +in_c.c:\d+")
        terminal.press("Down", "Down", "Enter")
        terminal.wait_for_selection(r"free\(values\); +/\* line: frees \*/")


@pytest.mark.parametrize("options", [["--check", "--probes", "trap"], ["--fail-on", "memory-error"],
                                     ["--heap", "--fail-on", "input-modified"], ["--check", "--fail-on", "tiny-calls"]])
def test_bad_combinations_are_refused(options):
    done = run_mextop(*options, "--", "true")
    assert done.returncode == 125 and "--check" in done.stderr


def test_without_the_option_there_are_no_problems(folder):
    assert profile(folder, ["true"], "--heap")["problems"] is None
