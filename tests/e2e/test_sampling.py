"""Sampled time lands where it was spent."""
import os

import pytest
from building import build_mex, marked_line
from running import first_cpu_crowded, profile, profile_octave, profile_octave_until


def test_shares_agree_with_stages_that_time_themselves(folder, probes, skip_if_starved):
    build_mex(folder, "stages.c")
    report = profile_octave_until(folder, 3000, "t = 0", "t += stages()", "disp(t / sum(t))", probes)
    assert report["samples"]["in_scope"] >= 2000
    skip_if_starved(report)
    for name, measured in zip(["stage_long", "stage_middle", "stage_short"], report.numbers(), strict=True):
        assert report.share(report.function(name), "total_s") == pytest.approx(measured, abs=0.03)
    hottest = marked_line("stages.c", "hottest")
    assert report["functions"][0]["lines"][0]["line"] == hottest
    first_hot_line = report.text.split("Hot lines")[1].splitlines()[2]
    assert f"stages.c:{hottest}" in first_hot_line and "BUSY_FOR(0.0061)" in first_hot_line


def test_the_hosts_own_time_is_one_row(folder):
    build_mex(folder, "busy.c")
    script = "busy(0.3); t = cputime; while cputime - t < 0.6, sort(rand(9999, 1)); end"
    report = profile_octave(folder, script)
    assert report["host_s"] > 0.5
    assert sum(row["self_s"] for row in report["functions"]) == pytest.approx(0.3, rel=0.3)
    assert not [row for row in report["functions"] if row["module"].startswith("liboct") and row["total_s"] > 0.05]

    everything = profile_octave(folder, script, "--all")
    assert everything["host_s"] < 0.1
    assert everything.share(everything.function("__libc_start_main"), "total_s") > 0.8
    assert everything["samples"]["truncated"] <= everything["samples"]["taken"] / 100


def test_blocked_time_is_waiting_not_work(folder, probes):
    build_mex(folder, "naps.c", "-fno-omit-frame-pointer")
    report = profile_octave(folder, "t = 0; for i = 1:4, t += naps(0.15, 0.08); end; pause(0.5); disp(t)", probes)
    slept = pytest.approx(report.numbers()[0], rel=0.2)
    nap = report.function("nap")
    assert nap["wait_s"] == slept and nap["total_s"] < 0.05
    assert nap["lines"][0]["line"] == marked_line("naps.c", "sleep")
    assert report.function("mexFunction")["wait_s"] == slept
    assert sum(thread["wait_s"] for thread in report["threads"]) == slept
    assert report.function("toil")["total_s"] == pytest.approx(0.32, rel=0.3)
    assert report["samples"]["truncated"] == 0


def test_workers_time_is_charged_to_the_open_call(folder, probes):
    build_mex(folder, "workers.c", "-fopenmp")
    environment = {**os.environ, "OMP_WAIT_POLICY": "passive"}
    # The pause lets the worker count as idle before it is needed again.
    report = profile_octave(folder, "workers(0.4); pause(0.7); workers(0.4);", probes, env=environment)
    assert report.entry("workers")["worker_s"] == pytest.approx(0.8, rel=0.25)
    assert report.function("share_of_work")["total_s"] == pytest.approx(1.6, rel=0.25)
    assert report["samples"]["truncated"] == 0


def test_threads_that_live_for_less_than_a_period_are_weighed_in_full(folder, skip_if_starved):
    build_mex(folder, "brief_threads.c", "-pthread")
    report = profile_octave(folder, "t = 0; for i = 1:2500, t += brief_threads(); end; disp(t)")
    skip_if_starved(report)
    entry, worked = report.entry("brief_threads"), report.numbers()[0]
    # A hypervisor may take the CPU away from a running thread, which only its own clock leaves out.
    assert 0.7 * worked < report.function("errand")["total_s"] <= entry["worker_s"] < 1.05 * entry["total_s"]


def test_work_just_after_a_wake_up_is_seen_although_mextop_shares_the_cpu(folder):
    build_mex(folder, "naps.c")
    one_cpu = {min(os.sched_getaffinity(0))}
    report = profile_octave(folder, "for i = 1:900, naps(0.002, 0.0015); end",
                            preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    assert report.function("toil")["total_s"] == pytest.approx(900 * 0.0015, rel=0.35)


def test_callers_are_found_under_megabyte_frames(folder, probes):
    build_mex(folder, "big_frames.c")
    report = profile_octave(folder, "big_frames(0.5);", probes)
    for name in ["innermost", "variable_frame", "fixed_frame", "mexFunction"]:
        assert report.share(report.function(name), "total_s") > 0.95
    assert report["samples"]["truncated"] == 0


def test_recursion_counts_once_and_too_deep_a_stack_is_marked(folder):
    build_mex(folder, "deep.c")
    shallow = profile_octave(folder, "deep(0.3, 500);")
    assert 0.95 < shallow.share(shallow.function("descend"), "total_s") < 1.0001
    assert shallow["samples"]["truncated"] == 0

    too_deep = profile_octave(folder, "deep(0.3, 20000);")
    assert too_deep["samples"]["truncated"] > too_deep["samples"]["in_scope"] * 0.7
    assert any("truncated" in warning for warning in too_deep["warnings"])


def test_a_kernel_with_wrong_tables_is_charged_to_its_caller(folder, probes):
    build_mex(folder, "../faulty/wrong_tables.c")
    report = profile_octave(folder, "wrong_tables(0.4);", probes)
    assert report["functions"][0]["name"] == "kernel"
    assert report.share(report.function("driver"), "total_s") > 0.95
    assert report["samples"]["repaired"] > 0
    assert any("searching the stack" in warning for warning in report["warnings"])


def test_time_with_no_cpu_is_in_no_function_and_is_explained(folder):
    build_mex(folder, "busy.c")
    one_cpu = {"preexec_fn": lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})}
    with first_cpu_crowded(folder):
        report = profile_octave(folder, "busy(1);", **one_cpu)
    assert report.function("work")["total_s"] == pytest.approx(1, rel=0.25)
    assert any("no CPU free" in warning for warning in report["warnings"])


def test_another_rate_gives_the_same_times(folder):
    build_mex(folder, "busy.c")
    slow, fast = (profile_octave(folder, "busy(0.6);", "-F", rate) for rate in (100, 2000))
    assert fast["samples"]["in_scope"] > 3 * slow["samples"]["in_scope"]
    for report in slow, fast:
        assert report.function("work")["total_s"] == pytest.approx(0.6, rel=0.25)


def test_an_ordinary_program_is_profiled_whole(folder):
    report = profile(folder, ["sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done"])
    assert report["functions"] and report["samples"]["in_scope"] > 0.9 * report["samples"]["taken"]
