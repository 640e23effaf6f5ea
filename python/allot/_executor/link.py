"""One connection to a worker's server.py."""

from __future__ import annotations

import pickle
from typing import Any

from allot._api import Answer
from allot._errors import Error
from allot._executor import server
from allot._executor.shipping import Sources, own_path
from allot._job import Job


class RemoteTraceback(Exception):
    """The `__cause__` of a call's exception: where it was raised."""


class Link:
    """Its methods raise OSError if the connection breaks."""

    def __init__(self, job: Job, initializer: bytes | None) -> None:
        upgrade = {"Connection": "Upgrade", "Upgrade": "allot-stream"}
        self.answer: Answer = job._api.open("GET", f"{job._path}/connect", {"socket": server.SOCKET}, headers=upgrade)
        self.answer.socket.settimeout(None)
        self._initializer = initializer
        self._sources = Sources()

    def python_version(self) -> str:
        """The server's first words, which wait for any call that it is making."""
        return server.receive(self.answer.response.fp)[0].decode()

    def call(self, number: int, call: bytes) -> tuple[bytes, bytes]:
        request: dict[str, object] = {"number": number}
        if sources := self._sources.take_new():
            request.update(sources=sources, path=own_path())
        if self._initializer:
            request.update(initializer=self._initializer)
        server.send(self.answer.socket, pickle.dumps(request), call)
        trace, pickled = server.receive(self.answer.response.fp)
        if not trace:
            self._initializer = None
        return trace, pickled

    def dismiss(self) -> None:
        server.send(self.answer.socket, b"")
        server.receive(self.answer.response.fp)


def outcome(job: Job, trace: bytes, pickled: bytes) -> Any:
    """Returns or raises what the call did."""
    if not trace:
        return pickle.loads(pickled)
    text = trace.decode().rstrip()
    try:
        error = pickle.loads(pickled)
    except Exception:
        error = Error(f"the call raised what cannot be pickled: {text.splitlines()[-1]}", "its traceback is above")
    raise error from RemoteTraceback(f"in job {job.id}\n{text}")
