"""This gives a test its own tmux server, with a shell in it."""
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from running import MEXTOP, PATIENCE, wait_until

REAPER = [sys.executable, Path(__file__).with_name("reaper.py")]


class Terminal:
    def __init__(self, folder, columns=100, rows=30):
        self.command = ["tmux", "-S", folder / "tmux"]
        self.environment = {**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        start = ["-f", "/dev/null", "new-session", "-d", "-x", str(columns), "-y", str(rows), "-c", folder,
                 "env PS1='shell> ' HISTFILE= bash --norc"]
        self.reaper = subprocess.Popen([*REAPER, *self.command, *start], stdout=subprocess.PIPE, env=self.environment)
        with self.reaper.stdout as status:
            assert int(status.readline()) == 0
        self.wait_for("shell>")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """Waits for all that the shell started, since a host may write into the test's folder after the hangup."""
        self.tmux("kill-server")
        self.reaper.wait(PATIENCE)

    def tmux(self, *arguments):
        return subprocess.check_output([*self.command, *map(str, arguments)], text=True, env=self.environment)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def send_bytes(self, text):
        self.tmux("send-keys", "-H", *text.encode().hex(" ").split())

    def type(self, line):
        self.tmux("send-keys", "-l", line + "\r")

    def start_mextop(self, *arguments, prefix=""):
        self.type(f'{prefix}{shlex.join([MEXTOP, *map(str, arguments)])}; echo "status=$?"')

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def history(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-")

    def wait_for(self, pattern):
        return wait_until(lambda: re.search(pattern, self.screen(), re.M), lambda: f"{pattern} in\n{self.screen()}")

    def wait_for_status(self):
        return int(self.wait_for(r"status=(\d+)")[1])

    def wait_until_gone(self, pattern):
        wait_until(lambda: not re.search(pattern, self.screen(), re.M), lambda: f"no {pattern} in\n{self.screen()}")

    def wait_for_selection(self, pattern):
        """The selected row is the one in reverse video between the breadcrumb and the key bar."""
        def rows():
            lines = self.tmux("capture-pane", "-p", "-e").splitlines()[3:-1]
            reversed_rows = [line for line in lines if re.search(r"\x1b\[(\d+;)*7m", line)]
            return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(reversed_rows))
        wait_until(lambda: re.search(pattern, rows()), lambda: f"{pattern} to be selected in\n{self.screen()}")

    def click(self, pattern, button=0):
        found = self.wait_for(pattern)
        above = found.string[:found.start()].split("\n")
        place = f"{button};{len(above[-1]) + 1};{len(above)}"
        self.tmux("send-keys", "-l", f"\x1b[<{place}M\x1b[<{place}m")

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def expect_restored(self):
        modes = self.tmux("display", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag} #{keypad_flag}")
        assert modes.split() == ["0", "0", "1", "0"]
        self.type("stty -a | grep -o ' icanon.* echo '")
        self.wait_for("^ icanon")
