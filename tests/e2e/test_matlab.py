"""mextop copes with MATLAB's habits. These tests use a stand-in for MATLAB, and a real JVM."""
import json
import os
import subprocess

import pytest

import matlab
from building import FIXTURES, build_mex, compile_fixture
from matlab import CALL_BACK, FAIL, LEAK, RETURN_AT_ONCE, RUN_SCRIPT, WORK, service_of
from running import MEXTOP, PATIENCE, Attached, Child, Report, is_gone, tracer_of, wait_until

FULL_SIZE = {**os.environ, "LIBRARIES": "800", "THREADS": "200"}
COUNTS = {"c_gateway": (1000 + 6 + 7 + 5 + 2 * 11, 7, 0), "data_api": (30 + 3 + 5, 3, 0),
          "fortran_gateway": (20, 0, 0), "s_function": (1, 0, 0)}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("MATLAB R2025b")
    matlab.install(root, libraries=800)
    return root


def run_the_script(host):
    for line, failures in [
            (f"call c_gateway 1000 {RETURN_AT_ONCE}", 0), (f"call c_gateway 6 {WORK}", 0),
            (f"call c_gateway 7 {FAIL}", 7), (f"call c_gateway 5 {CALL_BACK}", 0),
            (f"call data_api 30 {RETURN_AT_ONCE}", 0), (f"call data_api 3 {FAIL}", 3),
            ("call fortran_gateway 20 0", 0), ("call s_function 1 0", 0), ("simulate 30", 0),
            (f"pool c_gateway 11 {RETURN_AT_ONCE}", 0)]:
        assert host.ask(line) == str(failures)


def check(report):
    assert report.counts() == COUNTS
    assert report.entry("data_api")["symbol"] == "mexFunctionAdapter"
    assert report.function("inner_work")["total_s"] > 0.1
    assert report.function("mdlOutputs")["total_s"] > 0.1
    assert sorted(row["calls"] for row in report["processes"]) == [0, 11, 11, 1077]
    assert {row["host"] for row in report["processes"]} == {"matlab"}
    assert report["threads"][0]["name"] == "MCR 0 interpret"
    assert report["crash"] is None and report["samples"]["truncated"] == 0


def test_a_launch_counts_exactly_and_ends_with_the_front_process(root, folder, probes):
    output = folder / "report.json"
    with Child([MEXTOP, "-q", probes, "-o", output, "--", root / "matlab"], root, env=FULL_SIZE) as host:
        with service_of(host) as service:
            run_the_script(host)
            host.send("exit 3")
            assert host.process.wait(PATIENCE) == 3
            assert not is_gone(service) and not tracer_of(service)
    report = Report(output, 3, "", "")
    check(report)
    assert "rebuild with mex COPTIMFLAGS='$COPTIMFLAGS -g' " in report["findings"][0]["text"]


def test_check_leaves_a_correct_job_as_it_is(root, folder):
    output = folder / "report.json"
    with Child([MEXTOP, "-q", "--check", "-o", output, "--", root / "matlab"], root, env=FULL_SIZE) as host:
        with service_of(host):
            run_the_script(host)
            host.send("exit 3")
            assert host.process.wait(PATIENCE) == 3
    report = Report(output, 3, "", "")
    assert (report.counts(), report["crash"], report["problems"]) == (COUNTS, None, [])


def run_lines(root, folder, lines, *options):
    output = folder / "report.json"
    with Child([MEXTOP, "-q", *options, "-o", output, "--", root / "matlab"], root) as host, service_of(host):
        for line in lines:
            host.ask(line)
        host.send("exit 0")
        assert host.process.wait(PATIENCE) == 0
    return Report(output, 0, "", output.read_text())


@pytest.mark.parametrize("first", [FAIL, RETURN_AT_ONCE])
def test_errors_and_callbacks_of_the_data_api_are_counted(root, folder, probes, first):
    report = run_lines(root, folder, [f"call data_api 1 {first}", f"call data_api 4 {FAIL}", f"call c_gateway 2 {FAIL}",
                                      f"call data_api 6 {CALL_BACK}", f"call c_gateway 3 {CALL_BACK}"], probes)
    assert report.counts() == {"data_api": (14, 4 + (first == FAIL), 0), "c_gateway": (11, 2, 0)}


@pytest.mark.parametrize("name", ["c_gateway", "data_api"])
def test_time_in_a_callback_is_found(root, folder, name):
    report = run_lines(root, folder, [f"call {name} 10 {RUN_SCRIPT}"])
    assert [row["entry"] for row in report["findings"] if row["id"] == "callbacks"] == [name]


