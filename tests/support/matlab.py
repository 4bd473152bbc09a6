"""These helpers build and drive the stand-in for MATLAB in fixtures/matlab."""
import contextlib
import os
import shutil
import signal

from building import FIXTURES, compile_fixture

RETURN_AT_ONCE, WORK, FAIL, CALL_BACK, RUN_SCRIPT, LEAK = range(6)
MEX_FLAGS = ["-shared", "-fPIC", "-g0", "-fno-omit-frame-pointer", "-fexceptions",
             f"-Wl,--version-script={FIXTURES}/matlab/exports.map"]


def install(root, libraries):
    """Returns the launcher. The MEX files lie beside it, built as `mex` builds them."""
    folder = root / "glnxa64"
    folder.mkdir()
    compile_fixture("matlab/libmx.cpp", folder / "libmx.so", "-shared", "-fPIC", "-s")
    compile_fixture("matlab/libmwm_lxe.c", folder / "libmwm_lxe.so", "-shared", "-fPIC", "-s")
    compile_fixture("matlab/libmex.cpp", folder / "libmex.so", "-shared", "-fPIC", "-s", f"-L{folder}", "-lmx",
                    "-lmwm_lxe")
    compile_fixture("matlab/program.c", folder / "MATLAB", "-pthread", "-s", f"-L{folder}", "-lmex",
                    f"-Wl,-rpath-link={folder}")
    filler = compile_fixture("programs/sums.cpp", folder / "filler", "-shared", "-fPIC", "-s")
    for number in range(libraries):
        shutil.copy(filler, folder / f"libmw{number}.so")
    for source in ["c_gateway.c", "data_api.cpp", "fortran_gateway.f90", "s_function.c"]:
        compile_fixture(f"matlab/{source}", root / f"{source.split('.')[0]}.mexa64", *MEX_FLAGS)
    return shutil.copy(FIXTURES / "matlab" / "matlab", root)


@contextlib.contextmanager
def service_of(host):
    """Yields the process id of the service that a running stand-in has started, and kills the service afterwards."""
    pid = int(host.ask("service"))
    try:
        yield pid
    finally:
        os.kill(pid, signal.SIGKILL)
