"""These test the GPU path with no GPU. They use NVIDIA's headers, the real libcupti, and a simulated CUDA and CUPTI."""
import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from building import ROOT, compile_fixture, octave_flags
from cuda import (CUPTI, HAS_DRIVER, HEADERS, INCLUDES, NVCC, build_cuda, build_simulator, build_workload, flags_for,
                  needs_toolkit)
from running import (MEXTOP, OCTAVE, Attached, Child, Launched, profile, profile_octave, run_mextop, status_field,
                     tracer_of, wait_for_recording, wait_until)
from sql import query
from terminal import Terminal

pytestmark = needs_toolkit
SCALE = "void scale<float>(float*)"
SPIN = "spin(unsigned long long)"


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    library = build_simulator(tmp_path_factory.mktemp("simulated"))
    build_workload(library.parent, *flags_for(library))
    return library


@pytest.fixture
def simulate(simulator):
    def run(steps, *options, habits="", **environment):
        return profile(simulator.parent, ["./host", *steps.split()], "--cupti", simulator, *options,
                       env={**os.environ, "SIMULATE": habits, **environment})
    return run


def launches(report, name=SCALE):
    return {row["entry"]: row["launches"] for row in report["gpu"]["kernels"] if row["name"] == name}


def api(report):
    return {row["name"]: (row["calls"], row["errors"]) for row in report["gpu"]["api"]}


def test_our_layouts_are_nvidias(folder):
    assert compile_fixture("gpu/layouts.c", folder / "layouts.o", "-c", f"-I{ROOT}", *INCLUDES).exists()


@pytest.mark.skipif(HAS_DRIVER, reason="this machine has a driver")
def test_the_real_cupti_with_no_driver(folder):
    build_workload(folder)
    report = profile(folder, ["./host", "2:graph"])
    assert report["gpu"]["state"] == "unused" and "no NVIDIA driver" in report.text
    report = profile(folder, ["./host", "inject", "fork", "2:graph"], env={**os.environ, "CUDA_HOME": CUPTI.parents[1]})
    assert (report.status, report.stdout) == (0, "error 35\n" * 2)
    assert report["gpu"]["state"] == "failed" and "no working NVIDIA driver" in report["gpu"]["reason"]
    assert "libcupti.so.13" in report["gpu"]["reason"] and report.counts() == {"workload": (2, 0, 0)}


@pytest.mark.parametrize("habits", ["", "wrap"])
def test_simulated_counts_are_exact(simulate, probes, habits):
    report = simulate("20:steady other:one outside:thread 2:thread 3:graph", probes, habits=habits)
    gpu = report["gpu"]
    assert gpu["state"] == "tracing" and not any("GPU" in warning for warning in report["warnings"])
    assert launches(report) == {"workload": 20 * 3 + 2 * 2 + 3 * 5, "other": 1, None: 2}
    assert {row["kind"]: (row["count"], row["bytes"], row["memory"]) for row in gpu["copies"]} == {
        "HtoD": (20, 20 << 20, "pageable"), "DtoH": (20, 10 << 20, "pinned"), "memset": (20, 20 * 4096, "device")}
    (spin,) = [row for row in gpu["kernels"] if row["name"] == SPIN]
    assert (spin["total_s"], spin["first_call_s"]) == pytest.approx((0.04, 0.002))
    assert gpu["kernels"][1]["grid"] == [64, 1, 1] and gpu["kernels"][1]["block"] == [128, 1, 1]
    assert api(report)["cudaMemcpy"] == (40, 0) and "cuLaunchKernel" not in api(report)
    assert gpu["peak_bytes"] == 32 << 20 and gpu["devices"][0]["name"] == "simulated GPU"


def test_simulated_floods_of_launches_and_of_calls(simulator):
    """Each burst fills under half of the ring of finished calls, and waits until mextop has seen the one before."""
    steps = ["100:launches", *["wait", "4000:one"] * 5]
    with Launched(simulator.parent, ["./host", *steps], "--cupti", simulator) as mextop:
        for calls in range(100, 20100, 4000):
            assert mextop.read_line() == "ready"
            wait_for_recording(mextop.recording, f"SELECT calls = {calls} FROM entry_times")
            mextop.send("")
        report = mextop.finish()
    assert launches(report) == {"workload": 70000} and "too fast to list" not in report.text
    assert sum(launches(report).values()) == api(report)["cudaLaunchKernel"][0] == 70000


