"""These test the options, exit statuses and outputs, and what a launched host inherits."""
import json
import os
import signal
import subprocess

import pytest
from building import ROOT, build_mex
from running import MEXTOP, OCTAVE, Child, Report, profile, profile_octave, run_mextop, wait_until


@pytest.mark.parametrize("arguments, phrase", [
    ("", "nothing to profile"),
    ("octave-cli job.m", "put -- before"),
    ("--frobnicate -- true", "unknown option --frobnicate"),
    ("-bz -- true", "unknown option -z"),
    ("-o", "-o needs a value"),
    ("-p 1 -- true", "not both"),
    ("-p octave", "'octave'"),
    ("-F -1 -- true", "0 to 10000"),
    ("-F 1e9 -- true", "0 to 10000"),
    ("-d soon -- true", "'soon'"),
    ("-d nan -- true", "'nan'"),
    ("-d 1,500 -- true", "'1,500'"),
    ("--probes some -- true", "auto, trap or off"),
    ("--probes off -F 0 -- true", "would measure nothing"),
    ("--fail-on sadness -- true", "'sadness'"),
    ("-o report.xyz -- touch ran", ".mextop, .txt, .json"),
    ("-o a.txt -o a.txt -- touch ran", "given twice"),
    ("-o x --format xml -- touch ran", "'xml'"),
    ("-o missing/x.json -- touch ran", "cannot write missing/x.json: No such file"),
    ("-o . --format json -- touch ran", "Is a directory"),
])
def test_misuse_is_explained_before_anything_runs(folder, arguments, phrase):
    done = run_mextop(*arguments.split(), cwd=folder)
    assert done.returncode == 125 and phrase in done.stderr
    assert list(folder.iterdir()) == []


def test_every_option_in_the_help_is_in_the_manual():
    manual = subprocess.run(["man", "--warnings", "-l", ROOT / "man" / "mextop.1"], capture_output=True, text=True,
                            env={**os.environ, "LC_ALL": "C", "MANWIDTH": "200"})
    assert manual.stderr == ""
    options = [word for word in run_mextop("--help").stdout.split() if word.startswith("--")]
    assert len(options) > 10 and [option for option in options if option not in manual.stdout] == []


@pytest.mark.parametrize("command, status, phrase", [
    (["sh", "-c", "exit 42"], 42, "exited with status 42"),
    (["sh", "-c", "exit 127"], 127, "exited with status 127"),
    (["sh", "-c", "kill -TERM $$"], 143, "SIGTERM"),
    (["no-such-host"], 127, "command not found"),
    (["/etc/passwd"], 126, "Permission denied"),
])
def test_exit_status(command, status, phrase):
    done = run_mextop("--", *command)
    assert done.returncode == status and phrase in done.stderr


def test_the_host_inherits_what_it_would_without_mextop():
    probe = ["sh", "-c", "cat; grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd; "
             "env | grep -vE '^(CUDA_INJECTION64_PATH|MEXTOP_GPU_SOCKET)=' | sort;"
             "cut -d' ' -f5,6 /proc/self/stat; echo to stderr >&2"]
    wrapper = ["sh", "-c", "trap '' INT USR1; ulimit -Sn 500; exec \"$@\"", "sh"]
    plain, profiled = (subprocess.run(wrapper + prefix + probe, input=b"typed\n", capture_output=True)
                       for prefix in ([], [MEXTOP, "-q", "--"]))
    assert b"typed" in plain.stdout
    assert (profiled.stdout, profiled.stderr) == (plain.stdout, plain.stderr)


def test_duration_lets_go_and_still_returns_the_hosts_status(folder, probes):
    build_mex(folder, "trivial.c")
    script = "while !exist('report.json', 'file'), trivial(1); end; disp(trivial(1)); exit(5)"
    report = profile(folder, [*OCTAVE, "--eval", script], probes, "-d", "1,5")
    assert report.status == 5 and report["exit"] is None and report.numbers() == [2]


def start_in_own_job(folder, script):
    child = Child([MEXTOP, "-o", "report.json", "--", "sh", "-c", script], folder, stderr=subprocess.PIPE,
                  start_new_session=True)
    assert child.read_line() == "ready"
    return child


def finish(folder, child):
    stdout, stderr = child.process.communicate()
    return Report(folder / "report.json", child.process.returncode, stdout.decode(), stderr.decode())


