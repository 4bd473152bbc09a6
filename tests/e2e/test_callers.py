"""These test --callers on real Octave and R."""
import json
import re

import pytest
from building import build_mex, compile_fixture
from running import OCTAVE, Attached, Octave, profile, profile_octave, run_mextop, wait_for_recording
from terminal import Terminal

# Each call is timed from inside and from outside. A busy machine stretches calls, so each loop goes on until its
# latest ones, from which the exponent is fitted, took about the time that they were meant to.
JOB = """1;
function t = inner(x)
  t = []; while wants_more(t, 2, x), tic; [~, s] = quadratic(x, 'ab'); t(end + 1, :) = [s, toc]; end
end
function more = wants_more(t, least, x)
  more = rows(t) < least || median(t(max(end - 6, 1):end, 2)) > 1.25e-8 * numel(x) ^ 2;
end
small = zeros(20, 25); medium = single(1:1200); large = zeros(40, 100); quadratic([]); t0 = [time, cputime];
a = []; while wants_more(a, 300, small), tic; [~, s] = quadratic(small); a(end + 1, :) = [s, toc]; end
b = inner(large);
c = []; while wants_more(c, 10, medium), tic; [~, s] = quadratic(medium); c(end + 1, :) = [s, toc]; end
printf('%.9f\\n', sum(a), sum(b), sum(c), [time, cputime] - t0);
"""
R_JOB = """dyn.load("r_work.so")
now <- function() as.numeric(Sys.time())
wide <- function() {
  .Call("work", matrix(0, 40, 60), 0.15)
}
many <- function() {
  inside <- 0; for (i in 1:20) {
    inside <- inside + tryCatch(.Call("work", factor(1:3), 0.03), error = identity)
  }; inside
}
many <- compiler::cmpfun(many); for (i in 1:3) now(); invisible(.Call("make"))
t0 <- now(); a <- wide(); t1 <- now(); b <- many(); cat(sprintf("%.9f", c(a, t1 - t0, b, now() - t1)))
"""


@pytest.fixture
def octave_folder(folder):
    build_mex(folder, "../findings/quadratic.c")
    (folder / "jöb.m").write_text(JOB)
    return folder


@pytest.fixture
def r_folder(folder):
    compile_fixture("findings/r_work.c", folder / "r_work.so", "-shared", "-fPIC", "-I/usr/share/R/include")
    (folder / "job.R").write_text(R_JOB)
    return folder


def by_line(entry):
    return {(row["function"], row["line"]): row["total_s"] for row in entry["callers"]}


def assert_between_the_timers(times, places, numbers):
    """`numbers` has two times for each place: the one that the routine measured, and the one that the script did."""
    assert set(times) == set(places)
    for place, inside, outside in zip(places, numbers[::2], numbers[1::2], strict=True):
        assert inside <= times[place] <= outside, place


def test_octave_lines_agree_with_the_scripts_own_timers(octave_folder):
    report = profile(octave_folder, [*OCTAVE, "jöb.m"], "--callers", "-o", "a.mextop", "-o", "a.folded")
    entry = report.entry("quadratic")
    times = {line: seconds for (_, line), seconds in by_line(entry).items() if line != 8}
    *timers, wall, cpu = report.numbers()
    assert_between_the_timers(times, [9, 3, 11], timers)
    assert ("inner", 3) in by_line(entry) and entry["callers"][0]["file"] == "jöb.m"
    assert entry["slowest"][0]["args"] == ["double 40x100", "char 1x2"]
    assert entry["scaling"]["exponent"] == pytest.approx(2, abs=0.15)
    assert "from jöb.m:3 with double 40x100, char 1x2" in report.text
    # The only note that can be true here is that of a crowded machine, and the script's clocks must bear it out.
    assert [note for note in report["warnings"] if not ("no CPU free" in note and cpu < 0.75 * wall)] == []
    stacks = (octave_folder / "a.folded").read_text().splitlines()
    assert all(stack.startswith("[script];") for stack in stacks)
    assert any(";inner;mexFunction" in stack for stack in stacks)

    run_mextop("report", "a.mextop", "-o", "a.json", cwd=octave_folder)
    assert json.loads((octave_folder / "a.json").read_text())["entries"] == report["entries"]
    with Terminal(octave_folder, 110, 32) as terminal:
        terminal.start_mextop("view", "a.mextop")
        terminal.wait_for("u script")
        terminal.press("u")
        terminal.wait_for(r"time grows as n\^[12]\.\d(.|\n)* 4000 .*█")
        hottest = max(times, key=times.get)
        terminal.wait_for_selection(rf" {hottest} +{re.escape(JOB.splitlines()[hottest - 1].strip()[:35])}")


