"""Measuring, and saying how a measurement stands to its target."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    def line(self) -> str:
        verdict = ""
        if self.at_most is not None:
            verdict = f"at most {self.at_most:,g}: {'met' if self.value <= self.at_most else 'MISSED'}"
        elif self.at_least is not None:
            verdict = f"at least {self.at_least:,g}: {'met' if self.value >= self.at_least else 'MISSED'}"
        number = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"  {self.what:<58}{number:>9} {self.unit:<8}{verdict}".rstrip()


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def milliseconds(action: Callable[[], object], times: int) -> list[float]:
    return [1000 * seconds(action) for _ in range(times)]


def percentile(samples: Sequence[float], rank: int) -> float:
    return sorted(samples)[math.ceil(len(samples) * rank / 100) - 1]


def wait_for(condition: Callable[[], object], what: str, every: float = 0.005) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(every)
