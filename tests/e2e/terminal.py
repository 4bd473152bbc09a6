"""A tmux of the test's own, with a shell in it."""
import os
import re
import shlex
import subprocess

from running import MEXTOP, wait_until


class Terminal:
    def __init__(self, folder, columns=100, rows=30):
        self.socket = folder / "tmux"
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", columns, "-y", rows, "-c", folder,
                  "env PS1='shell> ' HISTFILE= bash --norc")
        self.wait_for("shell>")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")

    def tmux(self, *arguments):
        return subprocess.check_output(["tmux", "-S", self.socket, *map(str, arguments)], text=True,
                                       env={**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"})

    def press(self, *keys):
        self.tmux("send-keys", *keys)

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
