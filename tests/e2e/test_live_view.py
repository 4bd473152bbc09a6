"""The live view, in tmux, on real Octave."""
import re

import pytest
from building import build_mex, marked_line
from running import OCTAVE, Octave, changed_code, tracer_of
from terminal import Terminal


@pytest.fixture
def terminal(folder):
    build_mex(folder, "busy.c")
    build_mex(folder, "trivial.c")
    with Terminal(folder) as tmux:
        yield tmux


def launch(terminal, script, *options, prefix=""):
    terminal.start_mextop(*options, "--", *OCTAVE, "--eval", script, prefix=prefix)


def test_counts_grow_live_and_the_view_outlasts_the_host(folder, terminal):
    launch(terminal, "while !exist('enough', 'file'), busy(0.02); end; exit(3)", "-o", "live.json")
    first = int(terminal.wait_for(r"^busy +(\d+)")[1])
    terminal.wait_for(rf"^busy +(?!{first} )\d+")
    terminal.wait_for(rf"work +busy.mex +busy.c:{marked_line('busy.c', 'work')}")
    assert re.search(r"extensions .* host .*\nCPU [\d.]+% +\d+ samples.* 0 truncated", terminal.screen())

    (folder / "enough").touch()
    terminal.wait_for("host exited with status 3")
    assert (folder / "live.json").exists() and "q quit" in terminal.screen()
    terminal.press("q")
    assert terminal.wait_for_status() == 3
    assert "Hot lines" in terminal.history()


def test_sorting_drilling_and_help(terminal):
    launch(terminal, "busy(0.4); for i = 1:7, trivial(i); end")
    terminal.wait_for(r"host exited[\s\S]*^busy +1 .*\ntrivial +7 ")
    terminal.press("1", "s", "s", "s", "s", "s", "s")
    terminal.wait_for(r"^trivial +7 .*\nbusy +1 ")
    terminal.press("j", "Enter")
    terminal.wait_for("Hot functions in calls of busy")
    terminal.press("Enter")
    terminal.wait_for(r"Hot lines of work in calls of busy[\s\S]*busy.c:\d+ +BUSY_FOR\(seconds\)")
    terminal.press("Escape")
    terminal.wait_for("Hot functions in calls of busy")
    terminal.press("Escape")
    terminal.wait_for("Hot functions$")
    terminal.press("?")
    terminal.wait_for("sort by the next column")


def test_host_output_neither_garbles_the_view_nor_is_lost(terminal):
    launch(terminal, r"busy(0.2); printf('\033[2J\033[Hline %d\n', 0); printf('line %d\n', 1:900);"
                     r"fprintf(stderr, 'oh %s\n', 'dear'); system('echo direct$((1+1)) > /dev/tty');", "-q")
    terminal.wait_for(r"\A mextop .*host exited[\s\S]*^busy +1 [\s\S]*Host output[\s\S]*direct2")
    terminal.press("q")
    assert terminal.wait_for_status() == 0
    history = terminal.history()
    assert re.findall(r"^line (\d+)$", history, re.M) == [str(number) for number in range(901)]
    assert "oh dear" in history and "direct2" in history


def test_the_prompt_can_be_used_and_outlives_the_view(terminal):
    terminal.start_mextop("-q", "--", *OCTAVE)
    terminal.wait_for("No MEX file has been loaded yet")
    terminal.press("c")
    terminal.wait_for("Ctrl-] returns[\\s\\S]*octave:1>")
    terminal.type("trivial(6 * 7)")
    terminal.wait_for("ans = 43")
    terminal.press("C-]")
    terminal.wait_for(r"^trivial +1 ")
    terminal.press("q")
    terminal.wait_for("profiling is off")
    terminal.type("exit(trivial(8))")
    assert terminal.wait_for_status() == 9
    terminal.type("stty -a | grep -o ' icanon'")
    terminal.wait_for("^ icanon")


def test_ctrl_c_interrupts_the_host_not_the_view(terminal):
    launch(terminal, "while true, busy(0.01); end")
    terminal.wait_for(r"^busy +\d+")
    terminal.press("C-c")
    terminal.wait_for(r"\A mextop .*host (exited|killed)")


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_leaving_an_attached_view_leaves_octave_working(folder, terminal, key):
    with Octave(folder) as octave:
        octave.begin("while !exist('enough', 'file'), busy(0.01); end; answer = trivial(1);")
        terminal.start_mextop("-p", octave.pid)
        terminal.wait_for(r"^busy +\d+")
        terminal.press(key)
        assert terminal.wait_for_status() == 0
        assert tracer_of(octave.pid) == 0 and changed_code(octave.pid) == []
        (folder / "enough").touch()
        assert octave.read_line() == "2"


def test_any_size_and_an_ascii_locale(terminal):
    launch(terminal, "busy(0.2); disp('café')", prefix="LC_ALL=C NO_COLOR=1 ")
    terminal.wait_for(r"host exited[\s\S]*caf\?")
    for columns, rows, expected in [(3, 2, r"\S"), (40, 10, "work"), (200, 60, r"MIN +P50[\s\S]*busy.mex")]:
        terminal.tmux("resize-window", "-x", columns, "-y", rows)
        terminal.press("Down", "Home")
        terminal.wait_for(expected)
    terminal.press("q")
    assert terminal.wait_for_status() == 0


def test_errors_and_dumb_terminals_get_plain_text(terminal):
    terminal.start_mextop("--", "no-such-host")
    assert terminal.wait_for_status() == 127 and "command not found" in terminal.history()
    launch(terminal, "busy(0.1);", prefix="clear; TERM=dumb ")
    terminal.wait_for(r"status=0")
    assert "cannot show the live view" in terminal.history() and "Hot functions" in terminal.history()
