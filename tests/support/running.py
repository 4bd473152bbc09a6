"""These helpers run mextop and hosts, and read reports. Time limits here only turn a hang into a failure."""
import contextlib
import json
import os
import select
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

from building import ROOT

MEXTOP = os.environ.get("MEXTOP", str(ROOT / "build" / "mextop"))
OCTAVE = ["octave-cli", "--quiet", "--norc", "--no-history"]
WITH_REFERENCE_BLAS = ["env", "LD_PRELOAD=/usr/lib/x86_64-linux-gnu/blas/libblas.so.3"]
PATIENCE = int(os.environ.get("MEXTOP_TEST_PATIENCE", 120))
OFTEN = ["-F", 200 if "MEXTOP_TEST_EMULATED" in os.environ else 5000]
IS_ROOT = os.geteuid() == 0
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
NEEDS_ALLOW = not IS_ROOT and YAMA.exists() and YAMA.read_text() == "1\n"
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


def wait_until(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.005)
    return result


def wait_for_recording(path, sql):
    """Waits until a query of a recording that mextop is still writing gives a true value."""
    def is_true():
        time.sleep(0.05)  # The recording changes twice a second, and eager polling would take a CPU from the host.
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=PATIENCE)) as database:
            return any(row[0] for row in database.execute(sql).fetchall())
    wait_until(path.exists, path)
    wait_until(is_true, sql)


def status_field(pid, field):
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith(field + ":"):
            return line.split(None, 1)[1]


def tracer_of(pid):
    thread = int(status_field(pid, "TracerPid"))
    try:
        return thread and int(status_field(thread, "Tgid"))
    except (FileNotFoundError, ProcessLookupError):  # The process ended between the two readings.
        return 0


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def family_of(pid):
    with contextlib.suppress(FileNotFoundError):
        return [pid, *(member for child in children_of(pid) for member in family_of(child))]
    return []


def describe_threads(pid):
    """Says where each thread of a family waits, since a hang on another machine leaves no other trace."""
    lines = []
    for task in (task for member in family_of(pid) for task in Path(f"/proc/{member}/task").glob("*")):
        with contextlib.suppress(OSError):
            fields = (f"{name} {status_field(task.name, name)}" for name in ("Name", "State", "SigPnd", "ShdPnd"))
            lines.append(f"{task.name}: {', '.join(fields)}, system call {(task / 'syscall').read_text()}")
    return "".join(lines)


def is_gone(pid):
    try:
        return status_field(pid, "State")[0] in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return True


def changed_code(pid, skip="\0"):
    """Returns the files whose code in the process differs from that on disk."""
    changed = []
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, permissions, offset, _, _, path = (line.split(None, 5) + [""])[:6]
            if "x" in permissions and skip not in path and os.path.isfile(path):
                start, end = (int(address, 16) for address in span.split("-"))
                with open(path, "rb") as file:
                    on_disk = os.pread(file.fileno(), end - start, int(offset, 16))
                if os.pread(memory.fileno(), len(on_disk), start) != on_disk:
                    changed.append(path)
    return changed


def as_ordinary_user(folder):
    """Returns mextop's path and the Popen arguments for a run without root's privileges."""
    if not IS_ROOT:
        return MEXTOP, {}
    folder.chmod(0o777)
    return shutil.copy(MEXTOP, folder), NOBODY


class Report(dict):
    def __init__(self, path, status, stdout, stderr):
        assert Path(path).exists(), stderr
        super().__init__(json.loads(Path(path).read_text()))
        self.status, self.stdout, self.text = status, stdout, stderr

    def only(self, kind, name, **fields):
        rows = [row for row in self[kind] if row["name"] == name and fields.items() <= row.items()]
        assert len(rows) == 1, f"{len(rows)} {kind} named {name} in\n{self.text}"
        return rows[0]

    def entry(self, name, **fields):
        return self.only("entries", name, **fields)

    def function(self, name, **fields):
        return self.only("functions", name, **fields)

    def counts(self):
        return {row["name"]: (row["calls"], row["errors"], row["open"]) for row in self["entries"]}

    def share(self, row, field="self_s"):
        return row[field] / sum(function["self_s"] for function in self["functions"])

    def numbers(self):
        return [float(word) for word in self.stdout.split()]


def run_mextop(*arguments, mextop=MEXTOP, **options):
    return subprocess.run([mextop, *map(str, arguments)], stdin=subprocess.DEVNULL, capture_output=True,
                          text=True, errors="replace", timeout=PATIENCE, **options)


