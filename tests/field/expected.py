"""These are the findings of the field test that have been checked and are true. Any other one fails it.

A finding on the list need not appear, since many depend on the machine and lie near a threshold.
"""
import fnmatch
import re
from typing import Any, NamedTuple


class TrueFinding(NamedTuple):
    package: str  # This and the entry are patterns.
    id: str
    entry: str
    reason: str


TRUE_FINDINGS = [
    TrueFinding("octave-image", "memory-error", "bwlabeln",
                "With a connectivity of [1], it sets the first of no strides. Memcheck reports the same write."),
    TrueFinding("python3-sklearn", "memory-error", "fit",
                "libsvm overruns empty arrays when no sample has any weight. Memcheck reports the same."),
    TrueFinding("python3-sklearn", "memory-error", "train_wrap",
                "It reads a count for each class, where liblinear has kept one in all. Memcheck reports the same."),
    TrueFinding("r-cran-matrix", "leak", "Csparse_dmperm",
                "It never frees the result of cs_dmperm. Memcheck finds the same blocks lost."),
    TrueFinding("octave-nan", "input-modified", "kth_element", "It partly sorts the caller's array."),
    TrueFinding("octave-nan", "input-modified", "sumskipnan_mex",
                "It sets the flag in its third argument when it meets a NaN."),
    TrueFinding("r-cran-lme4", "input-modified", "bobyqa_cpp",
                "lme4 writes each trial's theta into the vector that it gave minqa as the starting point."),
    TrueFinding("r-cran-mgcv", "input-modified", "mgcv_tmm", "Its R code passes a new vector to be filled in."),
    TrueFinding("r-cran-ranger", "input-modified", "_ranger_numSmaller", "It sorts the caller's reference vector."),
    TrueFinding("r-cran-survival", "input-modified", "Ccoxfit6", "It marks the last of the caller's strata with a 1."),
    *(TrueFinding(package, "reference-blas", "*", "Debian's default BLAS is the reference one, and it has that share.")
      for package in ["python3-scipy", "r-cran-matrix", "r-cran-mgcv", "r-cran-quantreg"]),
    *(TrueFinding(package, "worker-spin", "*",
                  "On a busy machine, OpenMP's threads spend milliseconds waiting for each other over tiny inputs.")
      for package in ["octave-interval", "octave-nan", "python3-sklearn"]),
]

# The truth has too few calls of these entries, so mextop's count need only be as high.
UNSEEN_CALLS = {
    "with_phil",  # h5py calls it while its module is being imported.
    "run",  # In numexpr, the same function serves as __call__.
    "clip", "conj", "conjugate",  # numpy has ufuncs of these names as well as methods.
}
# These files count as the interpreter itself. Asking mextop which ones it watched would hide any that it missed.
PART_OF_HOST = re.compile(r"base|/usr/bin/python[\d.]+|.*/lib-dynload/.*"
                          r"|.*/libs/(graphics|grDevices|grid|methods|parallel|splines|stats|tools|utils)\.so")
# mextop says in docs/python.md that it does not count these.
UNCOUNTED = re.compile(r"__\w+_cython__|__pyx_unpickle_\w+")


def reason_for(package: str, finding: Any) -> str | None:
    return next((known.reason for known in TRUE_FINDINGS if known.id == finding["id"]
                 and fnmatch.fnmatch(package, known.package) and fnmatch.fnmatch(finding["entry"] or "", known.entry)),
                None)
