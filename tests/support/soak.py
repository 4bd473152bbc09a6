"""This attaches to a restless host again and again. Usage: soak.py [ROUNDS [SEED]]"""
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from building import build_hazard
from running import MEXTOP, Attached, Child, changed_code, is_gone, status_field, tracer_of, wait_until

ROUNDS_FOR_EACH_HOST = 5  # A fresh host goes through all the set-up again.


def build_restless_host(folder):
    program = build_hazard(folder, "restless")
    for name in "counted", "transient":
        shutil.copy(folder / "callback.mex", folder / f"{name}.mex")
    return program


def check_health(host):
    answer = host.ask("")
    assert answer == "ok", answer


def wake(host):
    assert host.read_line() == "ready"
    host.send("")
    check_health(host)


def attach_and_count(folder, host):
    """Attaches, checks the count of calls and detaches. Returns how long attaching took."""
    start = time.monotonic()
    with Attached(folder, host.pid) as attached:
        took = time.monotonic() - start
        check_health(host)
        report = attached.finish()
    assert report.status == 0 and report.counts()["counted"] == (100, 0, 0), report.text
    assert tracer_of(host.pid) == 0
    return took


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def kill_some_of(view, chance):
    tracers = children_of(view.pid)[:1]
    for pid in chance.choice([[view.pid], tracers or [view.pid], tracers + [view.pid]]):
        os.kill(pid, signal.SIGKILL)
    return tracers


def kill_an_attach(folder, host, chance, set_up):
    command = [MEXTOP, "-q", "-F", chance.choice([500, 5000]), "-p", host.pid]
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
    check_health(host)


def kill_attaches(folder, rounds, seed):
    chance = random.Random(seed)
    program = build_restless_host(folder)
    set_up = 0.05
    for first in range(0, rounds, ROUNDS_FOR_EACH_HOST):
        with Child([program], folder) as host:
            wake(host)
            for _ in range(first, min(first + ROUNDS_FOR_EACH_HOST, rounds)):
                kill_an_attach(folder, host, chance, set_up)
            set_up = attach_and_count(folder, host)
            check_health(host)


def kill_launches(folder, rounds, seed):
    """The test talks to the host through the pipes that the host inherits from mextop."""
    chance = random.Random(seed)
    program = build_restless_host(folder)
    for _ in range(rounds):
        with Child([MEXTOP, "-q", "--", program], folder, stderr=subprocess.DEVNULL) as view:
            view.send("")
            tracer, = wait_until(lambda: children_of(view.pid))
            while not children_of(tracer):
                pass
            time.sleep(chance.uniform(0, 0.2) ** 2)
            kill_some_of(view, chance)
            assert view.read_line() == "ready"
            check_health(view)
            check_health(view)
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
    with Child([build_restless_host(folder)], folder) as host:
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
        kill_attaches(folder, rounds, seed)
        print(f"{rounds} attaches killed at random moments: no death, hang or wrong result")
        kill_launches(folder, rounds, seed)
        print(f"{rounds} launches killed at random moments: no death, hang or wrong result")
        print(f"{rounds} clean attaches, each with exact counts: the host grew by "
              "{} kB of address space and {} kB of memory".format(*attach_cleanly(folder, rounds)))


if __name__ == "__main__":
    main()
