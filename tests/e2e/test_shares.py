"""Shares hold wherever mextop runs, kernel time is told apart, and the samples agree with the kernel's clocks."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from building import build_hazard, build_mex, build_program, compile_fixture, marked_line, octave_flags
from running import (MEXTOP, OCTAVE, Launched, Report, first_cpu_crowded, profile, profile_octave,
                     profile_octave_until, run_mextop, wait_for_recording)
from sql import query

CPUS = sorted(os.sched_getaffinity(0))
FIRST, LAST = (["taskset", "-c", str(cpu)] for cpu in (CPUS[0], CPUS[-1]))
SYSTEM_CALL, PAGE_FAULT = 0, 1
PLACES = {"another core": {"before_mextop": LAST, "before_host": FIRST}, "the same core": {"before_mextop": FIRST},
          "any core": {}, "two threads": {}}

# The goal is 3 points. The rest allows for the sampling error of 5,000 samples.
TOLERANCE = 0.045


def enter_kernel(folder, kind, microseconds, threads=1, samples=5000, **places):
    """Returns the report, and the share of entering the kernel by the module's own clock and by the samples."""
    build_mex(folder, "kernel_exits.c", "-pthread")
    call = f"t += kernel_exits({kind}, {microseconds}, 0.5, {threads})"
    report = profile_octave_until(folder, samples, "t = 0", call, "disp(t(2) / sum(t))", "-F", "1500", **places)
    entering, computing = (report.function(name)["total_s"] for name in ("enter", "compute"))
    return report, report.numbers()[0], entering / (entering + computing)


def notes_about_clocks(report):
    return [warning for warning in report["warnings"] if "the kernel counted" in warning]


@pytest.mark.parametrize("kind, microseconds", [(SYSTEM_CALL, 5), (PAGE_FAULT, 10)])
@pytest.mark.parametrize("place", PLACES)
def test_stops_are_not_drawn_to_kernel_exits(folder, place, kind, microseconds):
    if len(CPUS) < 2 and place != "the same core":
        pytest.skip("this needs two CPUs")
    report, truth, sampled = enter_kernel(folder, kind, microseconds, 1 + (place == "two threads"), **PLACES[place])
    assert sampled == pytest.approx(truth, abs=TOLERANCE)
    assert not notes_about_clocks(report)

    field, mark = [("syscall_s", "call"), ("fault_s", "fault")][kind]
    enter, compute = report.function("enter"), report.function("compute")
    line, = (row for row in enter["lines"] if row["line"] == marked_line("kernel_exits.c", mark))
    assert line["total_kernel_s"] > 0.7 * enter["total_s"]
    assert report.function(["syscall", "enter"][kind])[field] == pytest.approx(line["total_kernel_s"], rel=0.02)
    assert compute["kernel_s"] < 0.02 * compute["self_s"]
    assert re.search(rf"Hot lines.*\n.* {['SYSCALLS', 'FAULTS'][kind]} ", report.text)

    entry, recording = report.entry("kernel_exits"), folder / "launched.mextop"
    assert entry["kernel_s"] == pytest.approx(entry["syscall_s"] + entry["fault_s"]) and entry[field] > 0
    assert query(recording, "SELECT cpu_s, syscall_s, fault_s FROM entry_cpu_times") == [
        pytest.approx((entry["cpu_s"], entry["syscall_s"], entry["fault_s"]))]
    assert query(recording, f"SELECT sum({field}) FROM line_kernel_times") == [
        pytest.approx((sum(row[field] for row in report["functions"]),))]


def test_shares_are_right_or_doubted_where_mextop_may_not_use_the_hosts_cpu(folder):
    if len(CPUS) < 2:
        pytest.skip("this needs two CPUs")
    wrapper = build_program(folder, "without_ptrace.c", "-DREFUSED=SYS_sched_setaffinity")
    report, truth, sampled = enter_kernel(folder, SYSTEM_CALL, 3, before_mextop=[wrapper])
    assert sampled < truth + 0.2 or any("too high" in note for note in notes_about_clocks(report)), report.text


def test_a_string_instruction_is_a_page_fault_only_on_fresh_memory(folder):
    build_mex(folder, "fills.c")
    used, fresh = (profile_octave(folder, f"fills(1, {is_fresh});").function("fill") for is_fresh in (0, 1))
    assert used["fault_s"] < 0.1 * used["self_s"]
    assert fresh["fault_s"] > 0.5 * fresh["self_s"]


def under_a_busy_hypervisor(folder, delay_us=0):
    """Returns the environment for mextop."""
    compile_fixture("programs/busy_hypervisor.c", folder / "shim.so", "-shared", "-fPIC", "-ldl")
    return {**os.environ, "LD_PRELOAD": "./shim.so", "DELAY_US": str(delay_us)}


