"""This attaches to restless hosts again and again. Usage: soak.py [ROUNDS [SEED]]"""
import collections
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from building import FIXTURES, build_hazard, build_mex, marked_line
from running import (MEXTOP, OCTAVE, Attached, Child, changed_code, children_of, is_gone, status_field, tracer_of,
                     wait_until)

ROUNDS_FOR_EACH_HOST = 5  # A fresh host goes through all the set-up again.
OPTIONS = [[], ["--heap"], ["--callers"], ["--heap", "--callers"]]


class Restless(Child):
    """This is the host of fixtures/hazards/restless.c."""
    wakers = 0

    @staticmethod
    def build(folder):
        build_hazard(folder, "restless")
        build_mex(folder, "allocating.c", name="counted")
        shutil.copy(folder / "callback.mex", folder / "transient.mex")

    def __init__(self, folder, *before, **options):
        super().__init__([*before, folder / "restless", self.wakers], folder, **options)
        self.send("")

    def check_health(self):
        answer = self.ask("")
        assert answer == "ok", answer

    def check_callers(self, entry):
        assert entry["callers"] == []


class Waking(Restless):
    wakers = 200


class RestlessOctave(Child):
    script = "../hazards/restless_octave.m"

    @staticmethod
    def build(folder):
        for source in "trivial.c", "fails.c", "../heap/churns.c":
            build_mex(folder, source)
        shutil.copy(folder / "churns.mex", folder / "counted.mex")

    def __init__(self, folder):
        super().__init__([*OCTAVE, (FIXTURES / "mex" / self.script).resolve()], folder)
        self.folder = folder

    def check_health(self):
        (self.folder / "ask").touch()
        answer = self.read_line()
        assert answer == "ok", answer

    def check_callers(self, entry):
        assert {row["line"] for row in entry["callers"]} <= {marked_line(self.script, "counted")}


HOSTS = [Restless, Waking, RestlessOctave]


def wake(host):
    assert host.read_line() == "ready"
    host.check_health()


def attach_and_count(folder, host, options=()):
    """Attaches, checks the counts and detaches. Returns how long attaching took."""
    start = time.monotonic()
    with Attached(folder, host.pid, *options) as attached:
        took = time.monotonic() - start
        host.check_health()
        report = attached.finish()
    assert report.status == 0 and report.counts()["counted"] == (100, 0, 0), report.text
    if "--heap" in options:
        sites = [site for site in report["heap"]["sites"] if site["module"] == "counted.mex"]
        assert [(site["allocations"], site["live_allocations"]) for site in sites] == [(100, 0)], report.text
    host.check_callers(report.entry("counted"))
    assert tracer_of(host.pid) == 0
    return took


def tracers_of(view):
    """The tracer is the only child whose end is signalled, and so the only one that a plain wait sees."""
    def is_tracer(pid):
        try:
            return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[35]) == signal.SIGCHLD
        except (FileNotFoundError, ProcessLookupError):
            return False
    return list(filter(is_tracer, children_of(view.pid)))[:1]


def kill_some_of(view, chance):
    tracers = tracers_of(view)
    for pid in chance.choice([[view.pid], tracers or [view.pid], tracers + [view.pid]]):
        os.kill(pid, signal.SIGKILL)
    return tracers


def kill_an_attach(folder, host, chance, set_up, options):
    command = [MEXTOP, "-q", "-F", chance.choice([500, 5000]), *options, "-p", host.pid]
    with Child(command, folder, stderr=subprocess.DEVNULL) as view:
        # Half of the kills fall in the few milliseconds in which the host is being patched.
        if chance.random() < 0.5:
            while status_field(host.pid, "TracerPid") == "0":
                assert view.process.poll() is None
            time.sleep(chance.uniform(0, 0.1) ** 2)
        else:
            time.sleep(chance.uniform(0, 2 * set_up))
        tracers = kill_some_of(view, chance)
        view.process.communicate()
    wait_until(lambda: all(map(is_gone, tracers)) and status_field(host.pid, "TracerPid") == "0")
    host.check_health()


def attach_at_random(folder, kind, rounds, seed):
    """Half of the attaches are killed, and the others are checked. Returns how many there were of each sort."""
    chance = random.Random(seed)
    kind.build(folder)
    set_up, sorts = 0.05, collections.Counter()
    for first in range(0, rounds, ROUNDS_FOR_EACH_HOST):
        with kind(folder) as host:
            wake(host)
            last = min(first + ROUNDS_FOR_EACH_HOST, rounds) - 1
            for number in range(first, last + 1):
                options = chance.choice(OPTIONS)
                is_killed = number != last and chance.random() < 5 / 8
                if is_killed:
                    kill_an_attach(folder, host, chance, set_up, options)
                else:
                    set_up = attach_and_count(folder, host, options)
                sorts.update(["killed"] * is_killed + options)
            host.check_health()
    return sorts


def kill_launches(folder, rounds, seed):
    """The test talks to the host through the pipes that the host inherits from mextop."""
    chance = random.Random(seed)
    Restless.build(folder)
    for _ in range(rounds):
        mextop = [MEXTOP, "-q", *chance.choice(OPTIONS), "--"]
        with chance.choice([Restless, Waking])(folder, *mextop, stderr=subprocess.DEVNULL) as view:
            tracer, = wait_until(lambda: tracers_of(view))
            while not children_of(tracer):
                pass
            time.sleep(chance.uniform(0, 0.2) ** 2)
            kill_some_of(view, chance)
            wake(view)
            view.check_health()
            view.process.stdin.close()
            assert view.process.stdout.read() == b""


def footprint(host):
    """Returns the least of a few readings, since the host loads and unloads all the time."""
    readings = []
    for _ in range(20):
        readings.append((int(status_field(host.pid, "VmSize").split()[0]),
                         int(status_field(host.pid, "RssAnon").split()[0]),
                         len(os.listdir(f"/proc/{host.pid}/fd"))))
        host.ask("")
    return [min(column) for column in zip(*readings)]


def attach_cleanly(folder, rounds):
    Restless.build(folder)
    with Restless(folder) as host:
        wake(host)
        for _ in range(3):
            attach_and_count(folder, host)
        size, resident, descriptors = footprint(host)
        for _ in range(rounds):
            attach_and_count(folder, host)
        size_now, resident_now, descriptors_now = footprint(host)
        assert size_now <= size and descriptors_now == descriptors
        # Modules that come back at other addresses may touch a further page or two of slots.
        assert resident_now <= resident + 32
        assert changed_code(host.pid, skip="transient") == []
        return size_now - size, resident_now - resident


def main():
    rounds, seed = (list(map(int, sys.argv[1:])) + [500, 1][len(sys.argv) - 1:])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, kind in enumerate(HOSTS):
            share = len(range(number, rounds, len(HOSTS)))
            sorts = attach_at_random(folder, kind, share, seed)
            print(f"{kind.__name__}: {share} attaches ({sorts['killed']} killed, {sorts['--heap']} with --heap, "
                  f"{sorts['--callers']} with --callers): no death, hang or wrong result", flush=True)
        others = max(rounds // 10, 1)
        kill_launches(folder, others, seed)
        print(f"{others} launches killed at random moments: no death, hang or wrong result", flush=True)
        print(f"{others} clean attaches to one host, each with exact counts: it grew by "
              "{} kB of address space and {} kB of memory".format(*attach_cleanly(folder, others)))


if __name__ == "__main__":
    main()
