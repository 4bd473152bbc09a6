"""These test programs that are not interpreters, --entry, containers and `mextop allow`."""
import os
import subprocess

import pytest

from building import build_hazard, build_program, compile_fixture
from running import MEXTOP, Attached, Child, profile, run_mextop


@pytest.fixture
def program(folder):
    compile_fixture("programs/sums.cpp", folder / "libsums.so", "-shared", "-fPIC")
    return [build_program(folder, "library_user.c", f"-L{folder}", "-lsums", "-Wl,-rpath,$ORIGIN")]


def names(report):
    return {row["name"] for row in report["functions"]}


def test_a_program_is_profiled_whole_or_by_module(folder, program):
    assert {"own_work", "in_library"} <= names(profile(folder, program))
    focused = profile(folder, program, "-m", "libsums*")
    assert "in_library" in names(focused) and "own_work" not in names(focused)


def test_named_entries_count_every_call_and_change_no_result(folder, program, probes):
    entries = ["in_library", "step", "fibonacci", "leaf"]
    report = profile(folder, program, probes, *(f"--entry={name}" for name in entries))
    assert report.stdout == subprocess.check_output(program, text=True)
    assert report.counts() == {"in_library": (4, 0, 0), "step": (8, 0, 0), "fibonacci": (1973, 0, 0),
                               "leaf": (1000, 0, 0)}


def test_an_entry_that_cannot_be_counted_says_why(folder, program):
    report = profile(folder, program, "-e", "by_value", "-e", "rand", "-e", "memcpy", "-e", "no_such_thing")
    assert report.stdout == subprocess.check_output(program, text=True)
    assert "more room" in report.entry("by_value")["reason"]
    assert "--probes trap" in report.entry("rand")["reason"]
    assert any("--entry no_such_thing: no module" in text for text in report["warnings"])
    assert profile(folder, program, "-e", "rand", "--probes=trap").counts() == {"rand": (25, 0, 0)}


def test_a_sample_inside_the_loader_costs_no_probe(folder, program):
    slow = compile_fixture("programs/slow_start.c", folder / "slow.so", "-shared", "-fPIC")
    report = profile(folder, ["env", f"LD_PRELOAD=./{slow.name}", *program], "-e", "in_library")
    assert report.counts() == {"in_library": (4, 0, 0)}


def test_a_module_is_known_by_its_soname_and_by_a_link(folder, program):
    (folder / "libsums.so").unlink()
    compile_fixture("programs/sums.cpp", folder / "libsums.so.1.2", "-shared", "-fPIC", "-Wl,-soname,libsums.so.1")
    (folder / "libsums.so").symlink_to("libsums.so.1.2")
    for name in "libsums.so.1", "./libsums.so":
        assert [row["name"] for row in profile(folder, program, "-m", name)["modules"] if row["watched"]] == [
            "libsums.so.1.2"]


def test_a_program_that_briefly_runs_an_interpreter_is_still_profiled(folder):
    script = "import os, time; os.system('octave-cli --version')\nwhile time.process_time() < 1.5: pass"
    report = profile(folder, ["/usr/bin/python3", "-c", script])
    assert sum(row["self_s"] for row in report["functions"]) > 0.7


def test_a_library_called_through_ctypes(folder, program):
    script = "import ctypes as c; f = c.CDLL('./libsums.so').in_library; [f(c.c_double(0.02)) for _ in range(7)]"
    report = profile(folder, ["/usr/bin/python3", "-c", script], "-e", "in_library")
    assert report.counts() == {"in_library": (7, 0, 0)}
    assert {row["module"] for row in report["functions"]} <= {"libsums.so", "libc.so.6", "[vdso]"}


CONTAINER = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.mark.parametrize("attach", [False, True])
def test_a_container_gets_its_own_symbols_and_sources(folder, attach):
    if subprocess.run([*CONTAINER, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no namespaces")
    inside, outside = folder / "inside", folder / "mounted"
    for place in inside, outside:
        place.mkdir()
    build_hazard(outside, "plain_calls")
    (inside / "work.c").write_text("long mexFunction(long value) {\n"
                                   "for (volatile int only_inside = 0; only_inside < 500000; only_inside++);\n"
                                   "return value * 3 + 1; }\n")
    subprocess.run(f"gcc -g -shared -fPIC '-fdebug-prefix-map={inside}={outside}' work.c -o callback.mex && "
                   "objcopy --only-keep-debug callback.mex callback.debug && strip callback.mex && "
                   "objcopy --add-gnu-debuglink=callback.debug callback.mex && cp ../mounted/plain_calls .",
                   shell=True, check=True, cwd=inside)
    command = [*CONTAINER, "sh", "-c", "mount --bind inside mounted && cd mounted && exec ./plain_calls"]
    if attach:
        with Child(command, folder) as host:
            assert host.read_line() == "ready"
            with Attached(folder, host.pid) as mextop:
                calls = host.ask("").split()[0]
                report = mextop.finish(None)
    else:
        report = profile(folder, command)
        calls = report.stdout.split()[1]
    assert report.counts() == {"callback": (int(calls), 0, 0)}
    assert "only_inside" in report.text


def test_allow_tells_yama_and_becomes_the_command(folder):
    log = folder / "calls"
    done = subprocess.run(["strace", "-o", log, "-e", "trace=prctl,execve,clone,fork,vfork", MEXTOP, "allow", "--",
                           "sh", "-c", "exit 7"], env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    calls = log.read_text()
    assert done.returncode == 7
    assert calls.index("PR_SET_PTRACER, PR_SET_PTRACER_ANY") < calls.rindex("execve(")
    assert "fork" not in calls and "clone" not in calls


@pytest.mark.parametrize("arguments, status, text", [
    (["allow"], 125, "mextop allow -- COMMAND"), (["allow", "-p", "1"], 125, "no options"),
    (["allow", "--", "no-such-host"], 127, "no-such-host"), (["allow", "--", "/"], 126, "cannot run /")])
def test_allow_explains_misuse(arguments, status, text):
    done = run_mextop(*arguments)
    assert (done.returncode, text in done.stderr) == (status, True)
