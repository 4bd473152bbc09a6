"""These test `mextop explain`. The dumps come from real crashes in a program that writes them as MATLAB does."""
import datetime
import os
import re
import shutil
import subprocess
import time

import pytest
from building import FIXTURES, compile_fixture, marked_line
from running import MEXTOP, PATIENCE, run_mextop

DUMPS = FIXTURES / "dumps"
MEX_FLAGS = ["-shared", "-fPIC", f"-Wl,--version-script={FIXTURES}/matlab/exports.map"]
HOST_FLAGS = ["-rdynamic", "-ldl"]
UTF8 = {**os.environ, "LC_ALL": "C.UTF-8"}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    place = tmp_path_factory.mktemp("host") / "bin" / "glnxa64"
    place.mkdir(parents=True)
    return compile_fixture("dumps/dumping_host.c", place / "MATLAB", "-s", *HOST_FLAGS)


def build(folder, *flags, source="crashes.c"):
    return compile_fixture(DUMPS / source, folder / f"{source.split('.')[0]}.mexa64", *MEX_FLAGS, *flags)


def crash(host, folder, module, *arguments):
    done = subprocess.run([host, module, *arguments], capture_output=True, timeout=PATIENCE)
    assert done.returncode == 255, done.stderr
    dump = folder / "matlab_crash_dump.1234-1"
    dump.write_bytes(done.stdout)
    return dump


@pytest.fixture
def module(folder):
    (folder / "+pack age").mkdir()
    return build(folder / "+pack age")


@pytest.fixture
def dump(host, folder, module):
    return crash(host, folder, module, "null")


def explain(*arguments, env=UTF8, **options):
    done = run_mextop("explain", *arguments, env=env, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def explain_input(data, *arguments):
    return subprocess.run([MEXTOP, "explain", *arguments, "-"], input=data, capture_output=True, env=UTF8,
                          timeout=PATIENCE, check=True).stdout.decode()


def rows(text):
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines() if re.match(r"  \d", line)]


def at(mark, source="crashes.c"):
    return f"{source}:{marked_line(DUMPS / source, mark)}"


def set_time(path, seconds):
    os.utime(path, (seconds, seconds))


def test_a_null_pointer(dump):
    text = explain(dump)
    assert text.splitlines()[:3] == [f"Segmentation violation in third_of at {at('load')} (crashes.mexa64):",
                                     "    return values[2]; /* line: load */",
                                     "It tried to use address 0x8, as happens with a null pointer."]
    assert rows(text)[:2] == [["0", "third_of", at("load"), "crashes.mexa64"],
                              ["1", "mexFunction", at("call"), "crashes.mexa64"]]
    assert "Stack of MATLAB R2024b at 2" in text and "Warning" not in text and "Note" not in text


def test_the_address_is_the_one_that_the_kernel_blames(host, folder, module):
    dump = crash(host, folder, module, "wild")
    blamed = re.search(r"kernel blames (\w+)", dump.read_text())[1]
    assert f"It tried to use address {blamed}.\n" in explain(dump)


@pytest.mark.parametrize("asked, start, function, cause", [
    ("library", "Segmentation violation inside ", "mexFunction", "address 0x0, as happens with a null pointer"),
    ("divide", "Floating point exception in ", "divide", "divided by zero"),
    ("free", "abort() inside ", "free_twice", "bad pointer or a damaged heap"),
    ("assert", "abort() inside __assert_fail ", "insist", "An assertion failed"),
    ("abort", "abort() inside abort ", "mexFunction", None),
    ("raise", "Segmentation violation inside ", "mexFunction", None),
])
def test_a_cause_is_given_only_where_the_dump_shows_it(host, folder, module, asked, start, function, cause):
    where, source, said = explain(crash(host, folder, module, asked)).splitlines()[:3]
    assert where.startswith(start) and where.endswith(f" {function} at {at(asked)} (crashes.mexa64):")
    assert f"line: {asked}" in source
    assert cause in said if cause else said == ""


