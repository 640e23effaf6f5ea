"""Following the cluster's log."""

from __future__ import annotations

import contextlib
import json
import time
from typing import Iterator, Mapping

from allot._api import BROKEN, FOR_EVER, SILENCE, Answer, Api, pauses, retrying, timeout_for
from allot._records import Event


class EventStream:
    """Has every event from the moment that it is made, once, whatever restarts."""

    def __init__(self, api: Api, query: Mapping[str, object], deadline: float | None = None) -> None:
        self._api, self._query = api, {**query, "follow": True}
        self._interrupted = False
        self._answer: Answer | None = None
        retrying(lambda: self._connect(deadline), deadline)

    def _connect(self, deadline: float | None) -> None:
        if not self._interrupted:
            self._answer = self._api.open("GET", "/events", self._query, timeout=timeout_for(deadline))
            self._query.update(since=None, after=self._answer.response.headers["Allot-Position"])
            self._unfinished_line = b""

    def __iter__(self) -> Iterator[Event]:
        with contextlib.closing(self):
            while events := self.read():
                yield from events

    def read(self, deadline: float = FOR_EVER) -> list[Event]:
        """Waits for the next events. There are none only at the deadline, or once it is interrupted."""
        pause = pauses()
        while not self._interrupted and (left := deadline - time.monotonic()) > 0:
            if not self._answer:
                time.sleep(min(next(pause), left))
                retrying(lambda: self._connect(deadline), deadline)
            elif events := self._receive(self._answer, min(left, SILENCE)):
                self._query["after"] = events[-1].position
                return events
        return []

    def _receive(self, answer: Answer, timeout: float) -> list[Event]:
        received = b""
        with contextlib.suppress(*BROKEN):
            answer.socket.settimeout(timeout)
            received = answer.response.read1(1 << 16)
        if not received:
            self.close()
        *lines, self._unfinished_line = (self._unfinished_line + received).split(b"\n")
        return [Event(**json.loads(line)) for line in lines if line.strip()]

    def interrupt(self) -> None:
        """From another thread."""
        self._interrupted = True
        if answer := self._answer:
            answer.interrupt()

    def close(self) -> None:
        if self._answer:
            self._answer.close()
            self._answer = None


def events(api: Api, query: Mapping[str, object], follow: bool) -> Iterator[Event]:
    return iter(EventStream(api, query)) if follow else (Event(**row) for row in api.listing("/events", query))
