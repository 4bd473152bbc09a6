"""A launched host's prompt works inside the live view. These tests use tmux, with real Octave and R."""
import os
import re
import shutil
import signal

import pytest
from building import FIXTURES, build_mex
from running import OCTAVE, is_gone, status_field, tracer_of, wait_until
from terminal import Terminal


@pytest.fixture
def terminal(folder):
    build_mex(folder, "busy.c")
    build_mex(folder, "trivial.c")
    with Terminal(folder) as tmux:
        yield tmux


def start_octave(terminal):
    """Launches Octave in the live view, and returns Octave's process id."""
    terminal.start_mextop("-q", "--", *OCTAVE)
    return int(terminal.wait_for(r"\A mextop +pid (\d+)[\s\S]*Console.*\noctave:1>")[1])


def test_output_neither_garbles_the_view_nor_is_lost(terminal):
    terminal.start_mextop("-q", "--", *OCTAVE, "--eval",
                          r"busy(0.2); printf('\033[2J\033[Hline %d\n', 0); printf('line %d\n', 1:900);"
                          r"fprintf(stderr, 'oh %s\n', 'dear'); system('echo direct$((1+1)) > /dev/tty');")
    terminal.wait_for(r"\A mextop .*host exited[\s\S]*^busy +1 [\s\S]*Host output[\s\S]*direct2")
    terminal.press("q")
    assert terminal.wait_for_status() == 0
    history = terminal.history()
    assert re.findall(r"^line (\d+)$", history, re.M) == [str(number) for number in range(901)]
    assert "oh dear" in history and "direct2" in history


def test_an_output_to_the_terminal_waits_for_the_view_to_end(terminal):
    terminal.start_mextop("-q", "--format", "folded", "-o", "-", "--", *OCTAVE, "--eval", "busy(0.2);")
    terminal.wait_for(r"\A mextop .*host exited")
    terminal.press("q")
    assert terminal.wait_for_status() == 0 and "busy.mex;mexFunction" in terminal.history()


def test_typing_editing_interrupting_and_resizing(terminal):
    start_octave(terminal)
    terminal.press("c", "trivial(6 * 8", "BSpace", "7)", "Left", "Left", "1", "Enter")
    terminal.wait_for(r"^trivial +1 [\s\S]*ans = 103")
    terminal.press("oops", "C-a", "C-k", "trivial(1)", "Enter")
    terminal.wait_for(r"^trivial +2 ")
    terminal.type("while true, busy(0.01); end")
    terminal.wait_for(r"^busy +\d")
    terminal.press("C-c")
    terminal.wait_for("octave:4> *$")
    terminal.press("C-]", "C")
    terminal.wait_for(r"\Aoctave:1> trivial\(6 \* 17\)")
    terminal.resize(70, 20)
    wait_until(lambda: "Ctrl-]" in terminal.screen().splitlines()[-1])
    terminal.type("system('stty size < /dev/tty');")
    terminal.wait_for("^19 70")


def test_a_rebuild_at_the_prompt_shows_beside_the_first_build(folder, terminal):
    shutil.copy(FIXTURES / "mex" / "trivial.c", folder)
    # Samples decide how many rows the script's lines and the functions take.
    terminal.resize(100, 50)
    start_octave(terminal)
    terminal.press("c")
    terminal.type(f"trivial(1); clear trivial; mex -O0 -I{FIXTURES} trivial.c; trivial(1); trivial(1);")
    terminal.wait_for(r"^trivial #1 +1 ")
    terminal.wait_for(r"^trivial #2 +2 ")


def test_r_has_its_prompt_too(terminal):
    terminal.start_mextop("-q", "-m", "stats.so", "--", "R", "--vanilla", "--quiet")
    terminal.wait_for(r"Console.*\n>")
    terminal.press("c")
    terminal.type("for (i in 1:3) fft(1:4); 6 * 7")
    terminal.wait_for(r"^fft +3 [\s\S]*\[1\] 42")
    terminal.type("q(status = 4)")
    terminal.wait_for("host exited with status 4")
    terminal.press("q")
    assert terminal.wait_for_status() == 4