def test_inlined_functions_are_expanded_and_a_librarys_are_passed_over(host, folder):
    text = explain(crash(host, folder, build(folder, source="inlined.cpp"), "null"))
    count, area, gateway = (at(mark, "inlined.cpp") for mark in ["count", "area", "gateway"])
    assert f"inside std::vector::size, called from image::Rows::count at {count} " in text
    assert [(row[0], row[2]) for row in rows(text)[1:4]] == [("0", count), ("0", area), ("1", gateway)]
    assert ["(inlined)" in row[1] for row in rows(text)[:4]] == [True, True, False, False]


def test_an_exception_that_nothing_catches(host, folder):
    text = explain(crash(host, folder, build(folder, source="inlined.cpp"), "throw"))
    assert f"called from mexFunction at {at('throw', 'inlined.cpp')} " in text and "nothing caught it" in text


def test_a_recursion_takes_one_row(host, folder, module):
    assert ["2-51", "descend", at("descend"), "crashes.mexa64"] in rows(explain(crash(host, folder, module,
                                                                                      "recursion")))


@pytest.mark.parametrize("lost", ["nothing", r" +R\w+ = .*", r" mnFatalSignalHandler\+\d+"])
def test_the_signal_handler_may_come_first(host, folder, module, lost):
    text = explain_input(re.sub(lost, "", crash(host, folder, module, "null", "handler").read_text()).encode())
    assert text.startswith(f"Segmentation violation in third_of at {at('load')} ")
    assert rows(text)[:2] == [["0-1", "(the signal handler)"], ["2", "third_of", at("load"), "crashes.mexa64"]]


def test_a_program_at_a_fixed_address(folder):
    program = compile_fixture("dumps/dumping_host.c", folder / "fixed", DUMPS / "crashes.c", "-no-pie", *HOST_FLAGS)
    text = explain(crash(program, folder, "", "null"))
    assert [row[2] for row in rows(text)[:2]] == [at("load"), at("call")] and "Warning" not in text


def test_a_file_with_no_debug_information(host, folder):
    text = explain(crash(host, folder, build(folder, "-g0"), "null"))
    assert text.startswith("Segmentation violation in third_of (crashes.mexa64).\n") and "crashes.c:" not in text
    assert "mex COPTIMFLAGS='$COPTIMFLAGS -g' crashes.c" in text and "repeat the crash" in text


def test_a_stripped_file_has_offsets_for_names(host, folder):
    dump = crash(host, folder, build(folder, "-s"), "null")
    offset = int(re.search(r"crashes\.mexa64\+(\d+)", dump.read_text())[1])
    assert [row[1] for row in rows(explain(dump))[:2]] == [f"crashes.mexa64+{offset:#x}", "mexFunction"]


@pytest.mark.parametrize("edit, age, phrase", [("GATEWAY", -60, "has been rebuilt since the crash"),
                                               ("GATEWAY", 3600, "is not the build that crashed"),
                                               ("CALLS", -60, "has been rebuilt since the crash")])
def test_a_rebuilt_file_gives_no_lines(dump, module, edit, age, phrase):
    def gateway():
        return re.search(r"\w+ T mexFunction", subprocess.check_output(["nm", module], text=True))[0]
    before = gateway()
    set_time(build(module.parent, f"-DMOVE_THE_{edit}"), time.time() - age)
    assert (gateway() != before) == (edit == "GATEWAY")
    text = explain(dump)
    assert f"Warning: {module} " in text and phrase in text and "mexFunction" in text
    assert "crashes.c:" not in text and "third_of" not in text and "address 0x8" not in text


def test_a_copy_with_a_new_time_keeps_its_lines(dump, module):
    set_time(module, time.time() + 60)
    text = explain(dump)
    assert f"Warning: {module} is newer than the crash" in text and rows(text)[0][2] == at("load")


def test_the_old_build_is_preferred_to_a_rebuilt_file(dump, module, folder):
    shutil.copy2(module, folder)
    build(module.parent, "-DMOVE_THE_GATEWAY")
    text = explain(dump)
    assert f"{folder}/crashes.mexa64 stands in for {module}, which is not the build" in text
    assert rows(text)[0][2] == at("load")


