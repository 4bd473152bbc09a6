"""Names and lines are right, however the file was built and whatever happens to it."""
import os
import re
import shutil
import struct
import subprocess

import pytest
from building import FIXTURES, build_mex, marked_line
from running import Attached, Octave, as_ordinary_user, profile_octave, status_field, wait_until


def assert_busy_is_understood(report, name="work", **fields):
    work = report.function(name, **fields)
    assert work["file"] == "busy.c"
    assert work["lines"][0]["line"] == marked_line("busy.c", "work")
    entry = report.function("mexFunction", **fields)
    assert entry["total_s"] >= work["total_s"] > 0
    assert entry["lines"][0]["line"] == marked_line("busy.c", "call")
    assert report["samples"]["truncated"] == 0


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-fuse-ld=bfd"),
    ("gcc", "-fuse-ld=gold"),
    ("gcc", "-fuse-ld=lld"),
    ("clang", "-fuse-ld=lld"),
    ("gcc", "-O0 -gdwarf-2"),
    ("gcc", "-flto -gz -fcf-protection"),
    ("gcc", "-gsplit-dwarf"),
    ("gcc", "-Wl,--hash-style=sysv,--build-id=none,-z,noseparate-code"),
    ("gcc", "-Wl,-Ttext-segment=0x40000000"),
    ("gcc", "-Wl,--no-eh-frame-hdr"),
])
def test_every_way_of_building(folder, compiler, flags):
    build_mex(folder, "busy.c", *flags.split(), compiler=compiler)
    report = profile_octave(folder, "busy(0.2);")
    assert report.counts() == {"busy": (1, 0, 0)}
    assert_busy_is_understood(report)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_inlined_functions_have_rows_and_lines(folder, compiler):
    build_mex(folder, "inlines.c", compiler=compiler)
    report = profile_octave(folder, "inlines(0.3);")
    assert report["functions"][0]["name"] == "inner"
    for name, mark, inlined in [("inner", "inner", True), ("outer", "outer", True), ("mexFunction", "entry", False)]:
        function = report.function(name, inlined=inlined)
        assert function["lines"][0]["line"] == marked_line("inlines.c", mark)
        assert report.share(function, "total_s") > 0.95


def test_cxx_names_are_demangled(folder):
    build_mex(folder, "templates.cpp")
    report = profile_octave(folder, "templates(0.2);")
    assert report["functions"][0]["name"] == "numerics::Solver<double>::iterate(double) const"


def test_fortran_names_and_lines(folder):
    build_mex(folder, "fortran.f90")
    report = profile_octave(folder, "fortran();")
    assert report.entry("fortran", symbol="mexfunction_")["calls"] == 1
    assert report["functions"][0]["name"] == "physics::relax"
    assert report["functions"][0]["lines"][0]["line"] == marked_line("fortran.f90", "relax")
    assert report.share(report.function("advance"), "total_s") > 0.9


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_stacks_lead_out_of_the_vdso_and_linker_stubs(folder, linker):
    build_mex(folder, "reads_clock.c", f"-fuse-ld={linker}")
    report = profile_octave(folder, "reads_clock(0.5);", "-F", 2000)
    assert report.only("modules", "[vdso]")["self_s"] > 0
    assert report.share(report.function("poll_clock"), "total_s") > 0.98
    assert report["samples"]["truncated"] == 0


def address_of(path, name):
    return int(re.search(rf"(\w+) t {name}$", subprocess.check_output(["nm", path], text=True), re.M)[1], 16)


def drop_section_headers(path):
    content = bytearray(path.read_bytes())
    struct.pack_into("Q", content, 0x28, 0)
    struct.pack_into("HH", content, 0x3c, 0, 0)
    path.write_bytes(content)


@pytest.mark.parametrize("keep_sections", [True, False])
def test_stripped_code_is_named_by_its_start_not_by_a_neighbour(folder, keep_sections):
    path = build_mex(folder, "busy.c")
    start = address_of(path, "work")
    subprocess.run(["strip", path], check=True)
    if not keep_sections:
        drop_section_headers(path)
    report = profile_octave(folder, "busy(0.3);")
    assert report["functions"][0]["name"] == f"busy.mex+{start:#x}"
    assert report.share(report.function("mexFunction"), "total_s") > 0.95
    assert "mkoctfile --mex -g" in report.text