def test_quitting_asks_and_can_keep_the_host(terminal):
    host = start_octave(terminal)
    terminal.press("q")
    terminal.wait_for("Keep it, or end it")
    terminal.press("Escape")
    terminal.wait_for("q quit")
    terminal.press("q", "k")
    terminal.wait_for("profiling is off")
    wait_until(lambda: tracer_of(host) == 0)
    terminal.type("exit(trivial(8))")
    assert terminal.wait_for_status() == 9
    terminal.expect_restored()


def test_quitting_can_end_a_host_that_is_deep_in_a_call(terminal):
    host = start_octave(terminal)
    terminal.press("c", "busy(600)", "Enter", "C-]")
    terminal.wait_for(r"^busy +1 ")
    terminal.press("q", "e")
    assert terminal.wait_for_status() != 0 and is_gone(host)
    terminal.expect_restored()


def test_ctrl_c_in_the_view_interrupts_the_host(terminal):
    terminal.start_mextop("--", *OCTAVE, "--eval", "while true, busy(0.01); end")
    terminal.wait_for(r"^busy +\d+")
    terminal.press("C-c")
    terminal.wait_for(r"\A mextop .*host (exited|killed)")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGABRT])
def test_the_prompt_outlives_a_crash_of_the_view(terminal, number):
    victim = tracer_of(start_octave(terminal))
    terminal.press("c", "kept = 20", "Enter")
    terminal.wait_for("octave:2>")
    for _ in ("the keeper", "the view"):
        victim = int(status_field(victim, "PPid"))
    os.kill(victim, number)
    terminal.wait_for(rf"the view was ended by {number.name}[\s\S]*octave:2>")
    terminal.type("exit(trivial(kept))")
    assert terminal.wait_for_status() == 21
    terminal.expect_restored()


def test_output_that_upsets_terminals_harms_neither_the_view_nor_the_shell(folder):
    upsetting = r"\033[5be\314\201\033[9b\033[1;3;4;38;2;255;100;0;48;2;10;20;30;58;2;1;2;3m\033[6n\033[?25l\033[?1000h"
    with Terminal(folder) as terminal:
        terminal.start_mextop("-q", "--", "sh", "-c", f"stty -echo; echo early; clear; printf '{upsetting}late\\n'")
        terminal.wait_for("host exited(.|\n)*late$")
        terminal.press("q")
        assert terminal.wait_for_status() == 0
        terminal.wait_for("^early\n(.|\n)*late\n(.|\n)*^shell> ?$")
        terminal.expect_restored()


def test_typing_or_pasting_without_c_first_spares_the_host(folder):
    with Terminal(folder) as terminal:
        terminal.start_mextop("--", *OCTAVE)
        terminal.wait_for("octave:1>")
        terminal.tmux("send-keys", "-l", "y=qr(eye")
        terminal.wait_for("press c first")
        terminal.tmux("set-buffer", "y = sqrt(eye(1) * 1764)\r")
        terminal.tmux("paste-buffer", "-p")
        terminal.wait_for("y = 42")
        assert "since the reset" not in terminal.screen()


def test_closing_the_terminal_ends_the_host_after_profiling_has_ended(folder):
    with Terminal(folder) as terminal:
        terminal.start_mextop("-d", "0.1", "--", "sh", "-c", "echo host=$$; exec sleep 1000")
        host = int(terminal.wait_for(r"^host=(\d+)")[1])
        wait_until(lambda: not tracer_of(host))
    wait_until(lambda: is_gone(host), "the host to end")


def test_a_host_can_finish_its_work_after_the_terminal_closes(folder):
    script = "trap 'sleep 0.3; echo saved > work; exit' HUP; echo ready$((1 + 1)); while :; do sleep 0.05; done"
    with Terminal(folder) as terminal:
        terminal.start_mextop("--", "sh", "-c", script)
        terminal.wait_for("ready2")
    assert (folder / "work").read_text() == "saved\n"