@pytest.mark.parametrize("date", [
    "2021-07-09 23:30:00 +0000", "2021-07-10 05:00:00 +0530", "Fri Jul 09 19:30:00 2021 -0400",
    "六 7月 10 07:30:00 2021 +0800", "Sa Jul 10 01:30:00 2021 +0200", "Fri Jul  9 16:30:00 2021",
    "sam. juil. 10 01:30:00 2021 +0200"])
def test_the_time_of_the_crash(dump, module, date):
    """A date with no zone is local. For a month in another language, the time of the dump's file serves."""
    moment = datetime.datetime(2021, 7, 9, 23, 30, tzinfo=datetime.timezone.utc).timestamp()
    dump.write_text(re.sub("detected at .*", f"detected at {date}", dump.read_text()))
    if "juil" in date:
        set_time(dump, moment)
    for later in [-2, 0, 2]:
        set_time(module, moment + later)
        text = explain(dump, env={**UTF8, "TZ": "PST8PDT,M3.2.0,M11.1.0"})
        assert ("is newer than the crash" in text) == (later > 0)


def test_frames_alone_are_enough(dump):
    text = explain_input("".join(re.findall(r"^\[.*\n", dump.read_text(), re.MULTILINE)).encode())
    assert text.startswith(f"A crash in third_of at {at('load')} ") and "time of the crash is not known" in text


@pytest.mark.parametrize("make, reason", [(lambda path: None, "No such file"), (os.mkfifo, "not a regular file"),
                                          (os.mkdir, "not a regular file"),
                                          (lambda path: path.write_text("junk" * 99), "no ELF file")])
def test_a_module_that_cannot_be_read_is_reported_once(dump, module, make, reason):
    module.unlink()
    make(module)
    dump.write_bytes(dump.read_bytes() * 2)
    text = explain(dump)
    assert text.count(f"cannot read {module}: ") == 1 and reason in text
    assert [row[1] for row in rows(text)].count("mexFunction") == 2


def test_a_module_that_is_cut_short(dump, module):
    os.truncate(module, 5000)
    text = explain(dump)
    assert f"{module}" in text and "Warning" in text and "mexFunction" in text


@pytest.mark.parametrize("place", [".", "elsewhere"])
def test_a_module_and_its_source_that_have_moved(host, folder, place):
    for name in ["first", "elsewhere"]:
        (folder / name).mkdir()
    source = shutil.copy(DUMPS / "crashes.c", folder / "first")
    module = compile_fixture(source, folder / "first" / "crashes.mexa64", *MEX_FLAGS)
    dump = crash(host, folder, module, "null")
    module.rename(folder / place / module.name)
    shutil.move(source, folder / "elsewhere")
    text = explain(dump, "--source-dir", folder / "elsewhere")
    assert f"{folder / place / module.name} stands in for {module}" in text and "return values[2];" in text
    assert ("source not found" if place == "." else "cannot read") in explain(dump)


def test_an_edited_source_is_not_quoted(host, folder):
    source = shutil.copy(DUMPS / "crashes.c", folder)
    dump = crash(host, folder, compile_fixture(source, folder / "crashes.mexa64", *MEX_FLAGS), "null")
    set_time(source, time.time() + 60)
    assert explain(dump).splitlines()[1] == "    (the source is newer than the build)"


@pytest.mark.parametrize("retype", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", " \n\n"),
    lambda text: text.replace("\n", "\n> "),
    lambda text: text.replace("\n", "\n2026-01-02T03:04:05.6Z [job 7] "),
    lambda text: re.sub(r"(?<=\S) +|(?<=\n) +", " ", text),
    lambda text: "Error detected at line 3\n[1] 0x12\n" + text + "[  9] done",
], ids=["CRLF", "blank lines", "quoted", "log", "squeezed", "other output"])
def test_a_pasted_dump_reads_the_same(dump, retype):
    assert explain_input(retype(dump.read_text()).encode()) == explain(dump)


def test_a_pipe_by_name(dump):
    done = subprocess.run(["bash", "-c", '"$0" explain <(sleep 0.2; cat "$1")', MEXTOP, dump], capture_output=True,
                          text=True, env=UTF8, timeout=PATIENCE)
    assert done.stdout == explain(dump)


