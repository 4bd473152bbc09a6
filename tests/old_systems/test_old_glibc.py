"""scripts/test-old-systems runs these. The hosts run on glibc 2.28, whose libc has no dlopen."""
import os
import subprocess
from pathlib import Path

import pytest
from building import build_hazard, build_mex, compile_fixture
from running import Attached, Child, profile

HAZARDS = ["handled_faults", "profiling_timer", "realtime_queue", "quiet_signals", "interruptible_waits", "longjmps",
           "big_transfers", "thread_churn", "leader_exits_first", "exec_from_thread", "exec_storm", "registers"]


@pytest.fixture
def old_glibc():
    root = Path(os.environ["OLD_GLIBC"])
    return [f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64", f"-L{root}/lib64",
            f"-Wl,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath={root}/lib64",
            f"-Wl,-rpath={root}/../../lib"]  # The system's libgcc_s needs a newer glibc.


@pytest.mark.parametrize("options", [[], ["--heap"]])
def test_entries_are_counted_in_a_program_without_libdl(folder, old_glibc, options):
    program = compile_fixture("programs/counts_alone.c", folder / "program", *old_glibc)
    assert b"libdl" not in subprocess.check_output(["readelf", "-d", program])
    report = profile(folder, [program], "-e", "step", *options)
    assert (report.status, report.stdout.split(), report.counts()) == (0, ["2.28"], {"step": (100, 0, 0)})


@pytest.mark.parametrize("options", [[], ["--heap"]])
@pytest.mark.parametrize("hazard", HAZARDS)
def test_hazards(folder, old_glibc, hazard, options):
    build_mex(folder, "adapter.c", *old_glibc)
    program = build_hazard(folder, hazard, "callback.c", *old_glibc, host_flags=[*old_glibc, "-lrt"])
    report = profile(folder, [program], *options)
    calls, errors = map(int, report.stdout.splitlines()[-1].split())
    assert (report.status, list(report.counts().values())) == (0, [(calls, errors, 0)]), report.text
    with Child([program], folder) as host:
        assert host.read_line() == "ready"
        with Attached(folder, host.pid, *options) as attached:
            calls, errors = map(int, host.ask("").split())
            report = attached.finish(None)
    assert list(report.counts().values()) == [(calls, errors, 0)], report.text
