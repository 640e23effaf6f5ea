"""Looking at a node from outside."""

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


def await_pid(path: Path) -> int:
    return int(await_text(path))


def supervisors(cluster: Cluster) -> list[int]:
    listing = cluster.run("pgrep", "-f", f"allot-supervisor (serve|sweep) {cluster.directory} ", check=False)
    return [int(pid) for pid in listing.stdout.split()]
