"""The script stacks that are read from outside agree with the scripts' own clocks and the hosts' own profilers.

scripts/test-versions runs these on other releases of Octave and R too.
"""
import collections
import re
import subprocess

import pytest
from running import OCTAVE, OFTEN, Attached, Child, Octave, profile, wait_for_recording
from scripted import PARTS, build_scripts, line_of, script_function, script_line, sourced

MAIN_PART = {"library": "library_s", "package": "library_s", "extension": "extension_s", "until": "extension_s",
             "wait": "wait_s", "gc": "gc_s"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_scripts(tmp_path_factory.mktemp("scrïpt stacks"))


def assert_lines_match_clock(report, script, marks):
    laps = dict(line.split() for line in report.stdout.splitlines())
    assert len(laps) == marks, report.stdout + report.text
    for mark, seconds in laps.items():
        row = script_line(report, script, line_of(script, mark))
        assert row["total_s"] == pytest.approx(float(seconds), rel=0.1), f"{mark} in\n{report.text}"
        assert row[MAIN_PART.get(mark, "interpreter_s")] > 0.7 * row["total_s"], f"{mark} in\n{report.text}"
        assert sum(row[part] for part in PARTS) == pytest.approx(row["total_s"])
    assert {row["file"] for row in report["script"]} == {script}
    assert all(row["module"] != "[script]" for row in report["functions"])


def test_octave_lines_agree_with_the_scripts_clock(built):
    report = profile(built, [*OCTAVE, "timed.m"])
    assert_lines_match_clock(report, "timed.m", 8)
    assert script_line(report, "timed.m", line_of("timed.m", "recursion"))["function"] == "recurse"
    assert script_function(report, "pause")["package"] == "Octave"


def test_r_top_level_lines_agree_with_the_scripts_clock(built):
    report = profile(built, ["Rscript", "timed.R"])
    assert_lines_match_clock(report, "timed.R", 9)
    assert {row["function"] for row in report["script"]} == {"(top level)"}
    assert script_function(report, "add_up")["own"] and script_function(report, "dist")["package"] == "stats"
    assert f"source(\"{built}/timed.R\", keep.source = TRUE)" in report.text


def test_r_lines_with_source_references_agree_with_the_scripts_clock(built):
    report = profile(built, sourced("timed.R"))
    assert_lines_match_clock(report, "timed.R", 9)
    inner = script_line(report, "timed.R", line_of("timed.R", "inner"))
    assert inner["function"] == "add_up"
    assert inner["total_s"] == pytest.approx(script_function(report, "add_up")["total_s"], rel=0.1)
    assert "keep.source" not in report.text.split("\n", 1)[1]


def test_r_arguments_belong_to_the_line_that_wrote_them(built):
    (built / "lazy.R").write_text("""run <- function(code) {
        force(code) }
        job <- function() {
          run(Sys.sleep(0.2))
          run({
            Sys.sleep(0.3) })
        }
        job()""")
    report = profile(built, sourced("lazy.R"))
    own_times = {row["line"]: row["self_s"] for row in report["script"] if row["self_s"] > 0.1}
    assert own_times == pytest.approx({4: 0.2, 6: 0.3}, abs=0.05)
    assert script_line(report, "lazy.R", 6)["function"] == "job"


@pytest.mark.parametrize("way", ["Rscript 'long jöb.R'", "R -s -f 'long jöb.R'", "R -s --no-save < 'long jöb.R'"])
def test_r_statements_are_placed_far_into_a_file_with_crlf_and_latin_1(built, way):
    filler = "# caf\xe9\t" + "x" * 70 + "\r\n"
    text = filler * 300 + "Sys.sleep(0.2)\r\n" + filler * 300 + "Sys.sleep(\r\n0.3)"
    (built / "long jöb.R").write_bytes(text.encode("latin-1"))
    report = profile(built, ["sh", "-c", f"LC_ALL=C exec {way}"])
    waits = {row["line"]: row["wait_s"] for row in report["script"] if row["wait_s"] > 0.1}
    assert waits == pytest.approx({301: 0.2, 602: 0.3}, abs=0.05), report.text


def test_functions_agree_with_octaves_profiler(built):
    """That profiler's times add up to as little as 89% of the clock's, so its shares are applied to the clock."""
    (built / "fit.m").write_text("""
        function lap(start)
          seconds = toc(start); profile off; info = profile('info'); nodes = info.Hierarchical;
          for node = nodes(:)'
            share = node.TotalTime / sum([nodes.TotalTime]);
            printf('%s %.6f\\n', info.FunctionTable(node.Index).FunctionName, share * seconds);
          end
          profile clear; profile on;
        end
        x = rand(60, 5); profile on;
        start = tic; while toc(start) < 0.8, [t, y] = ode45(@(t, y) [y(2); -y(1)], [0, 5], [1, 0]); end; lap(start);
        start = tic; while toc(start) < 0.6, fminsearch(@(p) sumsq(p - [1, 2]), [0, 0]); end; lap(start);
        start = tic; while toc(start) < 0.5, quantile(x); end; lap(start);""".replace("\n", "1;\n", 1))
    report = profile(built, [*OCTAVE, "fit.m"])
    theirs = dict(line.rsplit(" ", 1) for line in report.stdout.splitlines())
    for name in "ode45", "fminsearch", "quantile":
        assert script_function(report, name)["total_s"] == pytest.approx(float(theirs[name]), rel=0.1), name
    assert {row["file"] for row in report["script"]} == {"fit.m"}


def test_functions_agree_with_rprof(built):
    (built / "fit.R").write_text("""d <- data.frame(x = runif(3000), g = gl(30, 100)); d$y <- rbinom(3000, 1, d$x)
        during <- function(seconds, f) { end <- Sys.time() + seconds; while (Sys.time() < end) f() }
        Rprof("rprof.out", interval = 0.01)
        during(1, function() glm(y ~ x + g, binomial, d))
        during(0.7, function() loess(y ~ x, d))
        during(0.5, function() aggregate(y ~ g, d, median))
        Rprof(NULL)""")
    report = profile(built, ["Rscript", "fit.R"])
    stacks = [set(re.findall(r'"(.*?)"', line)) for line in (built / "rprof.out").read_text().splitlines()[1:]]
    theirs = collections.Counter(name for stack in stacks for name in stack)
    for name in "glm", "glm.fit", "loess", "simpleLoess", "aggregate", "aggregate.formula":
        share = script_function(report, name)["total_s"] / script_function(report, "during")["total_s"]
        assert share == pytest.approx(theirs[name] / theirs["during"], abs=0.07), name


def assert_nesting(path, names, levels):
    """Every stack must begin the full nest, even one that was taken in the middle of a call or a return."""
    stacks = [[name for frame in line.rsplit(" ", 1)[0].split(";") if (name := frame.split()[0]) in names]
              for line in path.read_text().splitlines()]
    assert levels in stacks
    assert [stack for stack in stacks if stack != levels[:len(stack)]] == []


def test_octave_callbacks_interleave_to_five_levels(built):
    functions = "".join(f"function f{n}()\n for k = 1:4, calls_back('f{n + 1}'); end\nend\n" for n in range(5))
    (built / "nest.m").write_text(f"1;\n{functions}function f5()\n x = 1;\nend\ntic; while toc < 1.5, f0(); end\n")
    report = profile(built, [*OCTAVE, "nest.m"], "--callers", "-o", "nest.folded", *OFTEN)
    levels = [name for n in range(5) for name in (f"f{n}", "mexFunction")] + ["f5"]
    assert_nesting(built / "nest.folded", set(levels), levels)
    assert script_function(report, "f1")["total_s"] <= script_function(report, "f0")["total_s"] < report["wall_s"]


def test_an_octave_callback_that_calls_an_uncounted_oct_file_stays_inside_the_call(built):
    (built / "hull.m").write_text("1;\nfunction outer()\n calls_back('inner');\nend\n"
                                  "function inner()\n convhulln(rand(20000, 4));\nend\n"
                                  "tic; while toc < 0.5, outer(); end\n")
    profile(built, [*OCTAVE, "hull.m"], "--callers", "--module", "calls_back*", "-o", "hull.folded")
    levels = ["outer", "mexFunction", "inner"]
    assert_nesting(built / "hull.folded", set(levels), levels)


@pytest.mark.parametrize("command", [["Rscript", "nest.R"], sourced("nest.R")], ids=["plain", "sourced"])
def test_r_callbacks_interleave_to_five_levels(built, command):
    functions = "".join(f"f{n} <- function() for (k in 1:4) .Call('call_back', function() f{n + 1}())\n"
                        for n in range(5))
    (built / "nest.R").write_text(f"dyn.load('r_work.so')\n{functions}f5 <- function() sum(1:50 / 2)\n"
                                  "end <- Sys.time() + 1.5; while (Sys.time() < end) f0()\n")
    profile(built, command, "--callers", "-o", "nest.folded", *OFTEN)
    levels = [name for n in range(5) for name in (f"f{n}", "call_back")] + ["f5"]
    assert_nesting(built / "nest.folded", set(levels), levels)
    assert not re.search(r";f\d;\(top level\);call_back", (built / "nest.folded").read_text())


def test_octave_workers_go_to_the_line_of_the_calling_thread(built):
    (built / "team.m").write_text("workers(0.2);\nbusy(0.1);\nworkers(0.5);\n")
    report = profile(built, ["env", "OMP_WAIT_POLICY=passive", "OPENBLAS_NUM_THREADS=1", *OCTAVE, "team.m"])
    workers = [script_line(report, "team.m", line)["worker_s"] for line in (1, 2, 3)]
    assert workers == pytest.approx([0.2, 0, 0.5], abs=0.05)


def test_the_line_that_waits_for_forked_workers_counts_once(built):
    (built / "forks.R").write_text("""dyn.load("r_work.so"); invisible(loadNamespace("parallel")); start <- Sys.time()
        x <- parallel::mclapply(1:2, function(i) { .Call("work", 0, 0.5); proc.time()[1:2] }, mc.cores = 2)
        cat(Sys.time() - start, sum(unlist(x)))""")
    report = profile(built, ["Rscript", "forks.R"])
    row = script_line(report, "forks.R", 2)
    assert [row["total_s"], row["worker_s"]] == pytest.approx(report.numbers(), rel=0.1)


def test_attach_to_octave_counts_a_waiting_script_and_not_the_prompt(built):
    (built / "nap.m").write_text("function nap()\n disp('in'); fflush(stdout);\n pause(1000);\nend\n")
    (built / "brief.m").write_text("function brief()\n pause(0.3);\nend\n")
    recording = built / "attached.mextop"
    with Octave(built) as octave:
        with Attached(built, octave.pid, "-o", recording) as mextop:
            wait_for_recording(recording, "SELECT wall_ns > 1e9 FROM run")
            octave.run("brief()")
            report = mextop.finish()
        assert script_function(report, "(top level)")["total_s"] == pytest.approx(0.3, abs=0.1)
        recording.unlink()
        octave.run("nap()")
        with Attached(built, octave.pid, "-o", recording) as mextop:
            wait_for_recording(recording, "SELECT wait_s > 1 FROM script_line_times WHERE line = 3")
            report = mextop.finish()
    assert script_line(report, "nap.m", 3)["total_s"] == pytest.approx(report["wall_s"], rel=0.1)


def test_attach_to_rscript_in_the_middle_of_a_statement(built):
    (built / "spin.R").write_text("spin <- function() { cat('in\\n'); flush(stdout()); repeat x <- 1 }\n\nspin()\n")
    recording = built / "spin.mextop"
    with Child(["Rscript", "spin.R"], built) as host:
        host.read_line()
        with Attached(built, host.pid, "-o", recording) as mextop:
            wait_for_recording(recording, "SELECT interpreter_s > 1 FROM script_line_times WHERE line = 3")
            report = mextop.finish()
    assert script_line(report, "spin.R", 3)["total_s"] == pytest.approx(report["wall_s"], rel=0.1)
    assert script_function(report, "spin")["self_s"] > 0.9


def test_a_very_deep_stack_keeps_its_top_level_line(built):
    (built / "deep.R").write_text("down <- function(n) if (n) down(n - 1) else Sys.sleep(0.5)\n"
                                  "compiler::enableJIT(0); options(expressions = 50000)\nx <- down(1500)\n")
    assert subprocess.run(["Rscript", "deep.R"], cwd=built, capture_output=True).returncode == 0
    report = profile(built, ["Rscript", "deep.R"])
    assert script_line(report, "deep.R", 3)["wait_s"] == pytest.approx(0.5, rel=0.2)


def test_the_wait_of_a_second_interpreter_counts_once_unless_it_is_in_your_function(built):
    (built / "chore.R").write_text("""system("Rscript -e 'Sys.sleep(0.6)'")
system("Rscript -e 'nap <- function() Sys.sleep(0.3); nap()'")
""")
    report = profile(built, ["Rscript", "chore.R"])
    assert script_line(report, "chore.R", 1)["wait_s"] > 0.5
    assert script_function(report, "Sys.sleep")["wait_s"] == pytest.approx(0.3, rel=0.3)
    assert script_function(report, "nap")["wait_s"] == pytest.approx(0.3, rel=0.3)
