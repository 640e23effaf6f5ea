"""For third-party programs that listen on every interface and look node names up."""

import contextlib
import ctypes
import os
import subprocess
from collections.abc import Iterator

import pytest

from harness.users import require_root

CLONE_NEWNET = 0x40000000


@contextlib.contextmanager
def private_network() -> Iterator[None]:
    """What this thread starts meanwhile has a network of its own, with only loopback."""
    require_root("for a network namespace")
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as usual:
        if libc.unshare(CLONE_NEWNET) != 0:
            pytest.skip(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(usual.fileno(), CLONE_NEWNET) == 0
