"""run_pytest.py ARGUMENT...: runs the tests that a Python package ships.

When COUNTS names a file, the calls of built-in functions are counted into it.
"""
import os
import sys
from typing import Any, TextIO

import python_counts


class Outcomes:
    def __init__(self, file: TextIO) -> None:
        self.file = file

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            print(report.nodeid, report.outcome, file=self.file)


def main() -> int:
    if "COUNTS" in os.environ:
        python_counts.start()
    # These come late, so that the calls which their imports make are counted.
    import numpy
    import pytest
    numpy.random.seed(1)
    with open(os.environ["RESULTS"], "w") as results:
        status = pytest.main(["-q", "-p", "no:cacheprovider", "--pyargs", *sys.argv[1:]], plugins=[Outcomes(results)])
    if "COUNTS" in os.environ:
        with open(os.environ["COUNTS"], "w") as counts:
            python_counts.finish(counts)
        os._exit(status)  # Destructors would make further calls, which only mextop would count.
    return int(status)


if __name__ == "__main__":
    sys.exit(main())