def test_simulated_calls_that_overrun_the_ring_are_said_and_their_launches_still_counted(simulator):
    """The tracer is stopped during the flood. With no samples, the host never waits for it."""
    command = ["sh", "-c", "echo $$; exec ./host 100:launches wait 20000:one wait"]
    with Launched(simulator.parent, command, "--cupti", simulator, "-F", 0) as mextop:
        tracer = tracer_of(int(mextop.read_line()))
        assert tracer and mextop.read_line() == "ready"
        wait_for_recording(mextop.recording, "SELECT calls = 100 FROM entry_times")
        os.kill(tracer, signal.SIGSTOP)
        try:
            wait_until(lambda: all(status_field(tid, "State")[0] == "T" for tid in os.listdir(f"/proc/{tracer}/task")))
            assert mextop.ask("") == "ready"
        finally:
            os.kill(tracer, signal.SIGCONT)
        report = mextop.finish()
    assert "too fast to list" in report.text and report.counts() == {"workload": (20100, 0, 0)}
    assert set(launches(report)) == {"workload", "(unknown)"} and launches(report)["workload"] >= 50000
    calls = [row["calls"] for row in report["gpu"]["api"] if row["name"] == "cudaLaunchKernel"]
    assert sum(launches(report).values()) == sum(calls) == 70000


def test_simulated_calls_that_are_dropped_for_a_stopped_view_are_said_and_their_work_is_not_outside(simulator):
    """The calls come in bursts that fit the ring, so only the way to the view overflows."""
    steps = ["1:one", "wait", *["4000:one", "pause"] * 30, "wait", "pause", "outside:one"]
    with Launched(simulator.parent, ["./host", *steps], "--cupti", simulator, "-F", 0) as mextop:
        assert mextop.read_line() == "ready"
        wait_for_recording(mextop.recording, "SELECT calls = 1 FROM entry_times")
        os.kill(mextop.pid, signal.SIGSTOP)
        assert mextop.ask("") == "ready"
        os.kill(mextop.pid, signal.SIGCONT)
        wait_for_recording(mextop.recording, "SELECT calls = 120001 FROM entry_times")
        report = mextop.finish()
    assert "some calls are missing from the timeline" in report.text and "listed under (unknown)" in report.text
    counted = launches(report)
    assert counted[None] == 1 and counted["(unknown)"] > 0 and sum(counted.values()) == 120002


def test_every_wait_in_nvidias_headers_is_subscribed_to(simulate):
    lines = simulate("1:one", habits="list-callbacks").stdout.splitlines()
    names = {f"{domain} {number}": name for domain, kind in [(1, "driver"), (2, "runtime")]
             for name, number in re.findall(r"CBID_(\w+) += (\d+)", (HEADERS[0] / f"cupti_{kind}_cbid.h").read_text())}
    subscribed = {names[line] for line in lines if line in names}
    assert subscribed >= {name for name in names.values() if "Synchronize" in name}
    assert subscribed >= {"cudaEventSynchronize_v3020", "cudaStreamSynchronize_ptsz_v7000", "cuCtxSynchronize_v2",
                          "cuEventSynchronize", "cudaMemcpy_ptds_v7000", "cuMemcpyDtoH_v2", "cudaMemcpy2D_v3020"}
    assert not [name for name in subscribed if "Async" in name or "Launch" in name or "Graph" in name]


@pytest.mark.parametrize("step, habits, stays_since", [
    ("one", "", None), ("thread", "", "several threads use CUDA"), ("one", "cuda-12.4", "it is older than CUDA 12.6")])
def test_simulated_cupti_is_shut_down_after_a_detach_or_said_to_stay(simulator, step, habits, stays_since):
    steps = ["1:one", *["wait", "1:one", f"2:{step}", "wait", "1:one"] * 2, "wait"]
    with Child(["./host", *steps], simulator.parent, env={**os.environ, "SIMULATE": habits}) as host:
        assert host.read_line() == "ready"
        for _ in range(2):
            with Attached(simulator.parent, host.pid, "--gpu", "on", "--cupti", simulator) as mextop:
                assert host.ask("") == "ready"
                report = mextop.finish()
            assert launches(report) == {"workload": 5 if step == "thread" else 3}
            notes = [text for text in report["warnings"] if "CUPTI stays" in text]
            assert [text.split("since ")[1] for text in notes] == [f"{stays_since}."] * bool(stays_since)
            wait_until(lambda: len(os.listdir(f"/proc/{host.pid}/task")) == 2)  # The agent's thread has ended.
            host.send("")
            assert list(iter(host.read_line, "ready")) == ["finalized"] * (not stays_since)
        host.send("")
        assert host.process.wait() == 0


