"""The agents read only what is readable, hide none of the host's faults, and take little address space."""
import random
import signal
import subprocess
from pathlib import Path

import pytest
from building import build_hazard, build_mex, marked_line
from running import OCTAVE, Attached, Octave, profile

OBSERVERS = [[], ["--heap", "--callers"]]


def allocations(report):
    return sum(site["allocations"] for site in report["heap"]["sites"])


@pytest.mark.parametrize("flags", [["-fomit-frame-pointer"], ["-fno-omit-frame-pointer"]])
def test_wrong_unwind_tables_and_foreign_stacks_harm_nobody(folder, flags):
    report = profile(folder, [build_hazard(folder, "plain_calls", "misleads_unwinder.c", *flags)], "--heap")
    assert (report.status, report.counts()) == (0, {"callback": (100, 0, 0)})
    assert allocations(report) == 700 and not any(site["live_bytes"] for site in report["heap"]["sites"])


def test_damaged_unwind_tables_harm_nobody(folder):
    host = build_hazard(folder, "plain_calls", "misleads_unwinder.c")
    module = folder / "callback.mex"
    sections = subprocess.check_output(["objdump", "-h", module], text=True).splitlines()
    places = [int(words[5], 16) + i for words in map(str.split, sections) if words[1:] and "eh_frame" in words[1]
              for i in range(int(words[2], 16))]
    whole, chance = module.read_bytes(), random.Random(15)
    for _ in range(40):
        damaged = bytearray(whole)
        for place in chance.sample(places, 8):
            damaged[place] = chance.choice([0, 0x7f, 0xff, chance.randrange(256)])
        module.write_bytes(damaged)
        report = profile(folder, [host], "--heap")
        assert (report.status, report.stdout.split()) == (0, ["ready", "100", "0"]), report.text


def test_no_allocation_is_missed_while_libraries_are_being_loaded(folder):
    host = build_hazard(folder, "loads_during_walk")
    build_mex(folder, "allocating.c", name="counted")
    for number in range(8):
        subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", folder / f"extra{number}.so"], check=True)
    report = profile(folder, [host], "--heap")
    assert report.status == 0, report.text
    assert [site["allocations"] for site in report["heap"]["sites"] if site["module"] == "counted.mex"] == [100]


def test_a_fault_in_our_code_is_called_ours(folder):
    report = profile(folder, [build_hazard(folder, "hides_our_memory")])
    assert report.status == 128 + signal.SIGSEGV and "got SIGSEGV" in report.text and "mextop's own code" in report.text


@pytest.mark.parametrize("options", OBSERVERS)
def test_an_overflow_crashes_as_it_would_alone_and_is_not_called_ours(folder, options):
    build_mex(folder, "overflows.c")
    command = [*OCTAVE, "--eval", "crash_dumps_octave_core(false); overflows()"]
    report = profile(folder, command, *options)
    assert report.status == 128 + signal.SIGSEGV and "mextop's own" not in report.text
    assert f"overflows.c:{marked_line('overflows.c', 'overflow')}" in report.text


def read_maps(pid):
    lines = [(line.split(None, 5) + [""])[:6] for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    return [(*(int(end, 16) for end in span.split("-")), modes, path) for span, modes, _, _, _, path in lines]


@pytest.mark.parametrize("options", OBSERVERS)
def test_no_writable_page_of_ours_borders_on_memory_that_the_host_may_get(folder, options):
    build_mex(folder, "trivial.c")
    with Octave(folder) as octave:
        octave.run("trivial(1);")
        with Attached(folder, octave.pid, *options):
            octave.run("trivial(1);")
            maps = read_maps(octave.pid)
    ours = [number for number, (_, _, modes, path) in enumerate(maps) if "memfd:mextop" in path and "w" in modes]
    assert len(ours) >= 2
    for first in ours:
        # A library's zeroed data follows it with no name.
        last = first + (maps[first][2] == "rw-p" and maps[first + 1][2:] == ("rw-p", ""))
        before, after = maps[first - 1], maps[last + 1]
        assert before[1] == maps[first][0] and "w" not in before[2], maps[first - 1:first + 1]
        assert after[0] == maps[last][1] and "w" not in after[2], maps[last:last + 2]


@pytest.mark.parametrize("options", OBSERVERS)
def test_a_garbage_collector_can_read_all_of_the_agents_data(folder, options):
    report = profile(folder, [build_hazard(folder, "scans_data")], *options)
    assert (report.status, report.counts()) == (0, {"callback": (1, 0, 0)}), report.text
    assert "2 of ours" in report.stdout


@pytest.mark.parametrize("options", OBSERVERS)
def test_a_job_near_its_limit_of_address_space_still_runs(folder, options):
    report = profile(folder, [build_hazard(folder, "nearly_full")], *options)
    assert (report.status, report.counts()) == (0, {"callback": (10, 0, 0)}), report.stdout


def test_the_heaps_tables_grow_as_they_fill(folder):
    report = profile(folder, [build_hazard(folder, "many_blocks")], "--heap")
    assert (report.status, report["heap"]["dropped"]) == (0, 0)
    assert sum(site["live_bytes"] for site in report["heap"]["sites"]) == 8 * allocations(report) == 8000000


def test_tables_that_cannot_grow_are_said_and_the_job_goes_on(folder):
    report = profile(folder, [build_hazard(folder, "many_blocks"), "limited"], "--heap")
    assert (report.status, report.counts()) == (0, {"callback": (11, 0, 0)}), report.stdout
    assert report["heap"]["dropped"] > 0 and "ulimit -v" in report.text
