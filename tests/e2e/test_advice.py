"""Each finding names its evidence and the user's line, and goes once its advice is followed."""
import os
import re
import shutil
import subprocess

import pytest
from advice import CASES, GARBAGE, HAS_WIDE_VECTORS, TEAM, TWO_CPUS, build_cases, octave, r, rcpp
from building import FIXTURES, build_mex, marked_line
from running import OCTAVE, Attached, Child, children_of, profile, run_mextop, status_field, wait_until
from terminal import Terminal

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the threaded cases need two CPUs")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("advice")
    build_cases(folder)
    return folder


def run(folder, job, *options):
    return profile(folder, job.command, *options, env=job.environment())


def ids(report):
    """A job that is all script has no extension, which is no fault here."""
    return [finding["id"] for finding in report["findings"] if finding["id"] != "nothing-watched"]


def line(source, mark):
    return marked_line(f"../findings/{source}", mark)


@pytest.mark.parametrize("name", CASES)
def test_a_finding_and_its_remedy(built, name):
    case = CASES[name]
    if case.finding == "narrow-vectors" and not HAS_WIDE_VECTORS:
        pytest.skip("this processor has no wider vectors")
    report = run(built, case.sick, "--fail-on", case.finding, "-o", "sick.mextop")
    assert report.status == 124 and ids(report) == [case.finding], report.text
    text, first = report["findings"][0]["text"], line(case.source, case.marks[0])
    assert case.evidence in text
    named = int(re.search(rf" at {os.path.basename(case.source)}:(\d+)", text)[1])
    assert first <= named <= first + case.marks[1], text
    assert text in run_mextop("report", "sick.mextop", cwd=built).stdout
    mended = run(built, case.mended)
    assert mended.status == 0 and not set(ids(mended)) - {"worker-spin"}, mended.text


@pytest.mark.parametrize("job", [
    octave("loops('recurrence')"), octave("loops('quotients')"), octave("loops('powers')"), octave("scratch(1, 0)"),
    r(TEAM, "for (i in 1:60) .Call('fit', x)", OMP_NUM_THREADS="1"),
    rcpp("NULL -> x", "for (i in 1:3000) try(checked(if (i %% 3) 1 else -1), silent = TRUE)")],
    ids=["recurrence", "quotients", "powers", "first touch", "one thread", "errors"])
def test_code_that_the_advice_would_not_help_gets_none(built, job):
    report = run(built, job)
    assert report.status == 0 and not ids(report), report.text


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("name, expected", [
    ("uneven", "worker-spin"), ("regions", "tiny-regions"), ("critical", "lock-contention")])
def test_the_waits_of_both_openmp_runtimes_are_told_apart(folder, compiler, name, expected):
    build_mex(folder, "../findings/threads.c", "-fopenmp", compiler=compiler)
    report = run(folder, octave(f"threads('{name}', 0)", OMP_WAIT_POLICY="active"))
    assert ids(report) == [expected], report.text


@pytest.mark.parametrize("level, expected", [("-O0", "unoptimized"), ("-O1", "narrow-vectors")])
def test_the_line_with_most_time_is_named_not_that_of_the_slowest_instruction(folder, level, expected):
    if expected == "narrow-vectors" and not HAS_WIDE_VECTORS:
        pytest.skip("this processor has no wider vectors")
    build_mex(folder, "../findings/spread.c", level)
    (finding,) = run(folder, octave("spread()"))["findings"]
    assert finding["id"] == expected and f" at spread.c:{line('spread.c', 'long')}." in finding["text"]


def test_the_command_for_wider_vectors_works_as_given(folder):
    if not HAS_WIDE_VECTORS:
        pytest.skip("this processor has no wider vectors")
    for name in "findings/loops.c", "busy.h":
        shutil.copy(FIXTURES / name, folder)
    subprocess.run(["mkoctfile", "--mex", "loops.c"], cwd=folder, check=True)
    (finding,) = run(folder, octave("loops('polynomial')"))["findings"]
    subprocess.run(re.search(r"use (mkoctfile .*) \(plus", finding["text"])[1].split(), cwd=folder, check=True)
    code = subprocess.check_output(["objdump", "-d", folder / "loops.mex"], text=True)
    assert re.search(r"vfmadd\w+pd .*%[yz]mm", code)
    assert not ids(run(folder, octave("loops('polynomial')")))


def test_one_process_may_have_too_many_threads(built):
    report = run(built, r("dyn.load('team.so'); x <- runif(2e6)", ".Call('fit', x)", OMP_NUM_THREADS="6"))
    assert ids(report) == ["oversubscribed"] and "1 process of 6 threads on 2 CPUs" in report.text, report.text
    assert "OMP_NUM_THREADS=2" in report.text


@pytest.mark.parametrize("work", [
    "sum_on_threads(6)", "sum_on_threads(6, 2)",
    "{total(x); for (i in 1:2e7) NULL; sum_on_threads(6, 1); total(x)}",
    "{for (i in 1:10) total(x); sum_on_threads(6, 1); total(x)}"],
    ids=["even work", "two end early", "R works before", "another entry works before"])
def test_the_threads_that_compete_are_counted_without_the_one_that_waits_for_them(built, work):
    report = run(built, rcpp("x <- runif(1e7)", work))
    assert ids(report) == ["oversubscribed"] and "1 process of 6 threads" in report.text, report.text
    assert "OMP_NUM_THREADS" not in report.text and "expect the gain from more CPUs" in report.text