def test_a_callbacks_script_frames_stand_between_the_two_calls(folder):
    build_mex(folder, "calls_back.c")
    build_mex(folder, "busy.c")
    (folder / "objective.m").write_text("function objective(seconds)\n busy(seconds);\nend\n")
    (folder / "job.m").write_text("for k = 1:3, calls_back('objective', 0.05); end\n")
    profile(folder, [*OCTAVE, "job.m"], "--callers", "-o", "a.folded")
    inner = [stack for stack in (folder / "a.folded").read_text().splitlines() if "[busy.mex]" in stack]
    order = r"\[script\];job[^;]*;mexFunction \[calls_back.mex\];.*;objective;mexFunction \[busy.mex\]"
    assert inner and all(re.match(order, stack) for stack in inner), inner


def test_short_calls_from_two_lines_are_drawn_fairly(octave_folder):
    (octave_folder / "job.m").write_text(
        "a = zeros(1, 30); b = zeros(1, 60); s = t = 0;\nfor k = 1:30000\n [~, d] = quadratic(a); s += d;\n"
        " [~, d] = quadratic(b); t += d;\nend\ndisp(t / s)\n")
    report = profile(octave_folder, [*OCTAVE, "job.m"], "--callers")
    entry = report.entry("quadratic")
    times = {line: seconds for (_, line), seconds in by_line(entry).items()}
    assert sum(times.values()) == pytest.approx(entry["total_s"], rel=0.03)
    assert times[4] / times[3] == pytest.approx(report.numbers()[0], rel=0.3)


def test_octaves_state_is_untouched_and_failed_calls_have_callers(octave_folder):
    script = ("try, error('mine:own', 'before'); end; warning('off', 'all'); lastwarn('calm'); 7;"
              "x = quadratic({1, @sin}); printf('%s %s %d %d|', lasterr, lastwarn, ans, x);"
              "try, quadratic(sparse(1:2000), 1i, int8(1)); catch e, printf('%s %s', e.identifier, e.message); end")
    report = profile_octave(octave_folder, script, "--callers", "--heap")
    entry = report.entry("quadratic")
    assert report.stdout == "before calm 7 2|quadratic:asked quadratic: as asked"
    assert entry["slowest"][0]["args"] == ["sparse double 1x2000", "complex double 1x1", "int8 1x1"]
    assert by_line(entry) == pytest.approx({("(top level)", 0): entry["total_s"]})


def test_attach_and_a_call_that_is_still_open(octave_folder):
    (octave_folder / "slow.m").write_text("function slow()\n disp('in'); fflush(stdout);\n quadratic(1:1e5);\nend\n")
    recording = octave_folder / "a.mextop"
    with Octave(octave_folder) as octave, Attached(octave_folder, octave.pid, "--callers", "-o", recording) as mextop:
        octave.run("slow()")
        wait_for_recording(recording, "SELECT total_s >= 1.5 FROM entry_times")
        entry = mextop.finish().entry("quadratic")
    assert entry["open"] == 1 and by_line(entry) == pytest.approx({("slow", 3): entry["total_s"]}, rel=0.1)


def test_r_lines_agree_with_the_scripts_own_timers(r_folder):
    report = profile(r_folder, ["Rscript", "-e", "source('job.R', keep.source = TRUE)"], "--callers")
    entry = report.entry("work")
    assert_between_the_timers(by_line(entry), [("wide", 4), ("many", 8)], report.numbers())
    assert entry["slowest"][0]["args"] == ["double 40x60", "double 1"]
    assert entry["slowest"][1]["args"] == ["factor 3", "double 1"]
    without_references = profile(r_folder, ["Rscript", "job.R"], "--callers")
    assert set(by_line(without_references.entry("work"))) == {("wide", 12), ("many", 12)}


def test_rs_state_is_untouched_under_gctorture_and_deep_recursion(r_folder):
    script = """dyn.load("r_work.so"); try(stop("before"), TRUE); set.seed(1); x <- 0
        for (i in 1:30000) { stopifnot(.Call("make") == "made"); x <- .C("plain", x)[[1]] }
        gctorture(TRUE); made <- c(.Call("make"), .Call("make")); gctorture(FALSE); cat(made, "")
        options(expressions = 600); down <- function(n) { .Call("make"); deepest <<- n; down(n + 1) }
        cat(x, geterrmessage(), runif(1)); invisible(try(down(1), TRUE)); cat("", deepest)"""
    plain, asked = (profile(r_folder, ["Rscript", "-e", script], *options) for options in ([], ["--callers"]))
    assert asked.status == 0 and asked.stdout == plain.stdout and asked.stdout.startswith("made made 30000 Error")
    assert asked.entry("plain")["callers"] and asked.entry("plain")["slowest"][0]["args"] == []


def test_it_needs_the_call_agent():
    done = run_mextop("--callers", "--probes", "off", "--", "true")
    assert done.returncode == 125 and "--callers needs" in done.stderr