def test_without_dwarf_the_symbol_table_names_functions(folder):
    build_mex(folder, "busy.c", "-g0")
    report = profile_octave(folder, "busy(0.2);")
    assert report["functions"][0]["name"] == "work" and report["functions"][0]["lines"] == []


def split_debug_file(folder, path):
    (folder / ".debug").mkdir(exist_ok=True)
    debug = folder / ".debug" / "busy.debug"
    subprocess.run(["objcopy", "--only-keep-debug", path, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", path], check=True)
    return debug


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_file_by_debuglink(folder, build_id):
    split_debug_file(folder, build_mex(folder, "busy.c", f"-Wl,--build-id={build_id}"))
    assert_busy_is_understood(profile_octave(folder, "busy(0.2);"))


def test_another_builds_debug_file_is_not_believed(folder):
    debug = split_debug_file(folder, build_mex(folder, "busy.c"))
    shutil.copy(build_mex(folder, "busy.c", "-DWORK=impostor", name="other"), debug)
    assert profile_octave(folder, "busy(0.2);")["functions"][0]["name"].startswith("busy.mex+0x")


def test_a_pipe_in_the_debug_files_place_is_not_waited_for(folder):
    debug = split_debug_file(folder, build_mex(folder, "busy.c"))
    debug.unlink()
    os.mkfifo(debug)
    assert profile_octave(folder, "busy(0.1);")["functions"][0]["name"].startswith("busy.mex+0x")


def test_debug_file_by_build_id(folder):
    """Debian's libc6-dbg can be found only by build id."""
    build_mex(folder, "naps.c")
    report = profile_octave(folder, "naps(0.2, 0);")
    assert report.function("usleep", module="libc.so.6")["file"] == "usleep.c"


@pytest.mark.parametrize("replace", ["mv", "cp"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_file_rebuilt_at_the_same_path(folder, probes, replace, build_id):
    build_mex(folder, "busy.c", "-DWORK=first", f"-Wl,--build-id={build_id}")
    build_mex(folder, "busy.c", "-DWORK=again", f"-Wl,--build-id={build_id}", name="next")
    script = f"""busy(0.2); clear busy; system('{replace} next.mex busy.mex');
        busy(0.1); busy(0.1); clear busy; delete busy.mex"""
    report = profile_octave(folder, script, probes)
    assert [report.entry("busy", build=build)["calls"] for build in (1, 2)] == [1, 2]
    assert_busy_is_understood(report, "first", build=1)
    assert_busy_is_understood(report, "again", build=2)
    assert "busy #2" in report.text


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_file_deleted_before_the_attach_is_read_from_memory(folder, linker):
    path = build_mex(folder, "busy.c", f"-fuse-ld={linker}")
    start = address_of(path, "work")
    mextop, user = as_ordinary_user(folder)
    with Octave(folder, **user) as octave:
        # This is sent as one line, since Octave looks for changed files at each prompt.
        octave.begin("busy(0, 'in'); while !exist('go', 'file'), pause(0.01); end; busy(0.3);")
        wait_until(lambda: (folder / "in").exists() and status_field(octave.pid, "State")[0] == "S")
        path.unlink()
        with Attached(folder, octave.pid, mextop=mextop, **user) as attached:
            (folder / "go").touch()
            octave.read_line()
            report = attached.finish()
    assert report.counts() == {"busy": (1, 0, 0)}
    assert report["functions"][0]["name"] == f"busy.mex+{start:#x}"
    assert report.share(report.function("mexFunction"), "total_s") > 0.95
    assert any("deleted or rebuilt" in warning for warning in report["warnings"])


def test_source_text_is_found_and_shown_safely_or_withheld(folder):
    source = folder / "busy.c"
    text = (FIXTURES / "mex" / "busy.c").read_text().replace("line: work", "café \x1b[2J")
    source.write_bytes(text.replace("\n", "\r\n").encode("latin-1"))
    build_mex(folder, source)
    (folder / "moved").mkdir()
    source = source.rename(folder / "moved" / "busy.c")
    assert "source not found" in profile_octave(folder, "busy(0.1);").text

    shown = profile_octave(folder, "busy(0.1);", "--source-dir", "moved", env={"PATH": "/usr/bin", "LANG": "C.UTF-8"})
    assert "BUSY_FOR(seconds) /* café ^[[2J */\n" in shown.text

    subprocess.run(["touch", "-d", "1 hour", source], check=True)
    assert "newer than the build" in profile_octave(folder, "busy(0.1);", "--source-dir", "moved").text
