"""These test whose code mextop takes for whose, and how it folds the rest."""
import json
import os
import re
import shutil
import subprocess

import pytest
from building import FIXTURES, ROOT, build_mex, compile_fixture, marked_line, octave_flags, r_flags
from running import OCTAVE, WITH_REFERENCE_BLAS, Octave, profile, profile_octave, run_mextop
from terminal import Terminal

BURN = marked_line("../findings/core.c", "burn")


def ids(report):
    return [finding["id"] for finding in report["findings"]]


def where(row):
    return row["name"], row["file"], row["line"]


def section(text, title):
    return text.split(f"\n{title}")[1].split("\n\n")[0].splitlines()[2:]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    compile_fixture(ROOT / "examples/denoise.c", folder / "denoise.mex", "-shared", "-fPIC", "-lm", *octave_flags())
    script = (ROOT / "examples/denoise_demo.m").read_text()
    (folder / "demo.m").write_text(script.replace("1:60", "49:60"))
    report = profile(folder, [*OCTAVE, "demo.m"], "-o", "demo.mextop")
    report.folder = folder
    return report


def test_the_demo_answers_in_its_own_terms(demo):
    assert where(demo["hotspots"][0]) == ("pow", "denoise.c", 51) and demo["hotspots"][0]["module"] == "libm.so.6"
    assert {"pow", "hypot", "exp", "qsort", "compare_doubles"} <= {row["name"] for row in demo["hotspots"]}
    assert demo["hotspots"][0]["self_s"] == pytest.approx(
        sum(row["self_s"] for row in demo["functions"] if row["path"].endswith(("e_pow.c", "w_pow_template.c"))),
        rel=0.1)
    assert sum(row["self_s"] for row in demo["hotspots"]) == pytest.approx(
        sum(row["self_s"] for row in demo["functions"]))
    assert "exp_inline" not in demo.text and "exp_inline" in [row["name"] for row in demo["functions"]]


def test_a_recording_folds_as_the_run_did_and_unfolds_on_request(demo):
    def output(*arguments):
        return run_mextop(*arguments, cwd=demo.folder).stdout
    assert json.loads(output("report", "demo.mextop", "--format", "json"))["hotspots"] == demo["hotspots"]
    for command in ["report", "demo.mextop"], ["diff", "demo.mextop", "demo.mextop"]:
        assert "_inline" not in output(*command) and " pow " in output(*command)
        assert "msort" in output(*command, "--unfold") or "_inline" in output(*command, "--unfold")
    diff = json.loads(output("diff", "demo.mextop", "demo.mextop", "--format", "json"))
    assert "qsort" in [row["name"] for row in diff["hotspots"]]
    assert "exp_inline" in [row["name"] for row in diff["functions"]]


def test_one_key_unfolds_every_view(demo):
    with Terminal(demo.folder, 130, 50) as terminal:
        terminal.start_mextop("view", "demo.mextop")
        terminal.wait_for_selection(r" pow +libm.so.6 +via denoise.c:51")
        for view in "1", "6", "7":
            terminal.press(view)
            terminal.wait_for("pow")
            assert "_inline" not in terminal.screen()
            terminal.press("f")
            terminal.wait_for("_inline")
            terminal.press("f")
            terminal.wait_until_gone("_inline")
        terminal.press("1", "a")
        # The view opens at the hottest instruction, which differs between runs. This window holds the whole listing.
        terminal.wait_for("Assembly of pow")
        terminal.resize(130, 2000)
        for row in r"w_pow_template\.c:\d", r"e_pow\.c:\d", r"\d% .*sd ":
            terminal.wait_for(row)


def build_wrapper(folder, *core_flags):
    compile_fixture("findings/core.c", folder / "libcore.so", "-shared", "-fPIC", *core_flags)
    build_mex(folder, "../findings/calls_core.c", "-L.", "-lcore", "-Wl,-rpath,$ORIGIN")


