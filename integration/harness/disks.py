"""Disks that are small enough to fill."""

import contextlib
import errno
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.users import require_root


@contextlib.contextmanager
def small_disk(folder: Path, megabytes: int) -> Iterator[Path]:
    require_root("to mount a small disk")
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=755", "allot-test", str(folder)]
    if subprocess.run(mount).returncode != 0:
        pytest.skip("this host does not let root mount a tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextlib.contextmanager
def disk_filled(folder: Path) -> Iterator[None]:
    """Whatever is freed meanwhile is taken too, as by a program that goes on writing."""
    filler, over = folder / "filler", threading.Event()

    def fill() -> None:
        with filler.open("ab", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1 << 16))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def keep_full() -> None:
        while not over.wait(1.5):
            fill()

    fill()
    (thread := threading.Thread(target=keep_full)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()
        filler.unlink()
