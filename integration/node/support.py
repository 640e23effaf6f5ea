"""Looking at a node from outside."""

import socket
from pathlib import Path

from harness import Cluster, wait_until

ONE_NODE = """
[[nodes]]
names = "n1"
hardware = { cpus = 4, memory = "8G" }
"""


def await_text(path: Path) -> str:
    """The contents of a file, once they end in a newline."""
    return wait_until(lambda: text if path.exists() and (text := path.read_text()).endswith("\n") else None, str(path))


def on_loopback() -> list[str]:
    """Options for `allot token` that open a free port of this host alone."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return ["--listen", f"127.0.0.1:{probe.getsockname()[1]}", "--host", "127.0.0.1"]


def await_pid(path: Path) -> int:
    return int(await_text(path))


def supervisors(cluster: Cluster) -> list[int]:
    listing = cluster.run("pgrep", "-f", f"allot-supervisor (serve|sweep) {cluster.directory} ", check=False)
    return [int(pid) for pid in listing.stdout.split()]