def profile(folder, command, *options, **run_options):
    output = folder / "report.json"
    output.unlink(missing_ok=True)
    done = run_mextop("-o", output, *options, "--", *command, cwd=folder, **run_options)
    return Report(output, done.returncode, done.stdout, done.stderr)


def profile_octave(folder, script, *options, **run_options):
    report = profile(folder, [*OCTAVE, "--eval", script], *options, **run_options)
    assert report.status == 0, report.text
    return report


class Child:
    """This runs a process for a test, and ends it when the test is done. mextop may attach to it."""

    def __init__(self, command, folder, allow=NEEDS_ALLOW, **options):
        command = [MEXTOP, "allow", "--", *command] if allow else command
        self.process = subprocess.Popen(list(map(str, command)), cwd=folder, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, bufsize=0, **options)
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def send(self, line):
        with contextlib.suppress(BrokenPipeError):  # The next read says why the pipe broke.
            self.process.stdin.write(line.encode() + b"\n")

    def read_line(self):
        has_answered = select.select([self.process.stdout], [], [], PATIENCE)[0]
        assert has_answered, f"the host hangs:\n{describe_threads(self.pid)}"
        line = self.process.stdout.readline().decode()
        assert line, f"the host ended with status {self.process.wait()}"
        return line.strip()

    def ask(self, line):
        self.send(line)
        return self.read_line()


@contextlib.contextmanager
def first_cpu_crowded(folder):
    rival = ["taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", "while :; do :; done"]
    with Child(rival, folder), Child(rival, folder):
        yield


class Octave(Child):
    def __init__(self, folder, **options):
        super().__init__(OCTAVE, folder, **options)
        self.run("")

    def begin(self, code):
        self.send(f"answer = ''; {code}\ndisp(answer); fflush(stdout);")

    def run(self, code):
        """Returns what the code leaves in `answer`."""
        self.begin(code)
        return self.read_line()


class Launched(Child):
    """This runs `mextop -- COMMAND` for a test that acts while the host runs. It keeps a recording to wait on."""

    def __init__(self, folder, command, *options, before_mextop=(), **popen_options):
        self.output, self.recording = folder / "launched.json", folder / "launched.mextop"
        self.output.unlink(missing_ok=True)
        self.recording.unlink(missing_ok=True)
        super().__init__([*before_mextop, MEXTOP, "-o", self.output, "-o", self.recording, *options, "--", *command],
                         folder, stderr=subprocess.PIPE, start_new_session=True, **popen_options)

    def __exit__(self, *_):
        """Kills the whole process group, since the host would outlive a killed mextop."""
        if self.process.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
        super().__exit__()

    def finish(self):
        stdout, stderr = self.process.communicate(timeout=PATIENCE)
        return Report(self.output, self.process.returncode, stdout.decode(), stderr.decode())


def profile_octave_until(folder, samples, before, repeated, after, *options, before_host=(), **popen_options):
    """Repeats some code until that many samples are in scope, however low the rate falls."""
    script = f"{before}; while !exist('enough', 'file'), {repeated}; end; {after}"
    (folder / "enough").unlink(missing_ok=True)
    with Launched(folder, [*before_host, *OCTAVE, "--eval", script], *options, **popen_options) as mextop:
        wait_for_recording(mextop.recording, f"SELECT sum(samples) >= {samples} FROM samples WHERE in_scope")
        (folder / "enough").touch()
        report = mextop.finish()
    assert report.status == 0, report.text
    return report


class Attached(Child):
    """This starts `mextop -p`, and waits until it says that its probes are in place."""

    def __init__(self, folder, pid, *options, mextop=MEXTOP, **popen_options):
        self.output = folder / "attached.json"
        self.output.unlink(missing_ok=True)
        super().__init__([mextop, "-o", self.output, *options, "-p", pid], folder, stderr=subprocess.PIPE,
                         **popen_options)
        assert select.select([self.process.stderr], [], [], PATIENCE)[0], "mextop hangs"
        greeting = self.process.stderr.readline().decode()
        assert f"attached to process {pid}" in greeting, greeting

    def finish(self, stop_signal=signal.SIGINT):
        if stop_signal:
            self.process.send_signal(stop_signal)
        stdout, stderr = self.process.communicate(timeout=PATIENCE)
        return Report(self.output, self.process.returncode, stdout.decode(), stderr.decode())