def profile_with_first_cpu_stolen(folder, script, mextop_cpu):
    with first_cpu_crowded(folder):
        return profile(folder, [*FIRST, *OCTAVE, "--eval", script], env=under_a_busy_hypervisor(folder),
                       preexec_fn=lambda: os.sched_setaffinity(0, {mextop_cpu}))


def self_time(report, *names):
    return sum(row["self_s"] for row in report["functions"] if row["name"] in names)


def test_waking_up_is_not_taken_for_work_in_the_kernel(folder):
    build_mex(folder, "naps.c")
    repeated = "for i = 1:100, naps(0.002, work); end"
    quiet = profile_octave_until(folder, 2000, "work = 0.0005", repeated, "", before_mextop=FIRST)
    stolen = profile_with_first_cpu_stolen(folder, "for i = 1:1500, naps(0.002, 0.0005); end", CPUS[0])
    for report in quiet, stolen:
        assert report.function("clock_nanosleep")["self_s"] < 0.1 * report.entry("naps")["cpu_s"]


def test_a_new_thread_that_waits_for_its_cpu_is_not_at_work_in_clone(folder):
    if len(CPUS) < 2:
        pytest.skip("this needs two CPUs")
    build_mex(folder, "brief_threads.c", "-pthread")
    report = profile_with_first_cpu_stolen(folder, "for i = 1:1000, brief_threads(); end", CPUS[-1])
    assert self_time(report, "clone", "clone3") < 0.15 * report.function("errand")["total_s"]


def test_shares_are_right_or_doubted_when_mextop_comes_late(folder, probes):
    build_mex(folder, "stages.c")
    report = profile_octave_until(folder, 2000, "t = 0", "t += stages()", "disp(t(1) / sum(t))", probes,
                                  env=under_a_busy_hypervisor(folder, delay_us=3000))
    is_doubted = any("samples came late" in warning for warning in report["warnings"])
    assert is_doubted == (probes == "--probes=trap"), report.text
    share = report.share(report.function("stage_long"), "total_s")
    assert is_doubted or share == pytest.approx(report.numbers()[0], abs=TOLERANCE)


def copy_modules(folder, count):
    host = build_hazard(folder, "many_files")
    for number in range(count):
        shutil.copy(folder / "callback.mex", folder / f"f{number}.mex")
    return host


def test_no_time_is_lost_after_a_module_is_loaded(folder, skip_if_starved):
    report = profile(folder, [copy_modules(folder, 900), "900", "0.002"])
    skip_if_starved(report)
    assert report.function("work")["total_s"] == pytest.approx(report.numbers()[0], rel=0.15)
    assert not notes_about_clocks(report)


def test_work_before_a_process_loads_an_extension_goes_to_no_entry(folder):
    host = build_hazard(folder, "late_loader")
    report = profile(folder, [host])
    assert report.status == 0 and report.entry("callback")["cpu_s"] == pytest.approx(0.3, rel=0.25)
    assert not notes_about_clocks(report)


def tracer_counter(mextop, field):
    """Returns a figure from the /proc/PID/io of a launching mextop's tracer."""
    tracer = Path(f"/proc/{mextop.pid}/task/{mextop.pid}/children").read_text().split()[0]
    return int(re.search(rf"{field}: (\d+)", Path(f"/proc/{tracer}/io").read_text())[1])


def test_many_files_take_little_reading_and_share_a_note(folder):
    with Launched(folder, [copy_modules(folder, 1100), "1100", "0"]) as mextop:
        mextop.read_line()
        bytes_read = tracer_counter(mextop, "rchar")
        report = mextop.finish()
    # The memory map alone has half a megabyte by the end.
    assert bytes_read / 1100 < 120_000
    assert sum(row["calls"] for row in report["entries"]) == 1024 and len(report["entries"]) == 1100
    assert [note for note in report["warnings"] if "not counted" in note] == [
        note for note in report["warnings"] if "and 66 more are not counted" in note] != []


def test_idle_threads_are_not_looked_at(folder):
    compile_fixture("../bench/crowd.c", folder / "crowd.mex", "-shared", "-fPIC", "-fopenmp", *octave_flags())
    script = "crowd('idle', 200); while !exist('enough', 'file'), crowd('work', 1e8); end"
    with Launched(folder, [*OCTAVE, "--eval", script], "-F", "500") as mextop:
        readings = []
        for samples in 500, 1500:
            wait_for_recording(mextop.recording, f"SELECT sum(samples) >= {samples} FROM samples")
            readings.append((tracer_counter(mextop, "syscr"),
                             query(mextop.recording, "SELECT sum(samples) FROM samples")[0][0]))
        (folder / "enough").touch()
        assert mextop.finish().status == 0
    (reads_before, samples_before), (reads, samples) = readings
    assert (reads - reads_before) / (samples - samples_before) < 30


