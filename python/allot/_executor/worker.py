"""One job of an Executor, from its submission to its end."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from typing import Any, Callable

from allot._api import FOR_EVER, deadline_in, pauses
from allot._errors import Denied, Error, JobFailed, Unavailable, job_failed
from allot._executor import server
from allot._executor.link import Link, outcome
from allot._job import Job
from allot._records import FINAL_STATES, Event, Status

# A call has at least the rest of the job's time limit.
SHARE_OF_TIME_FOR_NEW_CALLS = 0.1
CANCEL_PATIENCE = 5  # seconds


class Worker:
    """One thread uses it. Others may only `tell` it things."""

    def __init__(self, job: Job, initializer: bytes | None, changed: threading.Condition) -> None:
        self.job = job
        self._initializer, self._changed = initializer, changed
        self._link: Link | None = None
        self._calls = 0
        self._takes_calls_until = math.inf
        self.has_news = False
        self._error: Error | None = None
        self._has_stopped = False

    def tell(self, news: Event | Error) -> None:
        """What has happened to its job, or why it must give up."""
        with self._changed:
            self.has_news = True
            if isinstance(news, Error):
                self._error = self._error or news
            if isinstance(news, Error) or news.kind == "requeued" or news.state in FINAL_STATES:
                self._has_stopped = True
                if self._link:  # a node that has lost its power closes no connection
                    self._link.answer.interrupt()
            self._changed.notify_all()

    def takes_calls(self) -> bool:
        is_young = self._calls == 0 or time.monotonic() < self._takes_calls_until
        return is_young and self._link is not None and not self._has_stopped

    def start(self, await_news: Callable[[float], bool]) -> bool:
        """Waits until it can make calls. False if `await_news`, which takes a timeout, says that none are left."""
        return self._connect(await_news, "ended before it took a call") is not None

    def call(self, call: bytes) -> Any:
        """Over a new connection the server gives the same answer. A new attempt of the job makes the call again."""
        self._calls += 1
        while True:
            link = self._link or self._connect(self._await_news, "ended during the call")
            assert link
            try:
                trace, pickled = link.call(self._calls, call)
            except OSError:
                self._disconnect()
            else:
                return outcome(self.job, trace, pickled)

    def _await_news(self, timeout: float) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self.has_news, None if timeout == FOR_EVER else timeout)
        return True

    def _connect(self, await_news: Callable[[float], bool], what: str) -> Link | None:
        pause, obstacle = pauses(), ""
        while True:
            with self._changed:
                if self._error:
                    raise self._error
                self.has_news = self._has_stopped = False
            status = self._status()
            if status and status.ended:
                raise self._failure(status, what, obstacle)
            if status and status.state == "running":
                try:
                    return self._open_link(status)
                except (Error, OSError) as error:  # as a rule Python is still starting, or the master is
                    self._disconnect()
                    if isinstance(error, (Denied, OtherPython)):
                        raise
                    obstacle = str(error)
            if not await_news(FOR_EVER if status and status.state != "running" else next(pause)):
                return None

    def _status(self) -> Status | None:
        """None while the cluster restarts."""
        try:
            return self.job._status(deadline_in(0))
        except Unavailable as error:
            if error.retry_after is None:
                raise
            return None

    def _open_link(self, status: Status) -> Link:
        link = Link(self.job, self._initializer)
        with self._changed:
            self._link = link
            if self._has_stopped:
                link.answer.interrupt()
        if (version := link.python_version()) != server.VERSION:
            raise OtherPython(
                f"job {self.job.id} has Python {version}, which cannot run the functions of {server.VERSION}",
                f"give the Executor python= the path of a Python {server.VERSION} on the nodes",
            )
        if self._calls == 0 and status.time_limit_s:
            self._takes_calls_until = time.monotonic() + status.time_limit_s * SHARE_OF_TIME_FOR_NEW_CALLS
        return link

    def _failure(self, status: Status, what: str, obstacle: str) -> JobFailed:
        error = job_failed(status, what)
        with contextlib.suppress(Error):
            if self._calls == 0 and (last_words := self.job.logs().strip().rpartition("\n")[2]):
                error.cause += f" ({last_words})"
        if status.exit_code == server.NOT_REACHED and self._calls == 0:
            error.cause += f"; it could not be reached: {obstacle}"
        return error

    def _disconnect(self) -> None:
        with self._changed:
            link, self._link = self._link, None
        if link:
            link.answer.close()

    def stop(self) -> None:
        """Returns once the job has ended. If it can be told to, it completes, however long its files take to fetch."""
        try:
            with contextlib.suppress(Error):
                if self._dismiss():
                    with self._changed:
                        self._changed.wait_for(lambda: self._has_stopped)
                    if self.job.status().ended:
                        return
            self.job.cancel()
            self.job.wait(CANCEL_PATIENCE)
        finally:
            self._disconnect()

    def _dismiss(self) -> bool:
        """The connection may have broken while it was idle."""
        link = None if self._has_stopped else self._link
        while link:
            try:
                link.dismiss()
            except OSError:
                self._disconnect()
                link = self._connect(lambda timeout: timeout < FOR_EVER and self._await_news(timeout), "has ended")
            else:
                return True
        return False


class OtherPython(Error):
    """Code is pickled as bytecode, which differs between Python's versions."""