@pytest.mark.parametrize("in_child, expected", [("ask_helper()", ["fork-hang"]), ("nap(1000)", [])])
def test_a_fork_that_leaves_a_helper_thread_behind(built, in_child, expected):
    script = f"ask_helper(); parallel::mcparallel({in_child}, detached = TRUE)$pid -> child; Sys.sleep(1.5)"
    report = run(built, rcpp(script, "tools::pskill(child, 9)"))
    assert ids(report) == expected, report.text
    assert all(f"hangs at vectors.cpp:{line('vectors.cpp', 'answer')} " in row["text"] for row in report["findings"])


@pytest.mark.parametrize("before_fork, expected", [(".Call('fit', x)", ["fork-hang"]), ("NULL", [])])
def test_a_fork_after_a_parallel_region(built, before_fork, expected):
    """The healthy child is kept waiting too, but in a sleep."""
    script = (f"{TEAM}; invisible({before_fork}); job <- parallel::mcparallel({{cat('forked\\n'); .Call('fit', x); "
              "Sys.sleep(1000)}); Sys.sleep(1000)")
    with Child([*TWO_CPUS, "Rscript", "-e", script], built, env={**os.environ, "OMP_NUM_THREADS": "2"}) as host:
        assert host.read_line() == "forked"
        (child,) = children_of(host.pid)
        try:
            wait_until(lambda: status_field(child, "State")[0] == "S")
            with Attached(built, host.pid, "-d", 1.5) as mextop:
                report = mextop.finish(stop_signal=None)
        finally:
            os.kill(child, 9)
    assert ids(report) == expected, report.text
    assert all(f"hangs at team.c:{line('team.c', 'region')} " in row["text"] for row in report["findings"])
    assert [row["name"] for row in report["hotspots"][:len(expected)]] == ["OpenMP barrier"] * len(expected)


def test_the_collector_gets_the_time_that_r_itself_reports(built):
    work = "{before <- gc.time(TRUE)[3]; spread(x, 6e6); cat(gc.time()[3] - before, '')}"
    report = run(built, rcpp(GARBAGE, work))
    (row,) = [row for row in report["hotspots"] if row["name"] == "R's garbage collector"]
    assert row["self_s"] == pytest.approx(report.numbers()[0], rel=0.25)
    assert (row["file"], row["line"]) == ("vectors.cpp", line("vectors.cpp", "garbage"))


def test_a_wrapper_has_no_line_past_the_end_of_the_file(built):
    report = run(built, CASES["integers for doubles"].sick)
    length = len((built / "vectors.cpp").read_text().splitlines())
    assert max(map(int, re.findall(r"vectors\.cpp:(\d+)", report.text))) <= length
    assert report["hotspots"][0]["line"] == line("vectors.cpp", "total")


def test_a_copied_header_library_is_folded_into_the_users_lines(built):
    report = run(built, CASES["Eigen's product"].sick, "-o", "eigen.mextop")
    first, second = ((row["name"], row["file"], row["line"]) for row in report["hotspots"][:2])
    assert first == ("Eigen's matrix product", "product.cpp", line("product.cpp", "product"))
    assert second == ("std::sort", "product.cpp", line("product.cpp", "sort"))
    assert set(re.findall(r"(\S+):\d+ ", report.text.split("Hot lines")[1].split("Findings")[0])) == {"product.cpp"}
    assert "PacketMath.h:" in run_mextop("report", "eigen.mextop", "--own", "copied/", cwd=built).stdout


def test_an_expression_is_named_by_what_it_computes(built):
    report = run(built, octave("for i = 1:10, product(A, 1); end"))
    rows = {row["name"]: row["line"] for row in report["hotspots"]}
    assert rows["Eigen's solve"] == line("product.cpp", "solve")
    assert rows["Eigen::LLT::LLT"] == line("product.cpp", "factor")
    assert rows["Eigen's matrix product"] == line("product.cpp", "product")
    report = run(built, rcpp("x <- runif(1e4)", "for (i in 1:2000) sugared(x)"))
    assert (report["hotspots"][0]["name"], report["hotspots"][0]["line"]) == ("pow", line("vectors.cpp", "sugar"))
    assert "Rcpp sugar" in report.text


def test_a_lambda_is_called_one(built):
    assert "lambda" in run(built, rcpp("NULL -> x", "sum_on_threads(1)"))["hotspots"][0]["name"]


def test_a_thread_that_only_waits_for_its_workers_is_not_listed(built):
    report = run(built, CASES["a mutex held for long"].mended)
    assert report.entry("threads")["wait_s"] > report["hotspots"][0]["self_s"] / 4
    assert report["hotspots"][0]["name"] == "term" and "pthread_join" not in report.text


@pytest.mark.parametrize("script, mark, words", [
    ("loops('quotients')", "quotients", r"scalar arithmetic, 1 division or root \(([5-9]\d|100)%"),
    ("loops('powers')", "powers", r"scalar arithmetic, 1 call \(([5-9]\d|100)% of its time, above all pow\)"),
    ("scratch(20, 0)", "fill", r"no floating-point arithmetic, \d\d% in page faults"),
    ("product(rand(1200))", "product", r"in Eigen's matrix product: 128-bit vectors")])
def test_the_view_says_what_a_hot_loop_is_made_of(built, script, mark, words):
    with Terminal(built, 140, 30) as terminal:
        terminal.start_mextop("-q", "--", *OCTAVE, "--eval", script)
        terminal.wait_for("host exited")
        terminal.press("i")
        terminal.wait_for(rf"^Why +\w+\.c\w*:\d+\. Loop of \d+ instructions.*{words}")
        terminal.press("Space", "Enter")
        terminal.wait_for_selection(f"line: {mark}")
        terminal.wait_for(rf"^Loop of \d+ instructions.*{words}")