def test_the_rate_falls_for_an_entry_with_samples_enough_and_rises_for_a_new_one(folder):
    build_mex(folder, "busy.c")
    build_mex(folder, "busy.c", "-DWORK=new_work", name="newcomer")
    # The script's own work between the calls must not hold the rate up.
    script = "t = 0; while !exist('enough', 'file'), busy(0.1); t += 0.1; x = rand(400); end; newcomer(0.5); disp(t)"
    low_rate = "SELECT coalesce(sum(samples), 0) FROM samples JOIN entries ON entries.id = entry WHERE flags & 1024"
    with Launched(folder, [*OCTAVE, "--eval", script]) as mextop:
        wait_for_recording(mextop.recording, f"SELECT ({low_rate}) > 100")
        (folder / "enough").touch()
        report = mextop.finish()
    assert "samples at up to 500 Hz" in report.text
    assert query(mextop.recording, "SELECT sum(samples) FROM samples WHERE in_scope AND NOT flags & 1024")[0][0] > 2000
    assert query(mextop.recording, f"{low_rate} AND name = 'newcomer'") == [(0,)]
    assert report.function("work")["total_s"] == pytest.approx(report.numbers()[0], rel=0.03)
    assert report.function("new_work")["total_s"] == pytest.approx(0.5, rel=0.1)


def test_the_cost_of_tracking_the_heap_goes_by_that_name(folder):
    build_mex(folder, "../heap/churns.c")
    report = profile_octave(folder, "for i = 1:4, churns(1.5e6, 0, 0); end", "--heap")
    entry = report.entry("churns")
    assert entry["mextop_s"] > entry["cpu_s"] and report["mextop_s"] >= entry["mextop_s"]
    sampled = report["mextop_s"] + report["host_s"] + entry["cpu_s"]
    assert sampled == pytest.approx(sum(thread["cpu_s"] for thread in report["threads"]), rel=0.1)
    assert re.search(r"host [\d.]+ m?s, mextop [\d.]+ m?s", report.text)
    assert any("mextop's own cost, for --heap" in warning for warning in report["warnings"])


def test_a_coroutine_is_charged_to_its_entry_with_whole_stacks(folder):
    build_mex(folder, "coroutine.c")
    report = profile_octave(folder, "for i = 1:20, coroutine(0.025); end")
    generate, gateway = report.function("generate"), report.function("mexFunction")
    assert gateway["total_s"] >= generate["total_s"] == pytest.approx(0.5, rel=0.25)
    assert gateway["wait_s"] >= generate["wait_s"] > 0.35
    assert report["samples"]["truncated"] == report["samples"]["repaired"] == 0


@pytest.mark.parametrize("hidden", ["mem", "syscall", "schedstat"])
def test_sampling_goes_on_where_quick_ways_of_reading_are_refused(folder, hidden):
    build_mex(folder, "naps.c")
    build_mex(folder, "deep.c")
    wrapper = build_program(folder, "without_ptrace.c", "-DREFUSED=SYS_process_vm_readv")
    compile_fixture("programs/hides_proc_files.c", folder / "shim.so", "-shared", "-fPIC")
    output = folder / "refused.json"
    done = run_mextop("env", "LD_PRELOAD=./shim.so", f"HIDDEN=/proc/[0-9]*/{hidden}", MEXTOP, "-o", output, "--",
                      *OCTAVE, "--eval", "deep(0.5, 5); for i = 1:4, naps(0.1, 0.1); end", mextop=wrapper, cwd=folder)
    report = Report(output, done.returncode, done.stdout, done.stderr)
    assert report.status == 0
    assert report.function("toil")["total_s"] == pytest.approx(0.4, rel=0.25)
    assert report.function("mexFunction", module="deep.mex")["total_s"] == pytest.approx(0.5, rel=0.25)
    assert hidden == "mem" or report.entry("naps")["wait_s"] == pytest.approx(0.4, rel=0.3)


def test_diff_shows_less_cpu_time_on_a_crowded_core(folder):
    build_mex(folder, "busy.c")
    profile_octave(folder, "for i = 1:10, busy(0.1); end", "-o", "alone.mextop")
    with first_cpu_crowded(folder):
        profile(folder, [*FIRST, *OCTAVE, "--eval", "for i = 1:10, busy(0.07); end"], "-o", "crowded.mextop")
    done = run_mextop("diff", "alone.mextop", "crowded.mextop", "-o", "-", "-o", "diff.json", cwd=folder)
    entry, = json.loads((folder / "diff.json").read_text())["entries"]
    assert entry["after_cpu_s"] / entry["before_cpu_s"] == pytest.approx(0.7, abs=0.07)
    assert entry["after_s"] < entry["before_s"] or entry["within_noise"]
    assert "crowded.mextop was short of CPUs" in done.stdout and "CPU CHANGE" in done.stdout
