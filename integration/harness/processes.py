"""Processes that a test started, directly or through the daemons."""

from pathlib import Path


def is_alive(pid: int) -> bool:
    """A zombie is dead, once its last thread has gone and so released its files."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return False
    state, threads = fields[0], int(fields[17])
    return state not in b"ZX" or threads > 1
