"""The relay of streams, and the processes at their ends."""

import re
from pathlib import Path

from harness.cluster import Cluster


def children_with(parent: int, text: str) -> list[int]:
    """Those that have this text in their command line."""
    found = []
    for pid in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        try:
            if text.encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
                found.append(int(pid))
        except (FileNotFoundError, ProcessLookupError):
            continue
    return found


def relays(cluster: Cluster) -> list[int]:
    return children_with(cluster.master_pid(), "--relay")


def relay_port(cluster: Cluster) -> int:
    return int(re.findall(r"listening for streams on .*:(\d+)", (cluster.directory / "master.log").read_text())[-1])