def test_a_library_that_only_the_extension_uses_is_the_users(folder):
    build_wrapper(folder, "-O0")
    report = profile_octave(folder, "calls_core();")
    assert where(report["hotspots"][0]) == ("burn", "core.c", BURN) and report.only("modules", "libcore.so")["own"]
    assert ids(report) == ["unoptimized"] and "libcore.so was compiled without" in report.text
    assert f"core.c:{BURN}" in section(report.text, "Hot lines")[0]


@pytest.mark.parametrize("pattern", ["libcore*", "findings/core.c"])
def test_the_user_can_disown_it(folder, pattern):
    build_wrapper(folder)
    report = profile_octave(folder, "calls_core();", "--library", pattern, "-o", "a.mextop")
    assert where(report["hotspots"][0])[:2] == ("burn", "calls_core.c") and not report["warnings"]
    assert "via calls_core.c" in run_mextop("report", "a.mextop", cwd=folder).stdout
    assert "via calls_core.c" not in run_mextop("report", "a.mextop", "--own", pattern, cwd=folder).stdout
    assert "--own nothing matches no" in run_mextop("report", "a.mextop", "--own", "nothing", cwd=folder).stdout


def test_a_library_that_the_host_uses_too_is_not(folder):
    build_wrapper(folder, "-O0")
    (folder / "host.c").write_text('#include <dlfcn.h>\nint main(void) { ((void (*)(void))dlsym('
                                   'dlopen("./calls_core.mex", RTLD_NOW), "mexFunction"))(); }')
    compile_fixture(folder / "host.c", folder / "host", "-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lcore", "-ldl")
    report = profile(folder, ["./host"])
    assert not ids(report) and where(report["hotspots"][0])[:2] == ("burn", "calls_core.c")


def test_modules_that_share_a_file_share_its_rows_and_its_finding(folder):
    for name in "first", "second", "third":
        build_mex(folder, "../findings/calls_core.c", FIXTURES / "findings/core.c", "-O0", "-Wl,-Bsymbolic",
                  name=name)
    report = profile_octave(folder, "first(); second(); third();")
    (row,) = [row for row in report["hotspots"] if row["name"] == "burn"]
    assert row["self_s"] == pytest.approx(sum(row["self_s"] for row in report["functions"] if row["name"] == "burn"))
    assert sum(f"core.c:{BURN} " in text for text in section(report.text, "Hot lines")) == 1
    assert ids(report) == ["unoptimized"]
    assert {*re.findall(r"\w+(?=\.mex)", report["findings"][0]["text"])} == {"first", "second", "third"}, report.text


@pytest.mark.parametrize("script, is_named", [("lined(); for i = 1:4, bare(); end", False),
                                              ("bare(); for i = 1:4, lined(); end", True)])
def test_a_line_is_named_only_where_lines_explain_most_of_a_function(folder, script, is_named):
    build_wrapper(folder)
    for name, flag in ("lined", "-g"), ("bare", "-g0"):
        build_mex(folder, "../findings/calls_core.c", flag, "-L.", "-lcore", "-Wl,-rpath,$ORIGIN", name=name)
    row = section(profile_octave(folder, script, "--library", "libcore*").text, "Hot functions")[0]
    assert " burn " in row and ("via calls_core.c" in row) == is_named


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-fno-plt"]])
def test_the_cost_of_a_parallel_region_is_at_its_pragma(folder, flags):
    build_mex(folder, "../findings/regions.c", "-fopenmp", *flags)
    report = profile_octave(folder, "regions();", env={**os.environ, "OMP_NUM_THREADS": "1"})
    lines = {int(re.search(r"regions.c:(\d+)", row)[1]) for row in section(report.text, "Hot lines")[:2]}
    assert lines == {marked_line("../findings/regions.c", name) for name in ("first", "second")}, report.text


