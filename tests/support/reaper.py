"""reaper.py COMMAND...: runs a command, prints its exit status, and ends when all its descendants have ended."""
import contextlib
import ctypes
import os
import subprocess
import sys

PR_SET_CHILD_SUBREAPER = 36

assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
print(subprocess.call(sys.argv[1:]), flush=True)
with contextlib.suppress(ChildProcessError):
    while True:
        os.wait()
