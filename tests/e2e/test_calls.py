"""Calls are counted exactly and timed, in real Octave."""
import os

import pytest
from building import build_mex
from running import profile, profile_octave


def test_every_call_is_counted_and_results_are_unchanged(folder, probes):
    build_mex(folder, "trivial.c")
    report = profile_octave(folder, "x = 0; for i = 1:3000, x = trivial(x); end; disp(x)", probes)
    assert report.numbers() == [3000]
    assert report.counts() == {"trivial": (3000, 0, 0)}
    entry = report.entry("trivial")
    assert (entry["symbol"], entry["module"], entry["build"]) == ("mexFunction", "trivial.mex", 1)
    assert 0 < entry["min_s"] <= entry["p50_s"] <= entry["p99_s"] <= entry["max_s"] <= entry["total_s"]
    assert entry["slowest"][0]["duration_s"] == entry["max_s"]


def test_durations_lie_between_those_measured_inside_and_outside(folder, probes):
    build_mex(folder, "naps.c")
    script = "for i = 1:9, t = tic; inside = naps(i / 200, 0); printf('%.9f %.9f ', inside, toc(t)); end"
    report = profile_octave(folder, script, probes)
    inside, outside = sorted(report.numbers()[0::2]), sorted(report.numbers()[1::2])
    entry = report.entry("naps")
    assert sum(inside) <= entry["total_s"] <= sum(outside)
    assert inside[0] <= entry["min_s"] <= outside[0]
    assert inside[4] * 0.98 <= entry["p50_s"] <= outside[4] * 1.02
    assert inside[8] <= entry["max_s"] <= outside[8]


@pytest.mark.parametrize("rate", [0, 500])
def test_an_error_closes_its_call_when_it_leaves(folder, probes, rate):
    build_mex(folder, "fails.c")
    script = """spent = 0;
        for i = 1:5, t = tic; try, fails(mod(i, 2)); catch, end; spent += toc(t); pause(0.1); end
        printf('%.9f', spent)"""
    report = profile_octave(folder, script, probes, "-F", rate)
    assert report.counts() == {"fails": (5, 3, 0)}
    assert report.entry("fails")["total_s"] <= report.numbers()[0]


def test_nested_calls_are_left_out_of_self_time(folder, probes):
    build_mex(folder, "calls_back.c")
    build_mex(folder, "busy.c")
    report = profile_octave(folder, "for i = 1:4, calls_back('busy', 0.1); end", probes)
    assert report.counts() == {"calls_back": (4, 0, 0), "busy": (4, 0, 0)}
    outer, inner = report.entry("calls_back"), report.entry("busy")
    assert outer["self_s"] == pytest.approx(outer["total_s"] - inner["total_s"], abs=1e-6)
    assert report.share(report.function("mexFunction", module="calls_back.mex"), "total_s") > 0.95


def test_an_entry_nested_in_itself_counts_its_time_once(folder, probes):
    build_mex(folder, "calls_back.c")
    script = "t = tic; calls_back('calls_back', 'calls_back', 'pause', 0.2); printf('%.9f', toc(t))"
    report = profile_octave(folder, script, probes)
    assert report.counts() == {"calls_back": (3, 0, 0)}
    assert 0.2 <= report.entry("calls_back")["total_s"] <= report.numbers()[0]


def test_an_error_fails_exactly_the_calls_that_it_passes(folder, probes):
    build_mex(folder, "calls_back.c")
    build_mex(folder, "fails.c")
    script = """try, calls_back('calls_back', 'fails', 1); catch, end
        disp(calls_back('calls_back', 'fails', 1))"""
    report = profile_octave(folder, script, probes)
    assert report.numbers() == [1]
    assert report.counts() == {"calls_back": (4, 3, 0), "fails": (2, 2, 0)}


def test_an_exception_caught_inside_is_no_error(folder, probes):
    build_mex(folder, "templates.cpp")
    assert profile_octave(folder, "templates(0); templates(0);", probes).counts() == {"templates": (2, 0, 0)}


