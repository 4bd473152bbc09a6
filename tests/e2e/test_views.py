"""These test each page of the live view in tmux, on a run of real Octave that has ended."""
import os
import random
import re
import shutil

import pytest
from building import FIXTURES, build_mex, compile_fixture, marked_line, octave_flags
from keys import ESCAPE, TERM, read_bindings
from running import OCTAVE, wait_until
from terminal import Terminal

HOTTEST, LIBM, CALL = (marked_line("layers.cpp", mark) for mark in ["hottest", "libm", "call"])
SCRIPT = "for i = 1:4, layers(0.03); end; for i = 1:7, trivial(i); end"


def show(terminal, script, *options, prefix=""):
    terminal.start_mextop("-q", *options, "--", *OCTAVE, "--eval", script, prefix=prefix)
    terminal.wait_for("host exited")


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    build_mex(folder, "layers.cpp")
    build_mex(folder, "trivial.c")
    with Terminal(folder, 120, 40) as terminal:
        show(terminal, SCRIPT)
        yield terminal


@pytest.fixture
def view(finished_run):
    """Returns the view on its overview page, with the hottest function selected."""
    finished_run.press("1", "End", "Home")
    finished_run.wait_for(r"^Overview +since")
    finished_run.wait_for_selection("hottest")
    return finished_run


def test_the_overview_splits_each_entrys_time(view):
    view.wait_for(r"^ENTRY +CALLS +/SEC +TOTAL +P50 +P99 +MAX +TIME IN +WORKERS +TREND\n"
                  r"layers +4 .*█+▓+░+ .*\ntrivial +7 ")
    shares = view.wait_for(r"own (\d+)% .* libraries (\d+)% .* host (\d+)% .* waiting (\d+)%").groups()
    own, libraries, host, waiting = map(int, shares)
    assert own > libraries > host and waiting > host
    view.wait_for(rf"libm.so.6 +via layers.cpp:{LIBM}")


def test_enter_leads_to_the_hottest_line_and_on_to_its_instructions(view):
    view.press("Enter")
    view.wait_for(r"^Overview > hottest<\.\.>.* in layers.cpp")
    view.wait_for_selection(rf"% .* {HOTTEST} +BUSY_FOR\(seconds\)")
    view.wait_for(rf"\d% +{CALL} +hottest<std::map")
    view.press("End", "H")
    view.wait_for_selection(rf" {HOTTEST} ")
    view.press("Enter")
    view.wait_for(rf"Assembly of hottest[\s\S]*layers.cpp:{HOTTEST} +BUSY_FOR[\s\S]*(cmp|add|mov) ")
    view.press("/", "clock_get", "Enter")
    view.wait_for_selection(r"call .*<clock_gettime>|busy.h")
    view.press("a")
    view.wait_for("LINE +SOURCE")


def test_a_librarys_function_opens_on_the_users_line(view):
    view.press("2", "/", "libm.so", "Enter", "Enter")
    view.wait_for("called from layers.cpp")
    view.wait_for_selection(rf" {LIBM} +x = std::tgamma")
    view.press("Escape")
    view.wait_for("Functions +/libm.so")


def test_an_entry_narrows_the_functions(view):
    view.press("Up", "Enter")
    view.wait_for(r"^Overview > trivial > Functions")
    view.wait_until_gone("hottest<")
    view.press("Escape")
    view.wait_for_selection("trivial")
    view.press("Up", "Enter", "Enter")
    view.wait_for(r"^Overview > layers > Functions > hottest")
    view.press("1", "Down", "Down")


def test_long_names_are_whole_on_demand(view):
    assert "basic_string" not in view.screen()
    view.press("i")
    view.wait_for(r"void hottest<std::map<std::__cxx11::basic_string<char[\s\S]*Module .*layers.mex")
    view.press("x")


