"""These helpers build CUDA fixtures, for the real runtime or for the simulator."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from building import FIXTURES, compile_fixture

NVCC = shutil.which("nvcc") or shutil.which("nvcc", path=os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/bin")
TOOLKIT = Path(NVCC or "/").resolve().parent.parent
HEADERS = [path.parent for path in TOOLKIT.glob("**/cupti_activity.h")] if NVCC else []
CUPTI = next(TOOLKIT.glob("**/libcupti.so.13"), None) if HEADERS else None
INCLUDES = [f"-I{folder}" for folder in [TOOLKIT / "include", *HEADERS]]
HAS_DRIVER = os.path.exists("/dev/nvidiactl")

needs_toolkit = pytest.mark.skipif(not CUPTI, reason="CUDA 13 with nvcc and CUPTI's headers is not installed")


def build_simulator(folder):
    return compile_fixture("gpu/simulated_cupti.c", folder / "libsimulated.so", FIXTURES / "gpu/simulated_runtime.c",
                           "-shared", "-fPIC", "-pthread", *INCLUDES, "-Wl,-Bsymbolic,-z,nodelete,--no-as-needed",
                           CUPTI, f"-Wl,-rpath,{CUPTI.parent}", "-ldl")


def flags_for(simulator):
    return ["-cudart", "none", f"-L{simulator.parent}", "-lsimulated", "-Xlinker", f"-rpath={simulator.parent}"]


def build_cuda(source, output, *flags):
    subprocess.run([NVCC, "-g", "-O2", "-shared", "-Xcompiler", "-fPIC", source, "-o", output, *flags], check=True)
    return output


def build_workload(folder, *flags):
    compile_fixture("gpu/host.c", folder / "host", "-ldl")
    shutil.copy(build_cuda(FIXTURES / "gpu/workload.cu", folder / "workload.mex", *flags), folder / "other.mex")
