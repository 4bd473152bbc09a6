"""This measures how much --check and valgrind's memcheck slow real packages down, start-up included."""
import os
import statistics
import tempfile

from benchmark import FIXTURES, MEXTOP, describe_ratios, seconds_for, verdict, workloads

ROUNDS = 7
GOAL_SLOWDOWN = 2
GOAL_LEAD = 10
# Without this option, memcheck lets a spinning OpenMP thread keep the others waiting.
MEMCHECK = ["valgrind", "--fair-sched=yes"]


def under_memcheck(command: list[str]) -> list[str]:
    if command[0] != "Rscript":
        return [*MEMCHECK, *command]
    return ["R", "-d", " ".join(MEMCHECK), "--no-echo", "-f", command[1], "--args", *command[2:]]


def main() -> None:
    os.environ["SCALE"] = "8"
    packages = {name: ["Rscript", str(FIXTURES / "check" / name)] for name in ["data_table.R", "matrix.R"]}
    with tempfile.TemporaryDirectory() as folder:
        for name, command in {**workloads(), **packages}.items():
            # An R script may keep what it compiles in the folder, so that the compiler's time hides nothing.
            command = [*command, folder] if command[0] == "Rscript" else command
            seconds_for(command, folder)
            pairs = [(seconds_for(command, folder), seconds_for([*MEXTOP, "--check", "--", *command], folder))
                     for _ in range(ROUNDS)]
            ratios = [checked / alone for alone, checked in pairs]
            theirs = seconds_for(under_memcheck(command), folder) / statistics.median(alone for alone, _ in pairs)
            ours = statistics.median(ratios)
            print(f"{name}: --check {describe_ratios(ratios)}, memcheck {theirs:.1f}x\n"
                  f"  at most {GOAL_SLOWDOWN}x: {verdict(ours <= GOAL_SLOWDOWN)}; "
                  f"{theirs / ours:.1f} times as fast as memcheck: {verdict(theirs >= GOAL_LEAD * ours)}", flush=True)


if __name__ == "__main__":
    main()