def test_callers_and_callees(view):
    view.press("5")
    view.wait_for(rf"CALLER.*\n.*middle\(double\) +layers.mex +layers.cpp:{CALL}\n\n.*hottest<")
    view.press("Enter")
    view.wait_for(r"mexFunction .*\n\n.*middle\(double\).*\n\n.*CALLEE.*\n.*hottest<.*\n.*in_libm")


def test_the_tree_from_both_ends(view):
    view.press("6")
    view.wait_for(r"▾ mexFunction.*\n.*  ▾ middle.*\n.*    . hottest<")
    view.press("Down", "Down", "Left")
    view.wait_for("▸ middle")
    view.wait_until_gone("hottest<")
    view.press("Right", "/", "in_libm", "Enter")
    view.wait_for(r"▾ middle.*\n.* in_libm.*\n\n")
    view.press("Escape")
    view.wait_for("hottest<")
    view.press("b")
    view.wait_for(r"bottom-up[\s\S]*▾ hottest<.*\n.*  ▾ middle.*\n.* mexFunction")


def test_the_flame_graph_zooms(view):
    view.press("7")
    view.wait_for(r"^▏all\n▏\(top level\).*\n.*▏mexFunction.*\n.*▏middle.*\n.*▏hottest<.*▏in_libm")
    view.press("Down", "Down", "Down", "Down", "Right", "Enter")
    view.wait_for(r"Zoomed to in_libm[\s\S]*^▏middle\(double\)\n▏in_libm\(double\)\n")
    view.press("Enter")
    view.wait_for_selection(rf" {LIBM} ")


def test_a_function_opens_on_the_line_with_most_of_the_time_that_it_was_chosen_by(folder):
    build_mex(folder, "self_and_total.c")
    with Terminal(folder, 120, 40) as terminal:
        def opens_on(mark, *keys):
            terminal.press(*keys)
            terminal.wait_for("> outer in self_and_total.c")
            terminal.wait_for_selection(f"line: {mark}")
            terminal.press("End")
            terminal.wait_for_selection(r" \d+ +}")
            terminal.press("H")
            terminal.wait_for_selection(f"line: {mark}")
            terminal.press("1")
            terminal.wait_for(r"^Overview +since")

        show(terminal, "self_and_total();")
        opens_on("self", "2", "/", "outer", "Enter", "Enter")
        opens_on("total", "6", "/", "outer", "Enter", "End", "Enter")
        opens_on("total", "2", "/", "mexFunction", "Enter", "Enter", "Enter")


def test_latency(view):
    view.press("8")
    view.wait_for(r"layers: min \d+ ms.*\n.*SLOWEST CALLS.*\n.* \d+ ms +[\d.]+ s")
    view.press("Down")

    def calls_in_histogram():
        table = view.wait_for(r"trivial: min[\s\S]*")[0]
        return sum(map(int, re.findall(r"^ *[\d.]+ \w*s +[\d.]+ \w*s +(\d+)", table, re.M)))

    # The title reaches the screen before the last rows do.
    wait_until(lambda: calls_in_histogram() == 7, lambda: f"7 calls in\n{view.screen()}")


def test_a_thread_can_be_picked(view):
    view.press("t", "/", "assistant", "Enter")
    view.wait_for_selection("assistant")
    view.press("Enter")
    view.wait_for(r"^Overview +thread \d+ assistant")
    view.wait_for_selection("helper")
    view.press("Escape")
    view.wait_for("hottest<")


def test_sorting_help_and_the_mouse(view):
    view.click("2 Functions")
    view.click("FUNCTION ")
    names = view.wait_for(r"helper[\s\S]*hottest<[\s\S]*in_libm[\s\S]*mexFunction[\s\S]*middle")
    view.click("middle")
    view.wait_for_selection("middle")
    view.click("middle")
    view.wait_for_selection(rf" {CALL} ")
    view.click(r"\? help")
    assert names and view.wait_for("sort by the next column")
    view.press("x")


