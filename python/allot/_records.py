"""The objects that `--json` prints, with their keys as attributes. `vars()` gives them all, later releases' too."""

from __future__ import annotations

from types import SimpleNamespace

FINAL_STATES = ("completed", "failed", "cancelled")


class Status(SimpleNamespace):
    """A task at one moment, or the sum of an array's tasks. Times are Unix seconds."""

    id: str
    name: str
    user: str
    state: str  # pending, held, running, completed, failed or cancelled
    suspended: bool
    reason: str
    nodes: list[str]
    cpus: int
    memory_mb: int
    gpus: float
    exit_code: int | None
    signal: int | None
    submit_time: float
    start_time: float | None
    end_time: float | None
    array_index: int | None
    attempt: int
    queue: str
    tier: str
    account: str | None
    priority: int
    time_limit_s: float | None
    cpu_time_s: float | None
    peak_memory_mb: float | None
    gpu_time_s: float | None
    gpu_idle_s: float | None
    peak_gpu_memory_mb: float | None
    labels: dict[str, str]
    tasks: dict[str, int] | None = None  # of several tasks, how many are in each state

    @property
    def ended(self) -> bool:
        return self.state in FINAL_STATES


class Explanation(SimpleNamespace):
    """What `allot why` says."""

    id: str
    state: str
    summary: str
    details: list[str]
    likely_start_time: float | None
    expected_start_time: float | None
    suggestion: str | None

    def __str__(self) -> str:
        return "\n  ".join([self.summary, *self.details, *([f"Sooner: {self.suggestion}"] if self.suggestion else [])])


class Event(SimpleNamespace):
    """An entry of the cluster's log."""

    position: int
    time: float
    kind: str
    id: str | None
    name: str | None
    user: str | None
    state: str | None  # of those tasks afterwards, if it changed
    attempt: int | None
    exit_code: int | None
    nodes: list[str]
    detail: str