def test_sigterm_goes_to_the_host_and_outputs_are_written(folder):
    with start_in_own_job(folder, "echo ready; exec sleep 600") as child:
        child.process.terminate()
        report = finish(folder, child)
    assert report.status == 143 and report["exit"] == {"signal": 15}


def test_outputs_do_not_wait_for_a_host_that_ignores_sigterm(folder):
    with start_in_own_job(folder, "trap '' TERM; echo ready; read line; exit 4") as child:
        child.process.terminate()
        wait_until((folder / "report.json").exists)
        assert finish(folder, child).status == 4


def test_the_terminals_interrupt_is_the_hosts(folder):
    with start_in_own_job(folder, "trap 'echo interrupted; exit 6' INT; echo ready; while :; do :; done") as child:
        os.killpg(child.pid, signal.SIGINT)
        report = finish(folder, child)
    assert (report.status, report.stdout, report["exit"]) == (6, "interrupted\n", {"code": 6})


def test_no_mex_file_says_what_ran_and_what_to_try(folder):
    report = profile_octave(folder, "system('uname > /dev/null');")
    (finding,) = report["findings"]
    assert finding["id"] == "nothing-watched" and finding["text"] in report.text
    for phrase in ["octave-cli", "uname", "which NAME", "--all"]:
        assert phrase in finding["text"]
    assert run_mextop("--fail-on", "nothing-watched", "--", "true").returncode == 124


def test_other_empty_results_have_reasons(folder):
    build_mex(folder, "trivial.c")
    assert "Sampling is off" in profile_octave(folder, "trivial(1);", "-F", 0).text
    assert "No module that matches nope*" in profile_octave(folder, "trivial(1);", "-m", "nope*").text


def test_the_json_report_has_the_promised_fields(folder):
    build_mex(folder, "busy.c")
    report = profile_octave(folder, "busy(0.2);", "-o", "copy.txt")
    promised = [
        (report, "format version command wall_s rate_hz host_s exit samples heap gpu findings warnings"),
        (report["samples"], "taken in_scope truncated lost"),
        (report["processes"][0], "pid command host"),
        (report["threads"][0], "pid tid name cpu_s wait_s"),
        (report["modules"][0], "name build path build_id watched self_s"),
        (report["entries"][0], "name symbol module build probe calls errors open total_s self_s worker_s min_s "
                               "p50_s p99_s max_s callers slowest"),
        (report["entries"][0]["slowest"][0], "start_s duration_s args"),
        (report["functions"][0], "name module build file inlined self_s total_s wait_s"),
        (report["functions"][0]["lines"][0], "file line self_s total_s"),
        (report["gpu"], "state reason kernels copies api"),
    ]
    for row, fields in promised:
        assert set(fields.split()) <= set(row)
    assert (report["format"], report["version"], report["rate_hz"]) == ("mextop-report", 1, 500)
    assert report["modules"][0]["path"] == str(folder / "busy.mex")
    assert report["findings"] == [] and report["warnings"] == []
    assert (folder / "copy.txt").read_text() in report.text


def test_odd_text_and_a_decimal_comma_leave_the_report_valid(folder):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8"], check=True)
    environment = {**os.environ, "LOCPATH": str(folder), "LC_ALL": "de_DE.UTF-8"}
    done = run_mextop("-o", "-", "--format", "json", "-d", "9.5", "--", "true", '"\x1b[2J\n', os.fsdecode(b"caf\xe9"),
                      env=environment)
    assert json.loads(done.stdout)["command"] == ["true", '"\x1b[2J\n', "café"]
    assert "\x1b" not in done.stderr and "^[[2J^J café" in done.stderr


def test_an_output_replaces_a_links_target_and_keeps_its_mode(folder):
    (folder / "real.json").touch(0o600)
    (folder / "link.json").symlink_to("real.json")
    assert run_mextop("-o", "link.json", "--", "true", cwd=folder).returncode == 0
    assert (folder / "link.json").is_symlink() and (folder / "real.json").stat().st_mode & 0o777 == 0o600
    assert sorted(path.name for path in folder.iterdir()) == ["link.json", "real.json"]
    assert json.loads((folder / "real.json").read_text())["exit"] == {"code": 0}
