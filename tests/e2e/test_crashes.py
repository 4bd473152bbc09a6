"""These test how crashes are told: the user's line, the call, the script's line and the cause."""
import json
import os
import signal

import pytest
from building import build_hazard, build_mex, compile_fixture, marked_line, r_flags
from running import OCTAVE, Launched, profile, run_mextop, wait_for_recording
from sql import query
from terminal import Terminal

NO_CORE = ["sh", "-c", 'ulimit -c 0; exec "$@"', "sh"]
CAUSES = "../faulty/causes.cpp"


def crash_octave(folder, name, after=""):
    build_mex(folder, CAUSES, "-fopenmp", "-w", "-fno-lifetime-dse", "-fno-devirtualize")
    (folder / "job.m").write_text(f"crash_dumps_octave_core(false);\ncauses('{name}');\n{after}\n")
    return [*NO_CORE, *OCTAVE, "job.m"]


def finding(report):
    assert report["findings"][0]["id"] == "crash"
    return report["findings"][0]["text"]


@pytest.mark.parametrize("name, cause, words", [
    ("null_pointer", "null-pointer", "a null pointer"), ("bad_address", "bad-address", "0x123456789000"),
    ("bad_pointer", "bad-pointer", "--check"), ("stack_overflow", "stack-overflow", "a stack overflow"),
    ("corrupt_heap", "corrupt-heap", "double free detected"),
    ("gives_up", "abort", "Assertion `zero' failed"), ("uncaught_exception", "uncaught-exception", "C++ exception"),
    ("read_only", "read-only", "string literal"), ("smashed_stack", "smashed-stack", "a local array"),
    ("destroyed_object", "destroyed-object", "--check"), ("on_worker", "null-pointer", "on a worker thread")])
def test_the_line_the_call_and_the_cause(folder, name, cause, words):
    report = profile(folder, crash_octave(folder, name))
    crash = report["crash"]
    assert (crash["file"], crash["line"], crash["cause"]) == ("causes.cpp", marked_line(CAUSES, name), cause)
    assert (crash["entry"], crash["in_call"], crash["survived"]) == ("causes", True, False)
    assert (crash["script"]["file"], crash["script"]["line"]) == ("job.m", 2)
    assert words in finding(report) and report.status == 128 + crash["signal"]


def test_an_early_crash_brings_no_advice_on_the_sampling_rate(folder):
    report = profile(folder, crash_octave(folder, "null_pointer"), "-F", 1)
    assert finding(report) and not any("-F" in warning for warning in report["warnings"])


def test_a_division_by_zero_that_octave_retries_for_ever(folder):
    with Launched(folder, crash_octave(folder, "division")) as mextop:
        wait_for_recording(mextop.recording, "SELECT crash_signal FROM run")
        os.kill(query(mextop.recording, "SELECT crash_pid FROM run")[0][0], signal.SIGKILL)
        report = mextop.finish()
    assert (report["crash"]["line"], report["crash"]["cause"]) == (marked_line(CAUSES, "division"), "division")
    assert "hangs until you kill it" in finding(report)


def test_code_of_a_module_that_was_unloaded(folder):
    after = "while !exist('waiting', 'file'), end; clear causes; system('touch go'); while true, pause(1); end"
    report = profile(folder, crash_octave(folder, "unloaded_module", after))
    crash = report["crash"]
    assert (crash["function"].split("(")[0], crash["line"]) == ("drop_scratch", marked_line(CAUSES, "unloaded_module"))
    assert (crash["entry"], crash["in_call"], crash["script"]["line"]) == ("causes", False, 3)
    assert "causes.mex, which had been unloaded" in finding(report)


@pytest.mark.parametrize("ending, status, in_call", [("kill", 137, True), ("exit", 255, True), ("later", 137, False)])
def test_a_host_that_catches_the_fault_and_ends_itself(folder, probes, ending, status, in_call):
    report = profile(folder, [build_hazard(folder, "catches_crashes"), ending], probes)
    crash = report["crash"]
    assert (report.status, crash["signal"], crash["cause"]) == (status, signal.SIGSEGV, "null-pointer")
    assert crash["stack"][0]["line"] == marked_line("../hazards/catches_crashes.c", "fault")
    assert (crash["entry"], crash["in_call"], crash["survived"]) == ("callback", in_call, False)


def test_a_routine_fault_is_no_crash_even_if_the_host_is_killed_later(folder):
    report = profile(folder, [build_hazard(folder, "catches_crashes"), "none"])
    assert (report.status, report["crash"]) == (137, None)


def test_a_handler_that_waits_as_with_a_dialog(folder):
    with Launched(folder, [build_hazard(folder, "catches_crashes"), "wait"]) as mextop:
        assert (mextop.read_line(), mextop.ask("")) == ("ready", "caught")
        wait_for_recording(mextop.recording, "SELECT crash_signal FROM run")


def r_script(folder, *lines):
    compile_fixture("faulty/r_crashes.c", folder / "r_crashes.so", "-shared", "-fPIC", "-w", *r_flags())
    start = 'dyn.load("r_crashes.so"); options(error = expression())'
    (folder / "job.R").write_text("\n".join([start, *lines, 'cat("done")']))
    return [*NO_CORE, "Rscript", "job.R"]


def test_r_goes_on_after_a_stack_overflow(folder):
    report = profile(folder, r_script(folder, '.Call("recurse")'), "--fail-on", "crash")
    crash = report["crash"]
    assert (report.status, report.stdout, crash["cause"], crash["survived"]) == (124, "done", "stack-overflow", True)
    assert (crash["entry"], crash["line"]) == ("recurse", marked_line("../faulty/r_crashes.c", "recursion"))
    assert "job.R:2. R caught it" in finding(report)


def test_a_fatal_crash_takes_the_place_of_one_that_was_survived(folder):
    command = r_script(folder, '.Call("recurse")', '.Call("follow", new("externalptr"))')
    crash = profile(folder, command, "-F", 0)["crash"]
    assert (crash["entry"], crash["cause"], crash["survived"]) == ("follow", "null-pointer", False)
    assert (crash["line"], crash["script"]["line"]) == (marked_line("../faulty/r_crashes.c", "null"), 3)


def test_a_recording_keeps_the_crash_and_the_view_opens_on_it(folder):
    live = profile(folder, crash_octave(folder, "corrupt_heap"), "-o", "a.mextop")
    assert live.text.split("\n\n")[1].startswith("Crash: SIGABRT (signal 6) in corrupt_heap() at causes.cpp:")
    run_mextop("report", "a.mextop", "-o", "a.json", "-o", "a.html", cwd=folder)
    assert json.loads((folder / "a.json").read_text())["crash"] == live["crash"]
    assert "Crash: SIGABRT" in (folder / "a.html").read_text()
    with Terminal(folder, 120, 30) as terminal:
        terminal.start_mextop("view", "a.mextop")
        terminal.wait_for("The cause is a corrupt heap")
        terminal.press("Enter")
        terminal.wait_for_selection(r"free\(same\);")


def test_the_live_view_opens_on_a_crash(folder):
    with Terminal(folder, 120, 30) as terminal:
        terminal.start_mextop("--", *crash_octave(folder, "null_pointer"))
        terminal.wait_for(r"Crash: SIGSEGV .* in null_pointer\(\) at causes.cpp")
        terminal.wait_for(r"script +job.m:2 .*causes\('null_pointer'\)")