def test_missing_lines_rank_last_and_the_report_shows_five_findings(folder):
    build_mex(folder, "../findings/habits.c", "-fopenmp", "-l:libblas.so.3")
    build_mex(folder, "../findings/scratch.c")
    for name, flags in ("bare", ["-g0"]), ("slow", ["-O0"]):
        build_mex(folder, "busy.c", *flags, name=name)
    build_mex(folder, "trivial.c")
    script = """bare(0.5); slow(0.1); scratch(20, 0); for i = 1:30000, trivial(i); end
        for i = 1:5, habits('multiplies', 3); end; for i = 1:20, habits('calls back', 500); end
        for i = 1:25, x = habits('returns', 5e6); end"""
    report = profile(folder, [*WITH_REFERENCE_BLAS, *OCTAVE, "--eval", script])
    assert report.status == 0, report.text
    seconds = [finding["seconds"] for finding in report["findings"]]
    assert len(seconds) > 5 and seconds == sorted(seconds, reverse=True) and ids(report)[-1] == "no-debug-info"
    assert report.text.count("\n- [") == 5 and re.search(r"and \d more \(.*no-debug-info\)", report.text)


@pytest.mark.parametrize("flags, expected", [
    (["-O2", "-gdwarf-2"], []), (["-O2", "-gdwarf-3", "-fno-omit-frame-pointer"], []),
    (["-O0", "-gdwarf-2"], ["unoptimized"])])
def test_clang_with_old_debug_information(folder, flags, expected):
    build_mex(folder, "../findings/calls_core.c", FIXTURES / "findings/core.c", *flags, compiler="clang")
    assert ids(profile_octave(folder, "calls_core();")) == expected


@pytest.mark.parametrize("flags, advice", [([], "unique symbol, counter()::calls"), (["-fno-gnu-unique"], None)])
def test_a_build_that_a_unique_symbol_pins(folder, flags, advice):
    build_mex(folder, "../findings/pinned.cpp", "-DVERSION=1", *flags)
    build_mex(folder, "../findings/pinned.cpp", "-DVERSION=2", *flags, name="new")
    report = profile_octave(folder, "pinned(); clear pinned; rename('new.mex', 'pinned.mex'); rehash; disp(pinned())")
    assert report.numbers() == [1 if advice else 2] and ids(report) == ["stale-build"] * bool(advice)
    assert not advice or (advice in report.text and "Restart Octave" in report.text and "clear" not in
                          report["findings"][0]["text"])


@pytest.mark.parametrize("name, compiler, text", [
    ("k.f90", "gfortran", 'subroutine f() bind(c, name="mexFunction")\n! a\rcomment\ninteger(8), volatile :: x = 0\n'
                          "do while (x < 60000000); x = x + 1; end do ! HOT\nend subroutine\n"),
    ("k.c", "gcc",
     "void mexFunction(void) {\r\n/* a\rcomment */\nfor (volatile int x = 0; x < 60000000; x++); // HOT\n}")])
def test_lines_are_counted_as_the_compiler_counts_them(folder, name, compiler, text):
    (folder / name).write_bytes(text.encode())
    compile_fixture(folder / name, folder / "k.mex", "-shared", "-fPIC", compiler=compiler)
    assert "HOT" in section(profile_octave(folder, "k();").text, "Hot lines")[0]


def test_a_new_build_comes_first_and_is_selected(folder):
    build_mex(folder, "busy.c")
    with Octave(folder) as octave, Terminal(folder, 120, 30) as terminal:
        terminal.start_mextop("-p", octave.pid)
        terminal.wait_for("Overview")
        octave.run("busy(0.6);")
        terminal.wait_for(r"^busy +1 ")
        terminal.press("Down")
        build_mex(folder, "busy.c", "-O1", name="new").rename(folder / "busy.mex")
        octave.run("clear busy; rehash; busy(0.1);")
        terminal.wait_for(r"^busy #2 .*\nbusy #1 ")
        terminal.wait_for_selection(r"work +busy.mex #2")


