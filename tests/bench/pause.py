"""This measures how long a sample makes a busy thread stand still, as the thread itself sees it."""
import statistics
import tempfile

from benchmark import BUILD, HERE, MEXTOP, OCTAVE, build_mex, numbers_printed_by, verdict

ROUNDS = 7
SECONDS = 2
GOAL_US = 35
SAMPLERS = {
    "mextop, 500 Hz": [*MEXTOP, "--"],
    "stock libunwind-ptrace, 50 Hz": [str(BUILD / "tests" / "stock_sampler")],
}


def pauses_under(sampler: list[str], folder: str, seconds: float = SECONDS) -> list[float]:
    script = f"pause(0.5); printf('%g\\n', gaps({seconds}) / 1000)"
    return numbers_printed_by([*sampler, *OCTAVE, script], folder)


def main() -> None:
    pauses: dict[str, list[list[float]]] = {name: [] for name in SAMPLERS}
    with tempfile.TemporaryDirectory() as folder:
        build_mex(HERE / "gaps.c", folder)
        for _ in range(ROUNDS):
            for name, sampler in SAMPLERS.items():
                pauses[name].append(pauses_under(sampler, folder))

    print(f"{'pause of a sample, us':32}{'samples':>8}{'median':>9}{'p99':>9}   medians of {ROUNDS} rounds")
    medians = []
    for name, rounds in pauses.items():
        everything = sorted(pause for one in rounds for pause in one)
        by_round = [statistics.median(one) for one in rounds]
        medians.append(statistics.median(everything))
        print(f"{name:32}{len(everything):8}{medians[-1]:9.1f}{everything[len(everything) * 99 // 100]:9.1f}"
              f"   {min(by_round):.1f} to {max(by_round):.1f}")
    print(f"stock / mextop: {medians[1] / medians[0]:.0f}x. At most {GOAL_US} us: {verdict(medians[0] <= GOAL_US)}")


if __name__ == "__main__":
    main()
