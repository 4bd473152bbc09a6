"""These test profiling of native routines in real R."""
import shutil

import pytest

from building import FIXTURES, compile_fixture, r_flags
from running import Attached, Child, changed_code, profile

R = ["R", "--vanilla", "--no-echo"]
SCRIPT = """
named <- function(name) paste0(prefix, name)
for (i in 1:300) .Call(named("by_call"), 5L)
for (i in 1:4) stopifnot(.External(named("by_external"), 1, 2) == 3)
for (i in 1:5) stopifnot(.C(named("by_c"), 2)[[1]] == 5)
for (i in 1:6) stopifnot(.Fortran(named("by_fortran"), 2)[[1]] == 7)
for (i in 1:2) try(.Call(named("fails"), "no"), silent = TRUE)
for (i in 1:3) .Call(named("calls_back"), function() .C(named("by_c"), 1))
try(.Call(named("calls_back"), function() .Call(named("fails"), "through both")), silent = TRUE)
for (i in 1:7) .Call(named("hands_over"), function() 1)
for (i in 1:2) stopifnot(do.call(.Call, c(named("takes_65"), as.list(1:65))) == sum((1:65)^2))
invisible(.Call(named("makes_garbage"))); invisible(gc())
"""
COUNTS = {"by_call": (300, 0, 0), "by_external": (4, 0, 0), "by_c": (8, 0, 0), "by_fortran": (6, 0, 0),
          "fails": (3, 3, 0), "calls_back": (4, 1, 0), "hands_over": (7, 0, 0), "takes_65": (2, 0, 0),
          "makes_garbage": (1, 0, 0)}
LOAD = 'dyn.load("./routines.so")\n'


def build(folder, registered=False):
    fortran = compile_fixture("r/routines.f90", folder / "fortran.o", "-c", "-fPIC")
    hidden = ["-DREGISTERED", "-s", f"-Wl,--version-script={FIXTURES}/r/exports.map"]
    compile_fixture("r/routines.c", folder / "routines.so", "-shared", "-fPIC", "-fno-semantic-interposition",
                    fortran, *r_flags(), *hidden * registered)


def script_and_counts(registered):
    prefix = "C_" * registered
    counts = {prefix + name: count for name, count in COUNTS.items()}
    if registered:
        counts["c_by_fortran"] = counts.pop("C_by_fortran")
    return f'prefix <- "{prefix}"' + SCRIPT, counts


def profile_r(folder, script, *options):
    (folder / "job.R").write_text(script)
    report = profile(folder, ["Rscript", "--vanilla", "job.R"], *options)
    assert report.status == 0, report.text
    return report


class Session(Child):
    def __init__(self, folder, script):
        super().__init__(R, folder)
        self.run(script)

    def run(self, script):
        assert self.ask(f'invisible({{{script}\n}}); cat("done\\n"); flush(stdout())') == "done"


@pytest.mark.parametrize("registered", [False, True])
def test_every_interface_on_launch(folder, probes, registered):
    build(folder, registered)
    script, counts = script_and_counts(registered)
    report = profile_r(folder, LOAD + script, probes)
    assert report.counts() == counts
    assert [row["host"] for row in report["processes"]] == ["r"]
    assert [row["name"] for row in report["modules"] if row["watched"]] == ["routines.so"]


@pytest.mark.parametrize("registered", [False, True])
def test_every_interface_on_attach(folder, probes, registered):
    build(folder, registered)
    script, counts = script_and_counts(registered)
    with Session(folder, LOAD + script) as r:
        for _ in range(2):
            with Attached(folder, r.pid, probes) as mextop:
                r.run(script)
                assert mextop.finish().counts() == counts
            assert changed_code(r.pid) == []


def test_symbols_looked_up_before_the_attach_are_told_from_helpers_by_their_callers(folder, probes):
    build(folder)
    look_up = 'for (name in c("by_call", "makes_garbage")) assign(name, getNativeSymbolInfo(name)$address)\n'
    with Session(folder, LOAD + look_up + 'by_fortran <- getNativeSymbolInfo("by_fortran_")$address') as r:
        with Attached(folder, r.pid, probes) as mextop:
            # With a stop at each call of the helper, this would take an hour.
            r.run("for (i in 1:3) .Call(by_call, 20000000L); .Call(makes_garbage); gc(); .Fortran(by_fortran, 1)")
            report = mextop.finish()
    assert report.counts() == {"by_call": (3, 0, 0), "makes_garbage": (1, 0, 0), "by_fortran": (1, 0, 0)}