def test_nested_entries_show_their_self_time(folder):
    build_mex(folder, "calls_back.c")
    build_mex(folder, "busy.c")
    assert re.search(r"TOTAL +SELF", profile_octave(folder, "calls_back('busy', 0.1);").text.split("Hot")[0])
    assert "SELF" not in profile_octave(folder, "busy(0.1);").text.split("Hot")[0]


def make_package(folder):
    package = folder / "burner"
    (package / "src").mkdir(parents=True)
    (package / "DESCRIPTION").write_text("Package: burner\nVersion: 1.0\nTitle: Burns\nDescription: It burns time.\n"
                                         "License: MIT\nAuthor: mextop\nMaintainer: mextop <none@example.org>\n")
    (package / "NAMESPACE").write_text("useDynLib(burner)\n")
    shutil.copy(FIXTURES / "findings/core.c", package / "src")
    return package


def test_load_all_gets_its_own_remedy_which_works(tmp_path):
    make_package(tmp_path)
    work = "pkgload::load_all('burner', quiet = TRUE); invisible(.C('burn'))"
    (finding,) = profile(tmp_path, ["Rscript", "-e", work])["findings"]
    assert finding["id"] == "unoptimized" and "load_all()" in finding["text"]
    remedy = re.search(r"Run (.*) before it", finding["text"])[1]
    assert not ids(profile(tmp_path, ["Rscript", "-e", f"setwd('burner'); {remedy}; setwd('..'); {work}"]))


def test_a_package_is_the_users_only_while_its_sources_are_here(tmp_path):
    package = make_package(tmp_path)
    (tmp_path / "Makevars").write_text("CFLAGS = -g -O0\n")
    (tmp_path / "library").mkdir()
    subprocess.run(["R", "CMD", "INSTALL", "-l", "library", package], cwd=tmp_path, check=True,
                   env={**os.environ, "R_MAKEVARS_USER": tmp_path / "Makevars"})
    command = ["Rscript", "-e", "library(burner, lib.loc = 'library'); invisible(.C('burn'))"]
    assert ids(profile(tmp_path, command)) == ["unoptimized"]
    shutil.rmtree(package)
    assert not ids(profile(tmp_path, command))
    assert ids(profile(tmp_path, command, "--own", "burner.so")) == ["unoptimized"]


def test_a_dplyr_analysis_gets_its_own_line_and_no_advice_for_others(folder):
    (folder / "my job.R").write_text("suppressMessages(library(dplyr)); s <- tibble(id = 1:2000, x = runif(2000))\n"
                                     "# The loop follows.\nfor (i in 1:300)\n  filter(s,\n         id == i)\n")
    report = profile(folder, ["Rscript", "my job.R"], "--callers")
    assert not ids(report) and where(report["hotspots"][0])[1:] == ("my job.R", 3), report.text
    assert "my job.R:3" in section(report.text, "Hot lines")[0]
    assert not [row["name"] for row in report["hotspots"] if "+0x" in row["name"]]


def test_a_blas_that_r_only_looks_up_is_no_extension(folder):
    compile_fixture("findings/r_work.c", folder / "r_work.so", "-shared", "-fPIC", *r_flags())
    report = profile(folder, ["Rscript", "-e", "dyn.load('r_work.so'); invisible(sessionInfo()); x <- .Call('make')"])
    assert [row["name"] for row in report["modules"] if row["watched"]] == ["r_work.so"]


def test_like_notes_are_one(folder):
    build_mex(folder, "../oct/pair.cpp").rename(folder / "pair.oct")
    script = "autoload('second', [pwd '/pair.oct']); pair(0); second();"
    report = profile(folder, [*OCTAVE, "--eval", script], "--callers")
    (note,) = [text for text in report["warnings"] if "callers of" in text]
    assert "pair" in note and "second" in note
