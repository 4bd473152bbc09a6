"""This measures what counting adds to a call, compared with uftrace, and to an Octave loop of trivial calls."""
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmark import FIXTURES, HERE, MEXTOP, OCTAVE, build_mex, numbers_printed_by, verdict

ROUNDS = 11
GOAL_NS = 60
LOOP_ROUNDS = 61
LOOP_CALLS = 300000
SLICES = 30
GOAL_SLOWDOWN = 1.05
TOOLS: dict[str, tuple[list[str], int]] = {
    "nothing": ([], 5000000),
    "mextop": ([*MEXTOP, "-o", "report.json", "--"], 5000000),
    "mextop --probes trap": ([*MEXTOP, "-o", "report.json", "--probes", "trap", "--"], 5000),
    "uftrace record -P": (["uftrace", "record", "--no-libcall", "-P", "mexFunction@libcallback.so"], 1000000),
}


def counted_by_mextop(folder: str) -> int:
    return int(json.loads(Path(folder, "report.json").read_text())["entries"][0]["calls"])


def counted_by_uftrace(folder: str) -> int:
    table = subprocess.check_output(["uftrace", "report", "--no-pager", "-f", "call"], cwd=folder, text=True)
    return sum(int(line.split()[0]) for line in table.splitlines() if "mexFunction" in line)


def build_call_loop(folder: str) -> None:
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", FIXTURES / "mex" / "callback.c", "-o", "libcallback.so"],
                   cwd=folder, check=True)
    subprocess.run(["gcc", "-O2", f"-I{FIXTURES}", HERE / "call_loop.c", "-o", "call_loop", "-L.", "-lcallback",
                    f"-Wl,-rpath,{folder}"], cwd=folder, check=True)


def cost_of_a_call(folder: str) -> None:
    build_call_loop(folder)
    times: dict[str, list[float]] = {name: [] for name in TOOLS}
    for _ in range(ROUNDS):
        for name, (tool, calls) in TOOLS.items():
            times[name] += numbers_printed_by([*tool, "./call_loop", str(calls)], folder)
            if tool:
                counted = counted_by_uftrace(folder) if "uftrace" in name else counted_by_mextop(folder)
                assert counted == calls + 1, f"{name} counted {counted} of {calls + 1} calls"

    plain = statistics.median(times.pop("nothing"))
    added = {name: statistics.median(values) - plain for name, values in times.items()}
    print(f"{'added to a call, ns':24}{'median':>9}   range of {ROUNDS} rounds")
    for name, values in times.items():
        print(f"{name:24}{added[name]:9.1f}   {min(values) - plain:.1f} to {max(values) - plain:.1f}")
    ratio = added["mextop"] / added["uftrace record -P"]
    print(f"At most {GOAL_NS} ns: {verdict(added['mextop'] <= GOAL_NS)}. "
          f"mextop / uftrace: {ratio:.2f}; at most half: {verdict(ratio <= 0.5)}")


def time_one_pair(folder: str, options: list[str]) -> tuple[float, float]:
    """Two interpreters take turns at slices of the loop, so that a drifting machine slows both alike."""
    script = (f"x = 0; for slice = 1:{SLICES}, fread(stdin, 1); tic; for i = 1:{LOOP_CALLS // SLICES}, "
              "x = trivial(x); end; disp(toc); fflush(stdout); end")
    tools: list[list[str]] = [[], [*MEXTOP, *options, "-o", "report.json", "--"]]
    hosts = [subprocess.Popen([*tool, *OCTAVE, script], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              bufsize=0) for tool in tools]
    time.sleep(0.5)  # This lets both hosts finish starting up.
    totals = [0.0, 0.0]
    for _ in range(SLICES):
        for side, host in enumerate(hosts):
            assert host.stdin and host.stdout
            host.stdin.write(b"x")
            totals[side] += float(host.stdout.readline())
    for host in hosts:
        host.communicate()
    assert counted_by_mextop(folder) == LOOP_CALLS
    return totals[0], totals[1]


def slowdown_of_a_loop(folder: str, options: list[str]) -> None:
    build_mex(FIXTURES / "mex" / "trivial.c", folder)
    pairs = [time_one_pair(folder, options) for _ in range(LOOP_ROUNDS)]
    low, middle, high = statistics.quantiles([profiled / plain for plain, profiled in pairs])
    print(f"{LOOP_CALLS} trivial calls from Octave, all counted: {statistics.median(pair[0] for pair in pairs):.2f} s "
          f"plain; {middle:.3f}x with {' '.join(['mextop', *options])} "
          f"(median of {LOOP_ROUNDS} pairs; quartiles {low:.3f} and {high:.3f}). "
          f"At most {GOAL_SLOWDOWN}x: {verdict(middle <= GOAL_SLOWDOWN)}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        cost_of_a_call(folder)
        slowdown_of_a_loop(folder, [])
        slowdown_of_a_loop(folder, ["--callers"])


if __name__ == "__main__":
    main()
