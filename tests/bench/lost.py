"""This measures the time that a busy thread loses to mextop and to perf, as the thread itself sees it."""
import os
import statistics
import tempfile

from benchmark import HERE, MEXTOP, OCTAVE, build_mex, numbers_printed_by, verdict

ONE_CORE = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
ANY_CORE: list[str] = []
PERF = ["perf", "record", "--quiet", "-F", "500", "--call-graph", "dwarf", "-o", "perf.data", "--"]
AT_500_HZ = {"mextop": [*MEXTOP, "-F", "500", "--"], "perf": PERF}
if "OTHER_MEXTOP" in os.environ:
    AT_500_HZ["other"] = [os.environ["OTHER_MEXTOP"], *MEXTOP[1:], "-F", "500", "--"]
# Each case has a number of idle threads. The script stack is read once for a long call, and in short calls each time.
WORK = {"": (0, "lost(2)"), ", 200 idle threads": (200, "lost(2)"), ", system calls": (0, "lost(2, 1)"),
        ", calls of 1 ms": (0, "mean(arrayfun(@lost, repmat(0.001, 1, 2000)))")}


def compare(what: str, place: list[str], script: str, tools: dict[str, list[str]], rounds: int,
            folder: str) -> dict[str, float]:
    """The machine takes time from a thread too, so each round starts with a run by itself, which is subtracted."""
    def lost_under(tool: list[str]) -> float:
        return numbers_printed_by([*place, *tool, *OCTAVE, script], folder)[0]

    losses: dict[str, list[float]] = {name: [] for name in tools}
    for _ in range(rounds):
        alone = lost_under([])
        for name, tool in tools.items():
            losses[name].append(lost_under(tool) - alone)
    figures = [f"{name:>7} {statistics.median(values):5.2f} ({min(values):5.2f} to {max(values):5.2f})"
               for name, values in losses.items()]
    print(f"{what:44}{''.join(figures)}", end="")
    return {name: statistics.median(values) for name, values in losses.items()}


def main() -> None:
    print("Percentage of its time that a busy thread loses: median and range")
    with tempfile.TemporaryDirectory() as folder:
        build_mex(HERE / "lost.c", folder)
        build_mex(HERE / "crowd.c", folder, "-fopenmp")
        for where, place, goal in ("a core to spare", ANY_CORE, 2), ("one core", ONE_CORE, 3):
            for what, (idle, work) in WORK.items():
                script = f"crowd('idle', {idle}); lost(0.7); disp({work})"
                lost = compare(f"500 Hz, {where}{what}", place, script, AT_500_HZ, 5, folder)
                print(f"  at most {goal}: {verdict(lost['mextop'] <= goal)}", flush=True)
        for where, place in ("a core to spare", ANY_CORE), ("one core", ONE_CORE):
            lost = compare(f"a minute with no -F, {where}", place, "disp(lost(60))",
                           {"mextop": [*MEXTOP, "--"], "perf": PERF}, 3, folder)
            print(f"  less than perf: {verdict(lost['mextop'] < lost['perf'])}", flush=True)


if __name__ == "__main__":
    main()
