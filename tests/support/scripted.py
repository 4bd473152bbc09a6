"""These helpers serve the tests of script stacks, which run on whichever Octave and R come first on the PATH."""
import shutil

from building import FIXTURES, build_mex, compile_fixture, marked_line, r_flags

PARTS = ["interpreter_s", "extension_s", "library_s", "gc_s", "wait_s"]


def build_scripts(folder):
    for source in "busy.c", "calls_back.c", "workers.c":
        build_mex(folder, source, "-fopenmp")
    # The headers of R 4.5 use C23, which Debian's GCC lacks.
    compile_fixture("findings/r_work.c", folder / "r_work.so", "-shared", "-fPIC", *r_flags(), compiler="clang")
    shutil.copytree(FIXTURES / "scripts", folder, dirs_exist_ok=True)
    return folder


def line_of(script, mark):
    return marked_line(f"../scripts/{script}", mark)


def script_line(report, file, line):
    rows = [row for row in report["script"] if (row["file"], row["line"]) == (file, line)]
    assert len(rows) == 1, f"{len(rows)} rows for {file}:{line} in\n{report.text}"
    return rows[0]


def script_function(report, name):
    return report.only("script_functions", name)


def sourced(script):
    return ["Rscript", "-e", f"source('{script}', keep.source = TRUE)"]
