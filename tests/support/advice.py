"""Each case is a job that deserves a finding, and the same job with the finding's advice followed.

The tests check the findings, and `scripts/bench remedies` measures what the advice gains. Each job prints the seconds
that its work took.
"""
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from building import FIXTURES, build_mex, compile_fixture, r_flags
from running import OCTAVE

TWO_CPUS = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]
HAS_WIDE_VECTORS = " avx2 " in Path("/proc/cpuinfo").read_text()


@dataclass
class Job:
    command: list[str]
    variables: dict[str, str] = field(default_factory=dict)

    def environment(self) -> dict[str, str]:
        return {**os.environ, "OMP_NUM_THREADS": "2", **self.variables}


@dataclass
class Case:
    finding: str
    source: str
    marks: tuple[str, int]  # The finding names the marked line, or one of this many after it.
    evidence: str
    sick: Job
    mended: Job


def octave(work: str, **variables: str) -> Job:
    return Job([*TWO_CPUS, *OCTAVE, "--eval", f"A = rand(600); tic; {work}; disp(toc)"], variables)


def r(before: str, work: str, **variables: str) -> Job:
    return Job([*TWO_CPUS, "Rscript", "-e", f"{before}; cat(system.time({work}, gcFirst = FALSE)[[3]])"], variables)


def rcpp(before: str, work: str, **variables: str) -> Job:
    return r(f"Rcpp::sourceCpp('vectors.cpp', cacheDir = 'cache'); {before}", work, **variables)


def threads(finding: str, name: str, marks: tuple[str, int], evidence: str) -> Case:
    return Case(finding, "threads.c", marks, evidence, octave(f"threads('{name}', 0)"), octave(f"threads('{name}', 1)"))


def r_script(finding: str, name: str, mark: str, evidence: str) -> Case:
    return Case(finding, f"../scripts/{name}", (mark, 0), evidence,
                Job(["Rscript", name]), Job(["Rscript", name, "mended"]))


TEAM = "dyn.load('team.so'); x <- runif(20000)"
FORKS = "parallel::mclapply(1:60, function(i) .Call('fit', x), mc.cores = 2)"
GARBAGE = "labels <- paste0('id', 1:5e5); x <- runif(16)"
INTEGERS = "x <- sample(100L, 5e6, TRUE)"
KEEP_FREED = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "4000000000"}
CASES = {
    "two processes of two threads": Case(
        "oversubscribed", "team.c", ("region", 2), "2 processes of 2 threads on 2 CPUs",
        r(TEAM, FORKS), r(TEAM, FORKS, OMP_NUM_THREADS="1")),
    "tiny regions on one thread": threads("tiny-regions", "lone regions", ("region", 2), "too little work"),
    "tiny regions on two threads": threads("tiny-regions", "regions", ("region", 2), "too little work"),
    "a mutex held briefly": threads("lock-contention", "mutex", ("mutex", 0), "pthread_mutex_lock"),
    "a mutex held for long": threads("lock-contention", "long mutex", ("mutex", 0), "pthread_mutex_lock"),
    "a critical section": threads("lock-contention", "critical", ("critical", 1), "OpenMP lock"),
    "a buffer for each call": Case(
        "page-faults", "scratch.c", ("fill", 0), "page faults",
        octave("for i = 1:40, scratch(1, 0); end"), octave("for i = 1:40, scratch(1, 1); end")),
    "a buffer for each round": Case(
        "page-faults", "scratch.c", ("fill", 0), "MALLOC_MMAP_MAX_=0", octave("scratch(40, 0)"),
        octave("scratch(40, 0)", **KEEP_FREED)),
    "temporary R vectors": Case(
        "gc-pressure", "vectors.cpp", ("garbage", 0), "R's garbage collector",
        rcpp(GARBAGE, "spread(x, 4e6)"), rcpp(GARBAGE, "spread_in_std(x, 4e6)")),
    "integers for doubles": Case(
        "argument-copy", "vectors.cpp", ("total", 0), "from integer to double, 40 MB a call",
        rcpp(INTEGERS, "for (i in 1:20) total(x)"),
        rcpp(INTEGERS, "{storage.mode(x) <- 'double'; for (i in 1:20) total(x)}")),
    "a sequence for doubles": Case(
        "argument-copy", "vectors.cpp", ("total", 0), "storage.mode",
        rcpp("x <- 1:5e6", "for (i in 1:20) total(x)"),
        rcpp("x <- 1:5e6", "{storage.mode(x) <- 'double'; for (i in 1:20) total(x)}")),
    "an R vector for a std::vector": Case(
        "argument-copy", "vectors.cpp", ("copy", 0), "into a C++ type",
        rcpp("x <- runif(5e6)", "for (i in 1:20) total_of_copy(x)"),
        rcpp("x <- runif(5e6)", "for (i in 1:20) total(x)")),
    "push_back on an R vector": Case(
        "grows-by-copy", "vectors.cpp", ("push", 0), "copies all of it",
        rcpp("NULL -> x", "for (i in 1:2) squares(20000)"), rcpp("NULL -> x", "for (i in 1:2) squares_in_std(20000)")),
    "reserve for each element": Case(
        "grows-by-copy", "vectors.cpp", ("reserve", 0), "Call reserve once",
        rcpp("NULL -> x", "reserving(30000, FALSE)"), rcpp("NULL -> x", "reserving(30000, TRUE)")),
    "a scalar loop": Case(
        "narrow-vectors", "loops.c", ("polynomial", 0), "one number at a time",
        octave("loops('polynomial')"), octave("native_loops('polynomial')")),
    "Eigen's product": Case(
        "narrow-vectors", "product.cpp", ("product", 0), "-march=native -DNDEBUG",
        # On a fast processor, the page faults of its temporaries would be a second, true finding.
        octave("for i = 1:15, product(A); end", **KEEP_FREED),
        octave("for i = 1:15, native_product(A); end", **KEEP_FREED)),
    "an Octave loop over numbers": Case(
        "interpreted-loop", "../scripts/by_element.m", ("loop", 0), "Work on whole arrays",
        Job([*OCTAVE, "--eval", "mended = false; by_element"]), Job([*OCTAVE, "--eval", "mended = true; by_element"])),
    "an R loop over numbers": r_script("interpreted-loop", "by_element.R", "loop", "one_by_one"),
    "an R vector that grows": r_script("gc-pressure", "garbage.R", "garbage", "R's garbage collector"),
}


def build_cases(folder: Path) -> None:
    native = ["-O3", "-march=native", "-DNDEBUG"]
    shutil.copytree("/usr/include/eigen3/Eigen", folder / "copied/Eigen")
    shutil.copy(FIXTURES / "findings/vectors.cpp", folder)
    shutil.copytree(FIXTURES / "scripts", folder, dirs_exist_ok=True)
    with subprocess.Popen(rcpp("x <- 1", "x").command, cwd=folder, stdout=subprocess.DEVNULL) as rcpp_build:
        build_mex(folder, "../findings/threads.c", "-fopenmp")
        build_mex(folder, "../findings/scratch.c")
        build_mex(folder, "../findings/loops.c", "-lm")
        build_mex(folder, "../findings/loops.c", "-lm", *native, name="native_loops")
        build_mex(folder, "../findings/product.cpp", "-Icopied")
        build_mex(folder, "../findings/product.cpp", "-Icopied", *native, name="native_product")
        compile_fixture("findings/team.c", folder / "team.so", "-shared", "-fPIC", "-fopenmp", "-lm", *r_flags())
    assert rcpp_build.returncode == 0
