"""What can go wrong."""

from __future__ import annotations

from allot._records import Status


class Error(Exception):
    """`cause` says what went wrong, and `remedy`, which may be empty, what to do about it."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}" if self.remedy else self.cause


class Invalid(Error, ValueError):
    """An option or its value cannot be understood."""


class Refused(Error):
    """The cluster will not do it, as for a job that no node could run."""


class Denied(Error):
    """The token is not good, or its user may not do this."""


class NotFound(Error, LookupError):
    """There is no such job."""


class Unavailable(Error):
    """The cluster cannot be reached."""

    retry_after: float | None = None  # seconds; None if waiting will not help


class Timeout(Error, TimeoutError):
    """The caller's `timeout` has passed. The job goes on."""


class JobFailed(Error):
    """A job ended without doing its work."""

    status: Status


def job_failed(status: Status, what: str) -> JobFailed:
    reason = status.reason or (f"exited with code {status.exit_code}" if status.exit_code is not None else status.state)
    error = JobFailed(f"job {status.id} {what}: {reason}", f"see `allot status {status.id}` and its logs")
    error.status = status
    return error
