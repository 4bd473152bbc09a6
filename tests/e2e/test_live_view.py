"""These test the live view in tmux, on real Octave."""
import re

import pytest
from building import build_mex, marked_line
from running import OCTAVE, Octave, Report, changed_code, tracer_of, wait_until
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
    wait_until((folder / "live.json").exists)  # The tracer ends a moment after the host.
    terminal.wait_for("q quit")
    terminal.press("q")
    assert terminal.wait_for_status() == 3
    assert "Hot lines" in terminal.history()


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_leaving_an_attached_view_leaves_octave_working(folder, terminal, key):
    with Octave(folder) as octave:
        octave.begin("while !exist('enough', 'file'), busy(0.01); end; answer = trivial(1);")
        terminal.start_mextop("-p", octave.pid)
        terminal.wait_for(r"^busy +\d+")
        terminal.press(key)
        assert terminal.wait_for_status() == 0
        terminal.expect_restored()
        assert tracer_of(octave.pid) == 0 and changed_code(octave.pid) == []
        (folder / "enough").touch()
        assert octave.read_line() == "2"


def test_any_size_and_an_ascii_locale(terminal):
    launch(terminal, "busy(0.2); disp('café')", prefix="LC_ALL=C NO_COLOR=1 ")
    terminal.wait_for(r"host exited[\s\S]*# own \d+%[\s\S]*caf\?")
    assert not re.search(r"\x1b\[(\d+;)*[34][0-8]m", terminal.tmux("capture-pane", "-p", "-e"))
    for columns, rows, expected in [(3, 2, r"\S"), (40, 10, "work"), (200, 60, r"P50 +P99[\s\S]*busy.mex")]:
        terminal.resize(columns, rows)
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


def test_pause_reset_and_the_last_seconds(folder, terminal):
    with Octave(folder) as octave:
        terminal.start_mextop("-o", "live.json", "-p", octave.pid)
        terminal.wait_for("No MEX or .oct file has been loaded yet")
        octave.run("for i = 1:7, busy(0.02); end")
        terminal.wait_for(r"^busy +7 ")
        terminal.press("Space")
        terminal.wait_for("PAUSED")
        octave.run("busy(0.02);")
        terminal.press("8")
        terminal.wait_for(r"PAUSED[\s\S]*Latency.*\n.*\nbusy +7 ")
        terminal.press("1", "Space", "l")
        terminal.wait_for(r"last 5 s\n[\s\S]*No sample in the last 5 seconds")
        octave.run("trivial(1);")
        assert "busy " not in terminal.wait_for(r"^trivial +1 [\s\S]*")[0]
        terminal.press("l")
        terminal.wait_for(r"since the start[\s\S]*^busy +8 ")
        terminal.press("r")
        terminal.wait_for("since the reset")
        octave.run("for i = 1:3, busy(0.02); end")
        terminal.wait_for(r"^busy +3 ")
        terminal.press("q")
        assert terminal.wait_for_status() == 0
    report = Report(folder / "live.json", 0, "", "")
    assert report.counts() == {"busy": (3, 0, 0)} and "were reset" in report["warnings"][0]


def test_ctrl_z_gives_the_shell_a_sane_terminal(terminal):
    launch(terminal, "busy(0.1);")
    terminal.wait_for("host exited")
    terminal.press("C-z")
    terminal.wait_for("Stopped")
    terminal.expect_restored()
    terminal.type("fg")
    terminal.wait_for(r"\A mextop")
    terminal.click("6 Tree")
    terminal.wait_for("top-down")