def test_entering_from_inside_the_module_is_no_call(folder, probes):
    build_mex(folder, "recurses.c")
    assert profile_octave(folder, "recurses(5); recurses(0);", probes).counts() == {"recurses": (2, 0, 0)}


def test_counts_survive_clearing_and_reloading(folder, probes):
    build_mex(folder, "trivial.c")
    report = profile_octave(folder, "for i = 1:20, trivial(1); trivial(2); clear trivial; end", probes)
    assert report.counts() == {"trivial": (40, 0, 0)}


def test_copies_of_one_file_are_entries_of_their_own(folder, probes):
    (folder / "twin.mex").write_bytes(build_mex(folder, "trivial.c").read_bytes())
    report = profile_octave(folder, "trivial(1); twin(1); twin(1);", probes)
    assert report.counts() == {"trivial": (1, 0, 0), "twin": (2, 0, 0)}


def test_launchers_and_forks_are_followed(folder, probes):
    build_mex(folder, "trivial.c")
    script = """function job, trivial(1); child = fork(); trivial(1); system('true');
        if child, waitpid(child); else, trivial(1); exec('true'); end; end; job"""
    report = profile(folder, ["sh", "-c", f'octave -qfH --eval "{script}"; exit 7'], probes)
    assert report.status == 7 and report["exit"] == {"code": 7}
    assert report.counts() == {"trivial": (4, 0, 0)}
    assert {"octave", "other"} == {process["host"] for process in report["processes"]}


def test_a_call_that_the_host_dies_in_stays_open(folder, probes):
    build_mex(folder, "calls_back.c")
    script = "calls_back('eval', 'pause(0.2); kill(getpid(), 9)')"
    report = profile(folder, ["octave-cli", "-qfH", "--eval", script], probes)
    assert report.status == 137 and report["exit"] == {"signal": 9}
    assert report.counts() == {"calls_back": (1, 0, 1)}
    assert report.entry("calls_back")["total_s"] >= 0.2


def test_module_option_narrows_what_is_watched(folder):
    build_mex(folder, "trivial.c")
    build_mex(folder, "busy.c")
    assert list(profile_octave(folder, "trivial(1); busy(0.1);", "-m", "bus*").counts()) == ["busy"]


def test_without_probes_time_is_estimated_and_said_to_be(folder):
    build_mex(folder, "naps.c")
    report = profile_octave(folder, "naps(0.3, 0.3);", "--probes", "off")
    entry = report.entry("naps")
    assert (entry["probe"], entry["calls"]) == ("none", 0) and "--probes off" in entry["reason"]
    assert entry["total_s"] > 0.5 and entry["wait_s"] > 0.2
    assert "not counted" in report.text


def test_debians_stripped_nan_package(folder, probes):
    script = """warning('off', 'all'); pkg load nan; randn('state', 2);
        X = randn(20000, 40); total = 0;
        for k = 1:6, total += trace(covm_mex(X, [], 0, [])); end
        for k = 1:700, total += sumskipnan_mex(X(k:k + 9)', 1, 0, []); end
        for k = 1:150, total += kth_element(X(:) + 0, 1000 * k); end
        printf('%.6f', total)"""
    environment = {**os.environ, "OMP_NUM_THREADS": "2"}
    report = profile_octave(folder, script, probes, env=environment)
    assert report.counts() == {"covm_mex": (6, 0, 0), "sumskipnan_mex": (700, 0, 0), "kth_element": (150, 0, 0)}
    assert report.stdout == profile_octave(folder, script, "-m", "none", "-F0", env=environment).stdout
    assert report["samples"]["truncated"] < report["samples"]["in_scope"] / 100
    assert {finding["id"] for finding in report["findings"]} <= {"worker-spin", "tiny-regions", "tiny-calls"}
    assert not any(module["own"] for module in report["modules"])
    assert not [row["name"] for row in report["hotspots"] if "+0x" in row["name"]]