def test_simulated_work_stays_with_the_call_that_it_outlives(simulate):
    report = simulate("1:steady 1:outlives other:steady")
    assert launches(report, SPIN) == {"workload": 2, "other": 1}
    outlived = {row["entry"]: row["outlived_s"] for row in report["gpu"]["entries"]}
    assert outlived["workload"] > 0 == outlived["other"]


def test_simulated_reset_on_every_call(simulate):
    report = simulate("10:reset")
    (entry,) = report["gpu"]["entries"]
    assert launches(report) == {"workload": 10} and api(report)["cudaDeviceReset"] == (10, 0)
    assert (entry["contexts_made"], entry["allocated_bytes"], entry["live_bytes"]) == (10, 10 << 20, 0)


def test_simulated_errors_and_leaks(simulate):
    report = simulate("3:leaks 2:fails")
    assert api(report)["cudaMalloc"] == (6, 2) and report["gpu"]["entries"][0]["live_bytes"] == 19 << 20


def test_simulated_fork_and_reload(simulate):
    report = simulate("2:steady fork reload 2:steady")
    assert report.status == 0 and launches(report) == {"workload": 12}


@pytest.mark.parametrize("end, status", [("_exit", 0), ("crash", 139)])
def test_simulated_host_that_never_runs_its_exit_handlers(simulator, end, status):
    with Launched(simulator.parent, ["./host", "2:steady", "wait", end], "--cupti", simulator) as mextop:
        wait_for_recording(mextop.recording, f"SELECT sum(count) >= 6 FROM gpu_sums WHERE name = '{SCALE}'")
        report = mextop.finish()
    assert report.status == status and launches(report) == {"workload": 6}
    assert "without a final flush" in report.text


@pytest.mark.parametrize("habit, field, count, counted",
                         [("drops", "dropped", 50, 450), ("untimed", "untimed", 500, 500)])
def test_simulated_losses_are_said(simulate, habit, field, count, counted):
    report = simulate("1:launches", habits=habit)
    assert report["gpu"][field] == count and launches(report) == {"workload": counted}
    assert any(field in warning for warning in report["warnings"])


@pytest.mark.parametrize("options, state, cause", [
    ({"habits": "refuse=39"}, "failed", "another subscriber"),
    ({"habits": "refuse=15"}, "failed", "version mismatch"),
    ({"habits": "old"}, "failed", "older than CUDA 11"),
    ({"CUDA_INJECTION64_PATH": "/nowhere/tool.so"}, "off", "already set")])
def test_simulated_obstacles_are_named(simulate, options, state, cause):
    report = simulate("2:steady", **options)
    assert report.status == 0 and report.counts() == {"workload": (2, 0, 0)}
    assert report["gpu"]["state"] == state and any(cause in warning for warning in report["warnings"])


@pytest.mark.parametrize("habit, note", [("no-kernels", "no record for 8 launched"), ("no-api", "kind 5 (error 14)")])
def test_simulated_kinds_that_never_come_are_said(simulate, habit, note):
    assert any(note in warning for warning in simulate("2:steady", habits=habit)["warnings"])


def test_a_file_that_is_no_cupti_is_named(simulator):
    for library, cause in [(ROOT / "README.md", "no CUPTI could be loaded"),
                           ("/lib/x86_64-linux-gnu/libm.so.6", "has no")]:
        report = profile(simulator.parent, ["./host", "1:one"], "--cupti", library)
        assert report.status == 0 and report["gpu"]["state"] == "failed" and cause in report["gpu"]["reason"]


def test_simulated_attach_needs_gpu_on(simulator):
    with Child(["./host", "1:one", "wait", "2:one", "wait"], simulator.parent) as host:
        host.read_line()
        with Attached(simulator.parent, host.pid) as mextop:
            host.ask("")
            report = mextop.finish()
        assert report["gpu"]["state"] == "off" and any("--gpu on" in warning for warning in report["warnings"])


