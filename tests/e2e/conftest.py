import shutil
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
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