def test_a_helper_that_r_calls_later_becomes_an_entry(folder):
    build(folder)
    with Session(folder, LOAD) as r, Attached(folder, r.pid) as mextop:
        r.run('.Call("by_call", 1000L); for (i in 1:3) .C("exported_helper"); .Call("by_call", 1000L)')
        assert mextop.finish().counts() == {"by_call": (2, 0, 0), "exported_helper": (3, 0, 0)}


def test_a_routine_in_a_dependency(folder):
    build(folder)
    compile_fixture("programs/sums.cpp", folder / "thin.so", "-shared", "-fPIC", "-Wl,--no-as-needed", "./routines.so")
    assert profile_r(folder, 'dyn.load("./thin.so"); for (i in 1:3) .C("by_c", 1)').counts() == {"by_c": (3, 0, 0)}


def test_attaching_in_the_middle_of_a_call(folder):
    build(folder, registered=True)
    with Session(folder, LOAD) as r:
        assert r.ask('.Call("C_works", 600)') == "working"
        with Attached(folder, r.pid, "-d", "0.5") as mextop:
            report = mextop.finish(None)
    assert report.counts() == {"C_works": (1, 0, 1)}
    assert report["samples"]["in_scope"] > 0


def test_a_library_that_is_loaded_again_keeps_counting(folder):
    build(folder)
    again = 'for (i in 1:3) { dyn.load("./routines.so"); .C("by_c", 1); dyn.unload("./routines.so") }'
    assert profile_r(folder, again).counts() == {"by_c": (3, 0, 0)}


WORKERS = """
library(parallel)
work <- function(i) { for (k in 1:10) .C("by_c", 1); i }
cluster <- makePSOCKcluster(2)
invisible(clusterEvalQ(cluster, { dyn.load("./routines.so"); .C("by_c", 1) }))
"""
PARALLEL = "stopifnot(sum(unlist(c(mclapply(1:4, work, mc.cores = 2), parLapply(cluster, 1:6, work)))) == 31)\n"


def test_forked_and_socket_workers_make_one_profile(folder, probes):
    build(folder)
    report = profile_r(folder, LOAD + WORKERS + PARALLEL + "stopCluster(cluster)", probes)
    assert report.counts() == {"by_c": (102, 0, 0)}
    assert sorted(row["calls"] for row in report["processes"]) == [0, 20, 20, 31, 31]
    assert "Processes" in report.text


def test_attaching_to_the_master_finds_its_socket_workers(folder):
    build(folder)
    with Session(folder, LOAD + WORKERS) as r, Attached(folder, r.pid) as mextop:
        r.run(PARALLEL)
        report = mextop.finish()
        r.run("stopCluster(cluster)")
    assert report.counts() == {"by_c": (100, 0, 0)}


def test_base_packages_are_the_host_unless_named(folder):
    script = "for (i in 1:5) fft(1:8)"
    plain = profile_r(folder, script)
    assert plain.counts() == {}
    assert "base packages" in plain["findings"][0]["text"]
    assert profile_r(folder, script, "-m", "stats.so").counts() == {"fft": (5, 0, 0)}


def test_rcpp_on_launch_and_on_attach_with_the_compiler_left_out(folder):
    shutil.copy(FIXTURES / "r" / "exports.cpp", folder)
    load = 'Rcpp::sourceCpp("exports.cpp", cacheDir = "cache")\n'
    calls = "for (i in 1:50) halve(i); try(halve(-1), silent = TRUE); for (i in 1:3) total(runif(9))\n"
    launched = profile_r(folder, load + calls, "--all")
    with Session(folder, load) as r, Attached(folder, r.pid) as mextop:
        r.run(calls)
        attached = mextop.finish()
    assert attached.counts() == {"halve": (51, 1, 0), "total": (3, 0, 0)}
    assert attached.counts().items() <= launched.counts().items()
    assert {row["host"] for row in launched["processes"]} == {"r"}
    assert "cc1plus" not in {row["module"] for row in launched["functions"]} | {
        row["name"] for row in launched["threads"]}


def test_samples_outside_calls_are_whole_and_have_no_old_frames(folder):
    compile_fixture("r/outside_calls.c", folder / "outside.so", "-shared", "-fPIC", *r_flags())
    report = profile_r(folder, """
dyn.load("./outside.so")
nested <- function(depth, work) if (depth) nested(depth - 1, work) + 0 else work()
x <- nested(30, function() { .Call("makes_garbage"); 0; gc(); 0 })
x <- .Call("leaves_old_frames", 1)
x <- nested(3, function() { for (i in 1:3e5) nested(1, function() 0); 0 })
""")
    assert report["samples"]["truncated"] == report["samples"]["repaired"] == 0
    assert report.function("slow_finalizer")["total_s"] == pytest.approx(0.2, rel=0.25)
    assert [row["extension_s"] for row in report["script"] if row["line"] == 6] == [0]