def test_the_heap_is_followed_through_every_version_of_the_api(root, folder):
    names = ["c_gateway", "fortran_gateway", "data_api"]
    report = run_lines(root, folder, [f"call {name} 10 {LEAK}" for name in names], "--heap")
    live = {name: sorted(site["live_bytes"] for site in report["heap"]["sites"]
                         if site["entry"] == name and site["live_bytes"]) for name in names}
    assert {name: sum(sizes) for name, sizes in live.items()} == {
        "c_gateway": 10 * (100 + 8 * (25 + 50 + 100)), "fortran_gateway": 10 * (64 + 8 * 32), "data_api": 10 * 300}
    assert [text for text in report["warnings"] if "Data API" in text and "data_api" in text]
    assert not report["heap"]["dropped"]


def test_callers_are_asked_for_under_the_names_that_matlab_has(root, folder):
    names = ["c_gateway", "fortran_gateway", "data_api"]
    report = run_lines(root, folder, [f"call {name} 5 {WORK}" for name in names], "--callers")
    for name in names[:2]:
        entry = report.entry(name)
        assert [(row["file"], row["line"]) for row in entry["callers"]] == [("job.m", 12)]
        assert ["double 30x40"] in [call.get("args") for call in entry["slowest"]]
    assert [text for text in report["warnings"] if "The callers of data_api are not known" in text]
    assert "Add --callers" not in report.text


def test_the_report_names_the_way_to_script_lines(root, folder):
    report = run_lines(root, folder, [f"call c_gateway 5 {WORK}"])
    assert report["script"] == [] and "Add --callers to see which script lines" in " ".join(report.text.split())


@pytest.mark.parametrize("through_a_shell", [False, True])
def test_attaching_to_the_front_finds_the_workers_and_no_other_matlab(root, folder, through_a_shell):
    command = ["sh", "-c", '"$0"; true'] * through_a_shell + [root / "matlab"]
    with Child(command, root, env=FULL_SIZE) as host, service_of(host):
        with Child([root / "matlab"], root) as other, service_of(other):
            host.ask(f"pool c_gateway 1 {RETURN_AT_ONCE}")
            with Attached(folder, host.pid) as mextop:
                other.ask(f"call c_gateway 9 {RETURN_AT_ONCE}")
                run_the_script(host)
                report = mextop.finish()
            other.send("exit 0")
        assert host.ask(f"call c_gateway 2 {FAIL}") == "2"
        host.send("exit 0")
        assert host.process.wait(PATIENCE) == 0
    report["processes"] = [row for row in report["processes"] if row["command"][0] != "sh"]
    check(report)


def test_the_report_is_saved_while_the_host_sits_at_its_prompt(root, folder):
    output = folder / "report.json"
    with Child([MEXTOP, "-q", "-o", output, "--", root / "matlab"], root) as host, service_of(host):
        host.ask(f"call c_gateway 12 {RETURN_AT_ONCE}")
        wait_until(lambda: output.exists() and json.loads(output.read_text())["entries"][0]["calls"] == 12)
        assert json.loads(output.read_text())["exit"] is None
        host.send("exit 0")
        assert host.process.wait(PATIENCE) == 0
    assert json.loads(output.read_text())["exit"] == {"code": 0}


@pytest.mark.parametrize("attach", [False, True])
def test_a_module_inside_a_real_jvm(folder, attach):
    build_mex(folder, "callback.c")
    compile_fixture("java/bridge.c", folder / "bridge.so", "-shared", "-fPIC")
    # The JVM takes its paths in the locale's encoding.
    options = {"env": {**os.environ, "LC_ALL": "C.UTF-8"}}
    subprocess.run(["javac", "-d", folder, FIXTURES / "java" / "Host.java"], check=True, **options)
    output = folder / "attached.json"
    with Child([MEXTOP, "-q", "-o", output, "--"] * (not attach) + ["java", "Host"], folder, **options) as host:
        assert host.read_line() == "ready"
        mextop = attach and Attached(folder, host.pid)
        assert int(host.ask("")) == sum(3 * i + 2 + (i % 9000 != 8999) * len(f"x{i}") for i in range(100000))
        assert host.process.wait(PATIENCE) == 0
        report = mextop.finish(None) if attach else Report(output, 0, "", "")
    assert report.counts() == {"callback": (100000, 0, 0)}
    assert report.function("busy_in_java")["total_s"] > 0.2
    assert report["crash"] is None