def test_simulated_host_outlives_a_killed_mextop(simulator):
    command = [MEXTOP, "--cupti", simulator, "--", "./host", "1:steady", "wait", "40:launches", "rest", "wait"]
    with Child(command, simulator.parent) as mextop:
        mextop.read_line()
        mextop.process.kill()
        mextop.send("\n")
        assert mextop.process.stdout.read().replace(b"finalized\n", b"") == b"ready\n"


def test_simulated_data_reaches_the_recording_the_diff_and_the_timeline(simulate, folder):
    live = simulate("4:steady", "-o", folder / "a.mextop")
    simulate("8:steady", "-o", folder / "b.mextop")
    run_mextop("report", "a.mextop", "-o", "a.json", "-o", "a.trace.json", cwd=folder)
    assert json.loads((folder / "a.json").read_text())["gpu"] == live["gpu"]
    events = json.loads((folder / "a.trace.json").read_text())["traceEvents"]
    (track,) = [event["tid"] for event in events if event.get("args", {}).get("name") == "CUDA stream 7"]
    assert sum(event["ph"] == "X" and event["tid"] == track for event in events) == 4 * 7
    run_mextop("diff", "a.mextop", "b.mextop", "-o", "d.json", cwd=folder)
    spin = json.loads((folder / "d.json").read_text())["gpu"]["kernels"][0]
    assert (spin["name"], spin["before_s"], spin["after_s"]) == (SPIN, pytest.approx(0.008), pytest.approx(0.016))


def test_simulated_example_in_octave_and_in_the_view(simulator, folder):
    build_cuda(ROOT / "examples/saxpy.cu", folder / "saxpy.mex", *octave_flags(), *flags_for(simulator))
    script = 'x = ones(1e6, 1, "single"); for i = 1:5, saxpy(2, x, x); end'
    report = profile_octave(folder, script, "--cupti", simulator)
    assert "add_scaled" in report.text and "40.0 MB, 10 GB/s, pageable" in report.text
    with Terminal(folder, 120, 36) as terminal:
        terminal.start_mextop("--cupti", simulator, "--", *OCTAVE, "--persist", "--eval", script)
        terminal.wait_for("g GPU")
        terminal.press("g")
        terminal.wait_for(r" 5 .*add_scaled.*saxpy +<<<3907, 256>>>")
        terminal.wait_for("0 B of 40.0 MB")
        terminal.press("Right")
        terminal.wait_for(r" 10 .*HtoD +saxpy +40.0 MB")
        terminal.press("Right")
        terminal.wait_for(r" 15 .*cudaMemcpy")


def test_the_source_of_a_cuda_module_is_named_as_its_user_knows_it(folder):
    build_workload(folder)
    profile(folder, ["./host", "1:one"], "-o", "run.mextop")
    assert query(folder / "run.mextop", "SELECT source_names FROM modules WHERE watched") == [("workload.cu",)]


def test_the_script_for_real_gpus_passes_on_the_simulator(simulator, folder):
    alone = shutil.copy(MEXTOP, folder)
    done = subprocess.run([ROOT / "scripts/gpu-check", alone, folder / "out", "--cupti", simulator], text=True,
                          capture_output=True, env={**os.environ, "NVCC_FLAGS": " ".join(flags_for(simulator)),
                                                    "PATH": f"{os.path.dirname(NVCC)}:{os.environ['PATH']}"})
    assert done.returncode == 0 and done.stdout.count("ok  ") == 46, done.stdout + done.stderr


@pytest.mark.parametrize("steps, expected", [
    ("20:steady", []), ("10:reset", ["gpu-context-reset"]), ("20:allocates", ["gpu-alloc-per-call"]),
    ("10:transfers", ["gpu-transfer-bound"]), ("10:launches", ["gpu-launch-bound"]),
    ("2:outlives rest", ["gpu-outlives-call"]), ("3:fails", ["gpu-error-ignored"]), ("10:leaks", ["gpu-leak"])])
def test_simulated_findings(simulate, steps, expected):
    assert [finding["id"] for finding in simulate(steps)["findings"]] == expected


def test_simulated_work_is_joined_to_a_call_from_python(simulator, folder):
    shutil.copy(simulator.parent / "workload.mex", folder / "libworkload.so")
    script = "import ctypes\nfor _ in range(20): ctypes.CDLL('./libworkload.so').play(b'steady')"
    report = profile(folder, ["/usr/bin/python3", "-c", script], "--cupti", simulator)
    assert report.counts() == {"play": (20, 0, 0)} and launches(report) == {"play": 20 * 3}
