"""These are the packages of the field test, and the part of each one's own tests or examples that it runs."""
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent


class Package(NamedTuple):
    name: str  # This is Debian's name.
    command: list[str]


def octave(name: str, files: str = ".") -> Package:
    return Package(f"octave-{name}",
                   ["octave-cli", "--quiet", "--norc", "--no-history", str(HERE / "run_tests.m"), name, files])


def r(name: str, pages: str = ".") -> Package:
    return Package(f"r-cran-{name.lower()}", ["Rscript", str(HERE / "run_examples.R"), name, pages])


def python(name: str, *tests: str, only: str = "") -> Package:
    modules = [f"{name}.{test}" for test in tests]
    return Package(f"python3-{name}", ["/usr/bin/python3", "-B", str(HERE / "run_pytest.py"), *modules, "-k", only])


# The parts are chosen to reach native code, to take seconds, and to give the same result on each run.
PACKAGES = [
    octave("control"),
    octave("gsl"),
    octave("image", "^(bwconncomp|bwdist|bwlabeln|graycomatrix|hough_line|imreconstruct|intlut|watershed|__spatial"
                    "|medfilt2)"),
    octave("interval", "^(crlibm|mpfr_[^m]|(chol|dot|lu|mtimes|sin|sum)$)"),
    octave("nan", "^(?!signrank)."),
    octave("nurbs", "^(?!nrbeval_der)."),
    octave("optim"),
    octave("signal", "^(cl2bp|decimate|fir|fwht|medfilt1|remez|resample|sos|ultrwin|upfirdn)"),
    r("cluster"),
    r("data.table", "^(?!address|chmatch|data.table$|datatable-optimize|froll|fsort|tables|test|timetaken|update_dev)"),
    r("deSolve", "^(?!ode.[123]D|plot|timelags)"),
    r("dplyr", "^(across|arrange|count|distinct|filter|group_by|mutate|mutate-joins|slice|summarise)$"),
    r("glmnet", "^(assess|Cindex|glmnet.path|predict|plot.glmnet)"),
    r("lme4", "^(cake|cbpp|Dyestuff|drop1|getME|modular|VarCorr)"),
    r("Matrix", "^(?!externalFormats)"),
    r("mgcv", "^(anova.gam|bam.update|Beta|concurvity|coxph|smooth.construct.[abc]|XWXd)"),
    r("quantreg"),
    r("ranger"),
    r("stringi", "^(?!stri_datetime)"),
    r("survival"),
    python("bottleneck", "tests.nonreduce_test", "tests.list_input_test", "tests.input_modification_test"),
    python("h5py", "tests.test_dataset", "tests.test_group", "tests.test_slicing"),
    # The others start processes, whose calls Python's hook would miss.
    python("numexpr", "tests.test_numexpr", only="not (locals_clears or subprocess or threading_config)"),
    python("numpy", "fft", "linalg.tests.test_regression", "random.tests.test_direct", "core.tests.test_einsum"),
    python("scipy", "integrate.tests.test_integrate", "interpolate.tests.test_fitpack2", "linalg.tests.test_basic",
           "ndimage.tests.test_measurements", "sparse.linalg._dsolve"),
    python("skimage", "morphology.tests.test_max_tree", "morphology.tests.test_flood_fill", "measure.tests.test_ccomp",
           "measure.tests.test_marching_cubes", "restoration.tests.test_unwrap"),
    python("sklearn", "cluster.tests.test_bisect_k_means", "cluster.tests.test_dbscan", "svm.tests.test_svm"),
]
