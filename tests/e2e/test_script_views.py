"""These follow a script's time through the views, the reports, the findings and the fallbacks."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from advice import TWO_CPUS
from building import compile_fixture, marked_line, octave_flags
from running import OCTAVE, WITH_REFERENCE_BLAS, profile, run_mextop
from scripted import PARTS, build_scripts, script_line, sourced
from sql import query
from terminal import Terminal

JOB = """1;
function s = add_up(seconds)
  s = 0; start = tic;
  while toc(start) < seconds, s += sum(sort(rand(1, 1e4))); end
end
busy(0.3);
add_up({seconds});
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_scripts(tmp_path_factory.mktemp("script views"))


@pytest.fixture(scope="module")
def job(built):
    (built / "job.m").write_text(JOB.format(seconds=0.9))
    return profile(built, [*OCTAVE, "job.m"], "-o", "job.mextop", "-o", "job.folded")


def findings(report, kind):
    return [finding for finding in report["findings"] if finding["id"] == kind]


def test_the_view_leads_from_the_script_to_c_source(built, job):
    with Terminal(built, 110, 32) as terminal:
        terminal.start_mextop("view", "job.mextop")
        terminal.wait_for_selection(r"job.m:4 +add_up +while toc")
        terminal.press("u")
        terminal.wait_for_selection(r" 4 +while toc")
        terminal.press("Enter")
        terminal.wait_for_selection(r"sort +\[script\]")
        terminal.press("Escape")
        terminal.wait_for_selection(r" 4 +while toc")
        terminal.press("Down", "Down", "Enter")
        terminal.wait_for(r"job.m:6  busy\(0.3\);\n.*extensions(.|\n)*ms  busy$")
        terminal.press("Enter")
        terminal.wait_for_selection(rf" {marked_line('busy.c', 'work')} +BUSY_FOR")
        terminal.press("u")
        terminal.wait_for_selection(r" 4 +while toc")
        terminal.press("u")
        terminal.wait_for(r"job.m:7(.|\n)*sort +Octave")
        terminal.press("6")
        terminal.wait_for(r"job +\[script\](.|\n)*add_up(.|\n)*sort(.|\n)*mexFunction +busy.mex")


def test_the_reports_and_the_recording_agree(built, job):
    assert job.text.index("Script lines") < job.text.index("Entries")
    assert re.search(r"job.m:6 +job +busy +busy\(0.3\);", job.text)
    assert "add_up" not in (built / "job.folded").read_text()
    run_mextop("report", "job.mextop", "-o", "again.json", cwd=built)
    again = json.loads((built / "again.json").read_text())
    assert (again["script"], again["script_functions"]) == (job["script"], job["script_functions"])
    rows = query(built / "job.mextop",
                 f"SELECT line, total_s, {', '.join(PARTS)} FROM script_line_times WHERE path LIKE '%/job.m'")
    assert len(rows) == len(job["script"])
    for line, *times in rows:
        assert times == pytest.approx([script_line(job, "job.m", line)[part] for part in ["total_s", *PARTS]])


def test_diff_follows_lines_that_have_moved_or_changed(built, job):
    (built / "after").mkdir()
    (built / "after/job.m").write_text(JOB.format(seconds=0.3).replace("busy(0.3);", "\nbusy(0.3);\n").replace(
        "\n\nadd_up", "\nadd_up").replace("1;\n", "1; ", 1))
    profile(built, [*OCTAVE, "after/job.m"], "-o", "after.mextop")
    text = run_mextop("diff", "job.mextop", "after.mextop", cwd=built).stdout
    assert re.search(r"x faster +job.m:3 +while toc", text)
    run_mextop("diff", "job.mextop", "after.mextop", "-o", "diff.json", cwd=built)
    diff = json.loads((built / "diff.json").read_text())
    moves = {(row["before_line"], row["after_line"]): row["within_noise"] for row in diff["script"]}
    assert moves["job.m:6", "job.m:6"] and not moves["job.m:4", "job.m:3"] and not moves["job.m:7", "job.m:7"]
    assert not next(row for row in diff["script_functions"] if row["name"] == "add_up")["within_noise"]


def test_a_script_that_is_edited_during_the_run_is_named(built):
    (built / "edited.m").write_text("pause(0.3);\n")
    (built / "edits.m").write_text("source edited.m; file = fopen('edited.m', 'w');\n"
                                   "fprintf(file, '%% new\\npause(0.3);\\n'); fclose(file);\n"
                                   "clear -f; source edited.m\n")
    report = profile(built, [*OCTAVE, "edits.m"])
    assert [text.split()[0] for text in report["warnings"] if "was edited during the run" in text] == ["edited.m"]


