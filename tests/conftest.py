import shutil
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parent / "support"))
pytest.register_assert_rewrite("running", "soak")


@pytest.fixture
def folder():
    """Unlike tmp_path, this folder can be opened to another user, and its name has a space and an accent."""
    path = Path(tempfile.mkdtemp(prefix="mextop tést "))
    yield path
    shutil.rmtree(path)


@pytest.fixture(params=["auto", "trap"])
def probes(request):
    return f"--probes={request.param}"


def stolen_and_all_ticks():
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[-1], sum(ticks)


@pytest.fixture
def skip_if_starved():
    """No sampler sees work that ends before a hypervisor lets it run. A test of such work is skipped only when the
    report says that its samples are in doubt, and the kernel confirms that the CPUs were taken away."""
    stolen_before, all_before = stolen_and_all_ticks()

    def check(report):
        stolen, total = stolen_and_all_ticks()
        share = (stolen - stolen_before) / (total - all_before)
        doubts = [text for text in report["warnings"] if "samples came late" in text or "The samples show" in text]
        if doubts and share > 0.02:
            pytest.skip(f"a hypervisor took {share:.0%} of the CPU time, and mextop warned: {doubts[0]}")
    return check
