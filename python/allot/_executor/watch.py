"""Keeps an Executor told of its jobs, over one stream of events."""

from __future__ import annotations

import threading
from typing import Callable

from allot._api import Api
from allot._errors import Error
from allot._events import EventStream
from allot._executor.guard import Guard
from allot._job import Job
from allot._records import Event


class Watch:
    """It has a thread and a Guard only while somebody is inside its `with`."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._lock = threading.Lock()
        self._users = 0
        self._listeners: dict[str, Callable[[Event | Error], None]] = {}
        self._stream: EventStream | None = None
        self._guard: Guard | None = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._stream:
                self._stream = EventStream(self._api, {"user": self._api.get("/me")["user"], "since": "now"})
                threading.Thread(target=self._follow, args=[self._stream], name="allot-events", daemon=True).start()
            self._guard = self._guard or Guard(self._api)
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                if self._stream:
                    self._stream.interrupt()
                if self._guard:
                    self._guard.close()
                self._stream = self._guard = None

    def add(self, job: Job, listener: Callable[[Event | Error], None]) -> None:
        """From now on the listener gets each change of state of the job, or the error that has ended the stream."""
        with self._lock:
            assert self._guard
            self._guard.add(job)
            self._listeners[job.id] = listener
            if not self._stream:
                listener(self._error)

    def remove(self, job: Job) -> None:
        with self._lock:
            assert self._guard
            self._guard.remove(job)
            del self._listeners[job.id]

    def _follow(self, stream: EventStream) -> None:
        try:
            for event in stream:
                if event.id and event.state and (listener := self._listeners.get(event.id)):
                    listener(event)
        except Error as error:
            with self._lock:
                if stream is self._stream:
                    self._stream, self._error = None, error
                    for listener in self._listeners.values():
                        listener(error)
