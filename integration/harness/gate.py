"""Keeps jobs running for as long as a test wants, without their using any cpu."""

import fcntl
from pathlib import Path


class Gate:
    def __init__(self, path: Path) -> None:
        self._file = path.open("w")
        path.chmod(0o644)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self.wait = f"flock --shared {path} true"  # a shell command that ends once the gate is open

    def open(self) -> None:
        self._file.close()
