"""These test jump probes: awkward entries, the call agent, and what happens when the agent cannot be used."""
import os
import resource
import stat
from pathlib import Path

import pytest
from building import build_hazard, build_mex
from running import Attached, Child, Octave, changed_code, profile, profile_octave, tracer_of

PATCHABLE = ["landing_pad", "rip_relative", "branch", "call_first", "tail_jump"]
UNPATCHABLE = {"branch_back": "jumps back", "loop_to_start": "jumps back", "cold_branch_back": "jumps back",
               "across_pages": "two pages"}


def run_prologue(folder, prologue, *options):
    report = profile(folder, [build_hazard(folder, "plain_calls", "prologues.S", f"-D{prologue}")], *options)
    assert (report.status, report.stdout) == (0, "ready\n100 0\n")
    return report


@pytest.mark.parametrize("prologue", PATCHABLE)
def test_awkward_first_instructions_are_moved(folder, prologue):
    report = run_prologue(folder, prologue)
    assert report.counts() == {"callback": (100, 0, 0)} and report.entry("callback")["probe"] == "jump"


@pytest.mark.parametrize("prologue", [*PATCHABLE, *UNPATCHABLE])
def test_traps_count_them_all(folder, prologue):
    report = run_prologue(folder, prologue, "--probes=trap")
    assert report.counts() == {"callback": (100, 0, 0)} and report.entry("callback")["probe"] == "trap"


@pytest.mark.parametrize("prologue, reason", UNPATCHABLE.items())
def test_an_unsafe_entry_is_left_alone_and_the_reason_given(folder, prologue, reason):
    with Child([build_hazard(folder, "plain_calls", "prologues.S", f"-D{prologue}")], folder) as host:
        host.read_line()
        with Attached(folder, host.pid) as attached:
            assert str(folder / "callback.mex") not in changed_code(host.pid)
            assert host.ask("") == "100 0"
            report = attached.finish(None)
    entry = report.entry("callback")
    assert (entry["probe"], entry["calls"]) == ("none", 0) and reason in entry["reason"]
    assert entry["reason"] in report.text


def test_a_one_byte_entry(folder):
    build_mex(folder, "empty.c")
    script = "empty(); empty(); clear empty; disp(1)"
    report = profile_octave(folder, script)
    assert report.numbers() == [1] and "other code follows 1 byte" in report.entry("empty", probe="none")["reason"]
    assert profile_octave(folder, script, "--probes=trap").counts() == {"empty": (2, 0, 0)}


@pytest.mark.parametrize("flags", [[], ["-static-libgcc"]])
def test_an_exception_passes_through_a_moved_call(folder, probes, flags):
    build_mex(folder, "throws_at_once.cpp", *flags)
    report = profile_octave(folder, "for i = 1:3, try, throws_at_once(); catch, disp(i); end; end", probes)
    assert report.numbers() == [1, 2, 3] and report.counts() == {"throws_at_once": (3, 3, 0)}


def test_many_tiny_calls_are_exact_and_the_agent_is_never_seen(folder):
    build_mex(folder, "trivial.c")
    build_mex(folder, "calls_back.c")
    script = "x = 0; calls_back('eval', 'for i = 1:300000, x = trivial(x); end'); disp(x)"
    report = profile_octave(folder, script, "--all", "-F", 5000)
    assert report.numbers() == [300000]
    assert report.counts() == {"trivial": (300000, 0, 0), "calls_back": (1, 0, 0)}
    for row in report["functions"]:
        assert row["module"] and "mextop" not in row["module"] + row["name"]
    assert not [row for row in report["modules"] if "memfd" in row["name"]]
    assert report["samples"]["truncated"] <= report["samples"]["taken"] / 100


@pytest.mark.parametrize("kind", ["trap", "off"])
def test_other_probes_load_no_agent(folder, kind):
    build_mex(folder, "trivial.c")
    script = "trivial(1); disp(numel(strfind(fileread('/proc/self/maps'), 'memfd:mextop')))"
    assert profile_octave(folder, script, "--probes", kind).numbers() == [0]
    assert profile_octave(folder, script).numbers() != [0]


def test_without_the_agent_calls_are_sampled_and_the_reason_given(folder):
    report = profile(folder, [build_hazard(folder, "no_free_descriptor")])
    assert (report.status, report.stdout) == (0, "ready\n500 0\n")
    entry = report.entry("callback", probe="none")
    assert "--probes trap" in entry["reason"] and entry["total_s"] > 0.05


def test_a_limit_on_file_size_costs_only_the_counts(folder):
    build_mex(folder, "busy.c")
    report = profile_octave(folder, "disp(busy(0.2))",
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000)))
    assert report.numbers() == [1] and "ulimit -f" in report.entry("busy", probe="none")["reason"]
    assert report["functions"][0]["name"] == "work"


def test_nothing_of_ours_is_open_to_others_or_left_open(folder):
    build_mex(folder, "trivial.c")
    with Octave(folder) as octave:
        descriptors = os.listdir(f"/proc/{octave.pid}/fd")
        with Attached(folder, octave.pid) as attached:
            octave.run("trivial(1);")
            ours = [path for pid in (attached.pid, tracer_of(octave.pid)) for path in Path(f"/proc/{pid}/fd").iterdir()
                    if os.path.realpath(path).startswith("/memfd:")]
            assert ours and {stat.S_IMODE(path.stat().st_mode) for path in ours} == {0o600}
            assert os.listdir(f"/proc/{octave.pid}/fd") == descriptors
            shared = [line for line in Path(f"/proc/{octave.pid}/maps").read_text().splitlines() if " rw-s " in line]
            assert shared and all(line.endswith("/memfd:mextop (deleted)") for line in shared)
