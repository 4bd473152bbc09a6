"""This measures what mextop takes from a host and from the machine, directly rather than by timing whole runs."""
import os
import pty
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmark import (FIXTURES, HERE, MEXTOP, OCTAVE, build_crowd, build_mex, family_of, megabytes,
                       numbers_printed_by, own_processes, status_of, verdict, workloads)

ROUNDS = 7
LAUNCH = [*MEXTOP, "--"]


def show(what: str, values: list[float], unit: str, goal: float) -> None:
    middle = statistics.median(values)
    print(f"{what:52}{middle:7.2f} {unit:3}({min(values):.2f} to {max(values):.2f}); at most {goal}: "
          f"{verdict(middle <= goal)}", flush=True)


def start(command: list[str], folder: str) -> "subprocess.Popen[bytes]":
    """Starts the command, and returns once it has printed a line."""
    process = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout and process.stdout.readline()
    return process


def cpu_seconds(pids: list[int]) -> float:
    return sum(int(path.read_text().split()[0]) for pid in pids
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def measure_own_cpu(what: str, work: str, goal: float, folder: str) -> list[float]:
    """Returns how often the host gave up its CPU, in each round."""
    shares, switches = [], []
    for _ in range(3):
        process = start([*LAUNCH, *OCTAVE, f"crowd('work', 1); disp(1); fflush(stdout); {work}"], folder)
        time.sleep(1)
        own, host = own_processes(process.pid), family_of(process.pid)[-1]
        before, stops, begin = cpu_seconds(own), int(status_of(host)["voluntary_ctxt_switches"]), time.perf_counter()
        time.sleep(2)
        shares.append(100 * (cpu_seconds(own) - before) / (time.perf_counter() - begin))
        switches.append(float(int(status_of(host)["voluntary_ctxt_switches"]) - stops))
        os.kill(host, 9)
        process.communicate()
    show(f"mextop's share of a core, for {what}", shares, "%", goal)
    return switches


def time_to_first_line(command: list[str], folder: str) -> float:
    begin = time.perf_counter()
    process = start(command, folder)
    elapsed = time.perf_counter() - begin
    process.communicate()
    return 1000 * elapsed


def time_to_first_screen(host: int) -> float:
    terminal, its_side = pty.openpty()
    begin, screen = time.perf_counter(), b""
    view = subprocess.Popen([MEXTOP[0], "-q", "-p", str(host)], stdin=its_side, stdout=its_side,
                            env={**os.environ, "TERM": "xterm", "LINES": "40", "COLUMNS": "120"})
    while b"crowd" not in screen.partition(b"CALLS")[2]:
        screen += os.read(terminal, 65536)
    elapsed = time.perf_counter() - begin
    os.write(terminal, b"q")
    view.wait()
    os.close(terminal)
    os.close(its_side)
    return 1000 * elapsed


def measure_starts(folder: str) -> None:
    octave = [*OCTAVE, "disp(1)"]
    show("added to Octave's start-up",
         [time_to_first_line([*LAUNCH, *octave], folder) - time_to_first_line(octave, folder) for _ in range(21)],
         "ms", 100)
    host = start([*OCTAVE, "crowd('libraries', 800); disp(1); fflush(stdout); while 1, crowd('work', 1e6); end"],
                 folder)
    show("attach to a screen with calls, with 800 libraries", [time_to_first_screen(host.pid) for _ in range(ROUNDS)],
         "ms", 300)
    host.kill()
    host.wait()


def peak_megabytes(command: list[str], folder: str) -> float:
    """Returns the sum of the peaks of mextop's processes, so pages that they share count more than once."""
    process = subprocess.Popen([*MEXTOP, "-o", "run.mextop", "--", *command], cwd=folder, stdout=subprocess.DEVNULL)
    peaks: dict[int, float] = {}
    while process.poll() is None:
        for pid in own_processes(process.pid):
            peaks[pid] = max(peaks.get(pid, 0), megabytes(pid, "VmHWM"))
        time.sleep(0.02)
    return sum(peaks.values())


def measure_memory(folder: str) -> None:
    cases = {"800 libraries": [*OCTAVE, "crowd('libraries', 800); crowd('work', 1e9)"], **workloads()}
    for name, command in cases.items():
        show(f"mextop's peak memory on {name}", [peak_megabytes(command, folder) for _ in range(ROUNDS)], "MB", 64)


def measure_huge_module(folder: str) -> None:
    types = "".join(f"struct type_{i} {{ long first_{i}, second_{i}, third_{i}; }};\n" for i in range(20000))
    Path(folder, "types.c").write_text(types)
    subprocess.run(["gcc", "-c", "-g", "-fno-eliminate-unused-debug-types", "types.c"], cwd=folder, check=True)
    build_mex(HERE / "gaps.c", folder, "-o", "huge.mex", *["types.o"] * 100)
    script = "crowd('work', 1); pause(0.3); tic; huge(0); t = toc; printf('%g %g', 1000 * t, max([0; huge(2)]) / 1e6)"
    pairs = [(numbers_printed_by([*OCTAVE, script], folder), numbers_printed_by([*LAUNCH, *OCTAVE, script], folder))
             for _ in range(ROUNDS)]
    size = Path(folder, "huge.mex").stat().st_size / 1e6
    show(f"added to loading a module of {size:.0f} MB", [ours[0] - plain[0] for plain, ours in pairs], "ms", 20)
    show("longest pause while its DWARF is read", [ours[1] for _, ours in pairs], "ms", 20)


def measure_many_files(folder: str) -> None:
    compiler = ["gcc", "-O2", "-g", "-D_GNU_SOURCE", f"-I{FIXTURES}"]
    subprocess.run([*compiler, FIXTURES / "hazards" / "many_files.c", "-o", "many_files"], cwd=folder, check=True)
    subprocess.run([*compiler, "-shared", "-fPIC", FIXTURES / "mex" / "callback.c", "-o", "one.mex"], cwd=folder,
                   check=True)
    for number in range(3000):
        shutil.copy(Path(folder, "one.mex"), Path(folder, f"f{number}.mex"))
    for count in 300, 3000:
        host = ["./many_files", str(count), "0"]
        show(f"added to loading and calling {count} MEX files",
             [(time_to_first_line([*LAUNCH, *host], folder) - time_to_first_line(host, folder)) / 1000
              for _ in range(ROUNDS)], "s", count / 1000)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        build_crowd(folder)
        build_mex(HERE / "gaps.c", folder)
        show("stops of an idle host in 2 s", measure_own_cpu("an idle host", "fread(stdin, 1)", 10, folder), "", 0)
        measure_own_cpu("one busy thread", "crowd('work', 1e12)", 10, folder)
        measure_own_cpu("64 busy threads", "crowd('busy', 1e12)", 50, folder)
        measure_starts(folder)
        measure_memory(folder)
        measure_huge_module(folder)
        measure_many_files(folder)


if __name__ == "__main__":
    main()
