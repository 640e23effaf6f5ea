"""Waiting on a condition, never for a fixed time."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Seconds. Only a failing test waits this long, so it can be generous.
PATIENCE = float(os.environ.get("ALLOT_TEST_PATIENCE", "120"))


def wait_until(condition: Callable[[], T | None], what: str = "a condition", timeout: float = PATIENCE) -> T:
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:.0f} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return value