def test_two_faults_with_none_of_their_files():
    text = explain(DUMPS / "two_faults.txt")
    assert [row[:2] for row in rows(text)] == [
        ["0", "0x0, in no file"], ["1", "fir::apply(double*, unsigned long)"], ["2", "fir.mexa64+0x1310"],
        ["3", "mexFunction"], ["4", "mexRunMexFile"], ["5-7", "(MATLAB's own code)"], ["8", "mcr::run"],
        ["0", "fl::diag::capture"], ["1", "__cxa_throw"], ["2", "fir.mexa64+0x1500"]]
    assert re.findall("cannot read (.*?):", text) == ["/no such folder/c++ v2+1 old/+filters/fir.mexa64"]
    assert "a call through a null pointer" in text and "Stack trace 2 of 2\nstd::terminate() inside __cxa_throw" in text


def test_a_path_below_the_root_is_found_there(dump, module, folder):
    (folder / "toolbox").mkdir()
    module.rename(folder / "toolbox" / module.name)
    text = dump.read_text().replace(str(module), "toolbox/crashes.mexa64")
    text = text.replace("Configuration:", f"Configuration:\n  MATLAB Root : {folder}")
    assert rows(explain_input(text.encode()))[0][2] == at("load")


def test_a_crash_with_no_code_of_the_users():
    text = explain_input(b"[  0] 0x00007f0000001000 bin/glnxa64/libmwgui.so+00004096 _Z4drawv+00000016\n")
    assert text.startswith("A crash in draw (libmwgui.so). The stack shows no MEX file")


def test_control_characters_do_not_reach_the_terminal():
    text = (DUMPS / "two_faults.txt").read_text()
    for word in ["fir.", "R2016b", "violation", "Tue", "mexFunction"]:
        text = text.replace(word, f"{word}\x1b]0;x\x07")
    shown = explain_input(text.encode())
    assert "^[" in shown and not re.search(r"[\x00-\x09\x0b-\x1f]", shown)


@pytest.mark.parametrize("content, phrase", [
    (None, "cannot be read: No such file"),
    (b"", "is empty"),
    (b"\x7fELF" + bytes(range(256)) * 99, "is not a MATLAB crash dump"),
    (b"[" * 100000, "is not a MATLAB crash dump"),
    (b"  abort() detected at 2024-01-02 03:04:05 +0000\n", "has no stack trace"),
    (b"  MATLAB Architecture : maca64\n", "on macOS"),
    (b"[  0] 0x0000000100001000 /Users/x/fir.mexmaci64+00004096\n", "on macOS"),
    (b"[  0] 0x00007ff800001000 C:\\My files\\fir.mexw64+00004096 mexFunction+00000016\r\n", "on Windows"),
    ("  MATLAB Architecture : win64\r\n".encode("utf-16"), "on Windows"),
    (b"[  0] 0x00c01000 /opt/matlab/bin/glnx86/libmwfl.so+00004096\n", "on 32-bit Linux"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_file_that_is_no_dump_of_ours(folder, content, phrase):
    if content is not None:
        (folder / "dump").write_bytes(content)
    done = run_mextop("explain", "dump", cwd=folder)
    assert (done.returncode, done.stdout) == (125, "") and done.stderr.startswith("mextop: dump ")
    assert phrase in done.stderr


@pytest.mark.parametrize("arguments, phrase", [
    ("", "takes one crash dump"), ("a b", "takes one crash dump"), ("a --heap", "--heap does not apply"),
    (".", "Is a directory"), ("pipe", "is empty"), ("-", "standard input is empty"), ("/dev/zero", "too long")])
def test_misuse(folder, arguments, phrase):
    os.mkfifo(folder / "pipe")
    done = run_mextop("explain", *arguments.split(), cwd=folder)
    assert done.returncode == 125 and phrase in done.stderr


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([MEXTOP, "explain", DUMPS / "two_faults.txt"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 125 and b"No space left" in done.stderr
