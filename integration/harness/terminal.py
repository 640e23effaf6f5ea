"""A user's terminal, of 30 rows and 100 columns."""

import os
import select
import subprocess
import termios

from harness.cluster import Cluster
from harness.waiting import PATIENCE


class Terminal:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.ours, self.theirs = os.openpty()
        termios.tcsetwinsize(self.ours, (30, 100))
        self.unread = b""

    def start(self, command: str) -> subprocess.Popen[str]:
        # A session's leader gets the first terminal that it opens.
        script = f"exec {command} <>{os.ttyname(self.theirs)} >&0 2>&0"
        return self.cluster.spawn("sh", "-c", script, env={"SHELL": "/bin/bash", "TERM": "xterm"})

    def type(self, keys: str) -> None:
        os.write(self.ours, keys.encode())

    def expect(self, text: str) -> str:
        """Reads past `text`, and returns what came before it."""
        while text.encode() not in self.unread:
            assert select.select([self.ours], [], [], PATIENCE)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.ours, 4096)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode(errors="replace")

    def close(self) -> None:
        os.close(self.ours)
        os.close(self.theirs)