def test_the_help_lists_the_keys_that_the_next_test_presses(view):
    view.resize(120, 80)
    view.press("?")
    lines = view.wait_for(r"(^.*quit; asks[\s\S]*?)\n\nSHARE")[1].splitlines()
    view.press("x")
    view.resize(120, 40)
    assert [line[:10].strip() for line in lines] == [binding.label for binding in read_bindings()]


@pytest.mark.parametrize("options", [[], ["--heap", "--callers"]], ids=["plain", "heap and callers"])
def test_no_order_of_keys_or_sizes_breaks_it(folder, options):
    bindings = read_bindings()
    keys_for = {binding.word: binding.keys for binding in bindings}
    # The key for saving is followed by a fixed name and a confirmation, since a random name could begin with a slash.
    keys = [key + "x\r\r" if key in keys_for["save"] else key
            for binding in bindings if binding.word != "quit" for key in binding.keys]
    chance = random.Random(5)
    build_mex(folder, "layers.cpp")
    build_mex(folder, "trivial.c")
    with Terminal(folder, 120, 40) as terminal:
        show(terminal, SCRIPT, "-o", "run.mextop", *options, prefix=f"TERM={TERM} ")
        for columns, rows in [(80, 24), (1, 1), (250, 70), (20, 5), (7, 13), (300, 3), (50, 19), (120, 40)]:
            terminal.resize(columns, rows)
            # Esc closes any prompt or overlay, so each key reaches the table, on some view.
            terminal.send_bytes("".join(ESCAPE + chance.choice("123456789") + key
                                        for key in chance.sample(keys, len(keys))))
            terminal.send_bytes("".join(chance.choices(keys + 2 * keys_for["open"], k=250)))
            # At any size, this file shows that the view has lived through all of those keys.
            terminal.send_bytes(f"{ESCAPE}{keys_for['save'][0]}{columns}.folded\r")
            wait_until((folder / f"{columns}.folded").exists, terminal.history)
        terminal.press("Enter", "x", "1", "?")
        terminal.wait_for("this help")
        for number, key in enumerate(keys_for["quit"]):
            if number:
                terminal.start_mextop("view", "run.mextop", prefix=f"clear; TERM={TERM} ")
                terminal.wait_for("host exited")
            terminal.send_bytes(key)
            assert terminal.wait_for_status() == 0


def build_from(folder, source, *flags):
    return compile_fixture(source, folder / "work.mex", "-shared", "-fPIC", *octave_flags(), *flags)


@pytest.mark.parametrize("flag, file", [("-g0", " -o work.mex busy.c"), ("-s", ", followed by your own")])
def test_code_with_no_lines_shows_its_assembly_and_the_command(folder, flag, file):
    build_from(folder, "mex/busy.c", flag)
    with Terminal(folder, 140, 30) as terminal:
        show(terminal, "work(0.2);")
        terminal.press("Enter")
        terminal.wait_for(rf"rebuild with mkoctfile --mex -g -O2{file}")
        terminal.wait_for_selection(r"% .*(add|cmp|mov|jle) ")


def test_source_that_has_moved_is_newer_and_holds_control_characters(folder):
    text = (FIXTURES / "mex" / "busy.c").read_bytes().replace(b"line: work", b"\x1b[2J\x07 caf\xe9")
    (folder / "work.c").write_bytes(text.replace(b"\n", b"\r\n"))
    built = build_from(folder, folder / "work.c").stat().st_mtime
    (folder / "moved").mkdir()
    os.utime(shutil.move(folder / "work.c", folder / "moved"), (built + 9, built + 9))
    with Terminal(folder, 140, 30) as terminal:
        show(terminal, "work(0.2);")
        terminal.press("Enter")
        terminal.wait_for(r"work.c was not found.*\s+--source-dir")
        terminal.press("q")
        terminal.wait_for_status()
        show(terminal, "work(0.2);", "--source-dir", "moved", prefix="clear; ")
        terminal.press("Enter")
        terminal.wait_for("work.c is newer than the build")
        terminal.wait_for_selection(re.escape("^[[2J^G café"))
