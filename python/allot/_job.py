"""One job, and what can be done with it."""

from __future__ import annotations

import codecs
import contextlib
import time
from datetime import timedelta
from typing import Iterator
from urllib.parse import quote

from allot._api import BROKEN, FOR_EVER, PATIENCE, SILENCE, Answer, Api, deadline_in, pauses, retrying
from allot._errors import Refused, Timeout, Unavailable, job_failed
from allot._events import EventStream, events
from allot._records import FINAL_STATES, Event, Explanation, Status
from allot._values import spelled


class Job:
    """A job, an array or some of its tasks. It holds only the id: every method asks the cluster."""

    def __init__(self, api: Api, job_id: str) -> None:
        self._api, self._path = api, f"/jobs/{quote(job_id, safe='')}"
        self.id = job_id

    def __str__(self) -> str:
        return self.id

    def __repr__(self) -> str:
        return f"<allot.Job {self.id}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Job) and (self._api.gateway.name, self.id) == (other._api.gateway.name, other.id)

    def __hash__(self) -> int:
        return hash(self.id)

    def task(self, index: int) -> Job:
        """The array's task with that index."""
        return Job(self._api, f"{self.id.partition('_')[0]}_{index}")

    def status(self) -> Status:
        return self._status(None)

    def _status(self, deadline: float | None) -> Status:
        return Status(**self._api.get(self._path, deadline=deadline))

    def tasks(self, state: str | None = None) -> list[Status]:
        """The status of each task, or of those in one state."""
        return [Status(**row) for row in self._api.listing("/jobs", {"job": self.id, "state": state})]

    def why(self) -> Explanation:
        return Explanation(**self._api.get(f"{self._path}/why"))

    def events(self, *, follow: bool = False) -> Iterator[Event]:
        """What has happened to it; with `follow`, until it has ended."""
        query: dict[str, object] = {"job": self.id}
        if follow:
            with contextlib.closing(EventStream(self._api, query)) as stream:
                ended = self._status(FOR_EVER).ended
                while not ended:
                    news = stream.read()
                    yield from news
                    query["after"] = news[-1].position
                    ended = self._ends_with(news, FOR_EVER) is not None
        yield from events(self._api, query, follow=False)

    def _ends_with(self, news: list[Event], deadline: float) -> Status | None:
        if any(event.state in FINAL_STATES for event in news) and (status := self._status(deadline)).ended:
            return status
        return None

    def wait(self, timeout: float | None = None, *, check: bool = False) -> Status:
        """Waits for all its tasks to end. With `check`, raises JobFailed unless they completed."""
        deadline = deadline_in(timeout)
        try:
            with contextlib.closing(EventStream(self._api, {"job": self.id, "since": "now"}, deadline)) as stream:
                status = self._status(deadline)
                while not status.ended and (news := stream.read(deadline)):
                    status = self._ends_with(news, deadline) or status
        except Unavailable as error:
            if error.retry_after is None:
                raise
            raise Timeout(f"job {self.id} was not seen to end in {timeout} s: {error.cause}", error.remedy) from None
        if not status.ended:
            raise Timeout(f"job {self.id} has not ended in {timeout} s", "wait again, ask why(), or cancel() it")
        if check and status.state != "completed":
            raise job_failed(status, "did not complete")
        return status

    def logs(self, stream: str = "stdout") -> str:
        """What it has written so far. Bytes that are not UTF-8 are replaced."""
        return "".join(self._text(stream, follow=False))

    def follow(self, stream: str = "stdout") -> Iterator[str]:
        """Each line that it writes, with its line end, from the first until it has ended."""
        unfinished: list[str] = []
        for text in self._text(stream, follow=True):
            *lines, rest = text.split("\n")
            for line in lines:
                yield "".join([*unfinished, line, "\n"])
                unfinished.clear()
            unfinished.append(rest)
        if last := "".join(unfinished):
            yield last

    def _text(self, stream: str, follow: bool) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        offset, deadline = 0, FOR_EVER if follow else deadline_in(PATIENCE)

        def go_on() -> Answer:
            query = {"stream": stream, "offset": offset, "follow": follow}
            return self._api.open("GET", f"{self._path}/logs", query, timeout=None if follow else SILENCE)

        for pause in pauses():
            with contextlib.closing(retrying(go_on, deadline)) as answer, contextlib.suppress(*BROKEN):
                while received := answer.response.read1(1 << 16):
                    offset, deadline = offset + len(received), max(deadline, deadline_in(PATIENCE))
                    yield decoder.decode(received)
                yield decoder.decode(b"", final=True)
                return
            if time.monotonic() > deadline:
                raise Unavailable(f"the output of job {self.id} breaks off", f"try `allot logs {self.id}`")
            time.sleep(pause)

    def cancel(self, *, force: bool = False) -> None:
        """It may take a moment to stop: wait() tells. A job that has already ended is left as it is."""
        try:
            retrying(lambda: self._api.call("DELETE", self._path, {"force": force}))
        except Refused:
            if not self.status().ended:
                raise

    def hold(self) -> None:
        retrying(lambda: self._change("hold"))

    def release(self) -> None:
        retrying(lambda: self._change("release"))

    # The rest would act twice if they were repeated, so they are sent once.

    def signal(self, signal: str | int) -> None:
        self._api.call("DELETE", self._path, {"signal": int(signal) if isinstance(signal, int) else signal})

    def requeue(self) -> None:
        self._change("requeue")

    def suspend(self) -> None:
        self._change("suspend")

    def resume(self) -> None:
        """As `allot continue`."""
        self._change("continue")

    def extend(self, by: str | timedelta) -> None:
        self._change("extend", by=spelled(by))

    def _change(self, action: str, **body: object) -> None:
        self._api.call("POST", f"{self._path}/{action}", body=body)
