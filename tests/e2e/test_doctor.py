"""These test `mextop doctor` and the shells' completions."""
import re
import resource

import pytest
from building import ROOT, build_mex, build_program
from running import MEXTOP, Attached, Octave, changed_code, run_mextop
from terminal import Terminal


def test_a_healthy_machine():
    done = run_mextop("doctor")
    assert done.returncode == 0 and "FAIL" not in done.stdout
    for line in ["Starting a host", "Counting calls", "--heap and --callers", "Found .*octave"]:
        assert re.search(f"^ok +{line}", done.stdout, re.M), done.stdout


def test_what_stands_in_the_way_is_named_with_its_remedy(folder):
    done = run_mextop(MEXTOP, "doctor", mextop=build_program(folder, "without_ptrace.c"))
    assert done.returncode == 125 and re.search("^FAIL +Starting a host.*seccomp.*SYS_PTRACE", done.stdout, re.M)
    done = run_mextop("doctor", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)))
    assert re.search("^FAIL +Counting calls.*ulimit -f", done.stdout, re.M)


def test_a_process_is_examined_and_left_untouched(folder):
    build_mex(folder, "trivial.c")
    build_mex(folder, "trivial.c", "-g0", name="bare")
    with Octave(folder) as octave:
        octave.run("trivial(1); bare(1);")
        done = run_mextop("doctor", "-p", octave.pid)
        assert done.returncode == 0 and "It is Octave." in done.stdout and not changed_code(octave.pid)
        assert "trivial.mex has source lines" in done.stdout and "bare.mex has no source lines" in done.stdout
        with Attached(folder, octave.pid):
            done = run_mextop("doctor", "-p", octave.pid)
        assert done.returncode == 125 and "already traced" in done.stdout
    assert "no such process" in run_mextop("doctor", "-p", octave.pid).stdout


@pytest.mark.parametrize("command", ["view", "report", "diff", "explain", "doctor", "allow"])
def test_each_command_answers_help(command):
    done = run_mextop(command, "--help")
    assert done.returncode == 0 and f"mextop {command} " in done.stdout


@pytest.mark.parametrize("path", ["completions/mextop.bash", "completions/mextop.zsh", "man/mextop.1"])
def test_completions_and_the_manual_know_every_option_and_finding(path):
    words = set(re.findall(r"[\w-]+", re.sub(r"\\(f[BIRP]|%)|\\(?=-)", "", (ROOT / path).read_text())))
    findings = re.findall(r'\{"([\w-]+)", find_', (ROOT / "profile/findings/notes.c").read_text())
    assert len(findings) == 32 and {*findings, *re.findall(r"--\w[\w-]+", run_mextop("--help").stdout)} <= words


@pytest.mark.parametrize("set_up", [
    f"source {ROOT}/completions/mextop.bash",
    f"cp {ROOT}/completions/mextop.zsh _mextop; PS1='zsh> ' zsh -f\rfpath+=$PWD; autoload compinit; compinit -u -D"])
def test_completing_in_a_shell(folder, set_up):
    (folder / "first run.mextop").touch()
    (folder / "first.txt").touch()
    with Terminal(folder) as terminal:
        terminal.type(set_up + "; echo set$((1 + 1))")
        terminal.wait_for("^set2")
        for typed, expected in [("mextop --cal", "--callers"), ("mextop --fail-on tiny-c", "tiny-calls"),
                                ("mextop doc", "doctor"), ("mextop view fi", r"first\\ run.mextop"),
                                ("mextop -b -- mkoctfil", "mkoctfile")]:
            terminal.tmux("send-keys", "-l", "\x15" + typed + "\t")
            terminal.wait_for(f"> mextop .*{expected}")
