"""A patch is safe against the host's threads, and the tracer believes nothing that the host tells it."""
import os
import subprocess

import pytest
from building import build_hazard, build_mex, build_program, compile_fixture
from running import (IS_ROOT, MEXTOP, NEEDS_ALLOW, OFTEN, PATIENCE, Attached, Child, as_ordinary_user, profile,
                     run_mextop, status_field, wait_until)


def attach_and_meddle(folder, **variables):
    os.mkfifo(folder / "wake")
    preload = compile_fixture("programs/meddles_with_patch.c", folder / "meddle.so", "-shared", "-fPIC")
    with Child([build_hazard(folder, "wakes_into_patch", "long_first_instruction.S")], folder) as host:
        environment = {**os.environ, "SITE": host.read_line(), "LD_PRELOAD": f"./{preload.name}", **variables}
        threads = os.listdir(f"/proc/{host.pid}/task")
        wait_until(lambda: all(status_field(tid, "State")[0] == "S" for tid in threads))
        with Attached(folder, host.pid, env=environment) as mextop:
            assert host.read_line() == "called"
            return mextop.finish()


def test_a_thread_that_wakes_while_its_entry_is_patched_is_unharmed_and_counted(folder):
    assert attach_and_meddle(folder).counts() == {"callback": (1, 0, 0)}


def test_a_patch_that_cannot_be_written_is_no_count_of_zero(folder):
    entry = attach_and_meddle(folder, REFUSE="1").entry("callback")
    assert entry["probe"] == "none" and "write to its code" in entry["reason"]


@pytest.mark.parametrize("content", ["", "a week of results"])
def test_a_descriptor_that_is_not_our_file_in_memory_is_left_alone(folder, content):
    (folder / "results").write_text(content)
    mode = (folder / "results").stat().st_mode
    report = profile(folder, [build_hazard(folder, "false_descriptor")])
    assert (report.status, report.stdout.split()) == (0, ["ready", "10", "0"])
    assert ((folder / "results").read_text(), (folder / "results").stat().st_mode) == (content, mode)
    assert report.entry("callback")["probe"] == "none"


@pytest.mark.parametrize("gap", [1, 2])
def test_a_module_in_the_gap_of_another_is_counted_and_so_is_that(folder, gap):
    build_mex(folder, "callback.c", "-Wl,-z,separate-code,-z,max-page-size=0x200000").rename(folder / "gaps.so")
    command, counts = [build_hazard(folder, "loads_into_gap"), gap], {"callback": (100, 0, 0), "gaps": (1, 0, 0)}
    report = profile(folder, command, "--heap")
    assert (report.status, report.counts()) == (0, counts), report.stdout
    with Child(command, folder) as host:
        assert host.read_line() == "ready"
        with Attached(folder, host.pid) as mextop:
            assert host.ask("") == "100 0" and mextop.finish(None).counts() == counts


def test_threads_that_exec_never_deadlock_with_a_launch(folder):
    report = profile(folder, [build_hazard(folder, "exec_storm")], *OFTEN)
    assert report.status == 0 and report.counts() == {"callback": (100, 0, 0)}


def test_threads_that_exec_never_deadlock_with_an_attach(folder):
    (folder / "endless").touch()
    with Child([build_hazard(folder, "exec_storm")], folder) as host:
        assert host.read_line() == "ready"
        host.send("")
        attached = 0
        while attached < (20 if "MEXTOP_TEST_EMULATED" in os.environ else 200):  # About one in 50 meets an exec.
            done = run_mextop("-q", *OFTEN, "-d", 0.05 if attached < 20 else 0.002, "-p", host.pid)
            assert done.returncode == 0 or (NEEDS_ALLOW and "Yama" in done.stderr), done.stderr
            attached += done.returncode == 0
        (folder / "enough").touch()
        assert host.read_line().endswith(" 0") and host.process.wait() == 0


@pytest.mark.parametrize("options", [[], ["--heap"]])
def test_every_return_matches_its_call_as_a_shadow_stack_demands(folder, options):
    report = profile(folder, [build_hazard(folder, "shadow_stack", host_flags=["-mno-red-zone"])], *options)
    assert (report.status, report.counts()) == (0, {"callback": (4, 0, 0)}), report.stdout


def test_a_call_is_not_moved_where_a_shadow_stack_may_be_on(folder):
    host = build_hazard(folder, "plain_calls", "starts_with_call.S")
    entry = profile(folder, [host], env={**os.environ, "GLIBC_TUNABLES": "glibc.cpu.hwcaps=SHSTK"}).entry("callback")
    assert entry["probe"] == "none" and "shadow stack" in entry["reason"]


@pytest.mark.skipif(not IS_ROOT, reason="making another user's setuid program needs root")
def test_a_setuid_helper_that_is_started_as_by_apptainer_keeps_its_privileges(folder):
    if os.statvfs(folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder does not honour setuid")
    helper = build_program(folder, "effective_user.c").rename(folder / "starter-suid")
    os.chown(helper, 1, 1)
    helper.chmod(0o4755)
    launcher = build_program(folder, "raw_exec.c")
    mextop, user = as_ordinary_user(folder)
    for command in [launcher, helper], ["sh", "-c", '"$0" "$1"; true', launcher, helper]:
        report = profile(folder, command, mextop=mextop, **user)
        assert (report.status, report.numbers()) == (0, [1])
        assert "apptainer exec IMAGE mextop" in report.text


@pytest.mark.parametrize("arguments", [["--", "echo", "started"], ["-p", "1"], ["doctor"]])
def test_under_gvisor_mextop_says_what_to_do_and_touches_nothing(arguments):
    def run_in_sandbox(*command):
        sandbox = ["runsc", "--network=none", "--ignore-cgroups", "--platform=ptrace", "do", "sh", "-c"]
        return subprocess.run([*sandbox, '"$@" 2>&1; echo "status $?"', "sh", *command], stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=PATIENCE).stdout

    if run_in_sandbox("true") != "status 0\n":
        pytest.skip("gVisor does not start here")
    output = " ".join(run_in_sandbox(MEXTOP, *arguments).split())
    assert "this is gVisor's sandbox" in output and output.endswith("status 125") and "started" not in output