def test_oct_files_get_script_lines(built):
    compile_fixture("oct/pair.cpp", built / "pair.oct", "-shared", "-fPIC", *octave_flags())
    (built / "oct.m").write_text("pair(0);\npair(0.3);\n")
    report = profile(built, [*OCTAVE, "oct.m"], "--callers")
    entry = report.entry("pair")
    assert script_line(report, "oct.m", 2)["extension_s"] == pytest.approx(entry["total_s"], rel=0.1)
    assert entry["callers"][0]["line"] == 2


def test_an_unproven_version_is_named_and_falls_back_on_callers(built):
    folder = Path(subprocess.check_output(["mkoctfile", "-p", "OCTLIBDIR"], text=True).strip())
    library = min(folder.glob("liboctinterp.so.*"))
    (built / "future").mkdir()
    (built / "future" / library.name).write_bytes(
        library.read_bytes().replace(library.name.encode() + b"\0", b"liboctinterp.so.99\0"))
    (built / "plain.m").write_text("pause(0.2);\nbusy(0.2);\n")
    host = ["env", f"LD_LIBRARY_PATH={built}/future", *OCTAVE, "plain.m"]
    report = profile(built, host)
    assert report["script"] == [] and "cannot read the script stack of this version of Octave" in report.text
    asked = profile(built, host, "--callers")
    assert [row["line"] for row in asked["script"]] == [2] == [row["line"] for row in asked.entry("busy")["callers"]]


def test_the_reference_blas_has_all_of_its_time_at_stake(built):
    (built / "blas.m").write_text("A = rand(300); busy(0);\ntic; while toc < 1, B = A * A; end\ndisp(toc)\n")
    report = profile(built, [*WITH_REFERENCE_BLAS, *OCTAVE, "blas.m"])
    (finding,) = findings(report, "reference-blas")
    assert finding["seconds"] == pytest.approx(report.numbers()[0], rel=0.1) and "at blas.m:2" in finding["text"]


@pytest.mark.parametrize("name, script", [
    ("long_vectors.m", "x = rand(1, 3e5);\ntic;\nwhile toc < 0.7\n y = x .* x + sqrt(x);\n z = cumsum(y);\nend\n"),
    ("slow_callee.m", "tic;\nwhile toc < 0.7\n fminsearch(@(p) sumsq(p - [1, 2]), [0, 0]);\nend\n"),
    ("callback.R", "end <- Sys.time() + 0.7\nwhile (Sys.time() < end)\n"
                   "  optim(c(0, 0), function(p) 100 * (p[2] - p[1] * p[1])^2 + (1 - p[1])^2)\n"),
    ("long_vectors.R", "x <- runif(3e5); end <- Sys.time() + 0.7\nwhile (Sys.time() < end) y <- cumsum(x * x + x)\n"),
    ("recursion.R", "fib <- function(n) if (n < 2) n else fib(n - 1) + fib(n - 2)\nfor (k in 1:3) fib(27)\n"),
    ("collects.R", "x <- lapply(1:2e4, list); end <- Sys.time() + 0.7\nwhile (Sys.time() < end) gc()\n"),
    ("one_result.R", "labels <- paste0('id', 1:1e6)\n"),
    ("loads.R", "suppressMessages(library(dplyr))\n")])
def test_a_script_that_cannot_gain_from_the_advice_gets_none(built, name, script):
    (built / name).write_text(script)
    report = profile(built, [*OCTAVE, name] if name.endswith(".m") else sourced(name))
    assert report["script"] and not findings(report, "interpreted-loop") + findings(report, "gc-pressure"), report.text


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
@pytest.mark.parametrize("workers", [2, 5])
def test_too_many_forked_workers_in_script_code(built, workers):
    (built / "crowd.R").write_text(
        "spin <- function(i) { end <- Sys.time() + 1; while (Sys.time() < end) sum(1:1e4 / 2) }\n"
        f"x <- parallel::mclapply(1:{workers}, function(i) {{ spin(i); proc.time()[1:2] }}, mc.cores = {workers})\n"
        "cat(sum(unlist(x)))\n")
    report = profile(built, [*TWO_CPUS, "env", "OPENBLAS_NUM_THREADS=1", "Rscript", "crowd.R"])
    texts = [finding["text"] for finding in findings(report, "oversubscribed")]
    assert len(texts) == (workers > 2)
    assert script_line(report, "crowd.R", 2)["worker_s"] == pytest.approx(report.numbers()[0], rel=0.15)
    assert all("5 processes of 1 thread on 2 CPUs, above all at crowd.R:2" in text for text in texts), texts
