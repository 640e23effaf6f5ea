"""Keeps an Executor told of its jobs, over one stream of events."""

from __future__ import annotations

import contextlib
import threading
from typing import Callable

from allot._api import Api
from allot._errors import Error
from allot._events import EventStream
from allot._executor.guard import Guard
from allot._job import Job
from allot._records import Event


class Watch:
    """It also tells a Guard of them. Its other methods are for after `wait_until_ready`."""

    def __init__(self, api: Api) -> None:
        self._lock = threading.Lock()
        self._listeners: dict[str, Callable[[Event | Error], None]] = {}
        self._error: Error | None = None
        self._ready = threading.Event()
        self._opened = contextlib.ExitStack()
        threading.Thread(target=self._follow, args=[api], name="allot-events", daemon=True).start()

    def wait_until_ready(self) -> None:
        self._ready.wait()
        if self._error:
            raise self._error

    def add(self, job: Job, listener: Callable[[Event | Error], None]) -> None:
        """From now on the listener gets each change of the job's state, or the error that has ended the stream."""
        with self._lock:
            self._guard.add(job)
            self._listeners[job.id] = listener
            if self._error:
                listener(self._error)

    def remove(self, job: Job) -> None:
        with self._lock:
            self._guard.remove(job)
            del self._listeners[job.id]

    def close(self) -> None:
        self._opened.close()

    def _follow(self, api: Api) -> None:
        try:
            self._guard = Guard(api)
            self._opened.callback(self._guard.close)
            stream = EventStream(api, {"user": api.get("/me")["user"], "since": "now"})
            self._opened.callback(stream.interrupt)
            self._ready.set()
            for event in stream:
                if event.id and event.state and (listener := self._listeners.get(event.id)):
                    listener(event)
        except Exception as cause:
            with self._lock:
                self._error = cause if isinstance(cause, Error) else Error(f"cannot follow the jobs: {cause!r}")
                for listener in self._listeners.values():
                    listener(self._error)
            self._ready.set()
